import json
import re

import pytest

from storm.core.errors import SourceError, UsageError
from storm.core.settings import Settings, load
from storm.sources import guard, pacing
from storm.sources.fetch import Fetcher
from tests.mocks import exa
from tests.mocks.network import SecureSite, Socks
from tests.mocks.searching import FACT, search
from tests.mocks.site import Response, Site, page, redirect


@pytest.fixture
def site(monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    monkeypatch.setattr("storm.sources.fetch.INTERVAL", 0)
    with Site() as site:
        site.add("/a", page("Logs", FACT))
        yield site


async def read(url, named=True, **values):
    async with Fetcher(Settings(**values)) as fetcher:
        return (await fetcher.document(url, named)).passages[0].text


async def test_sites_are_told_the_name_the_version_and_only_a_given_contact(site):
    await read(f"{site.url}/a")
    assert re.fullmatch(r"storm-research/[\d.]+", site.requests[-1].headers["User-Agent"])
    await read(f"{site.url}/a", contact=" me@example.org\n")
    assert site.requests[-1].headers["User-Agent"].endswith(" (me@example.org)")


@pytest.mark.parametrize("contact", ["Mara", "zoë@example.org", "a@example.org\nb@example.org"])
def test_a_contact_that_is_no_address_is_refused(contact):
    with pytest.raises(UsageError, match=r"'contact' is wrong.*email"):
        load({"contact": contact})


@pytest.mark.parametrize("status", [403, 429])
@pytest.mark.parametrize("contact", [None, "https://example.org/me"])
async def test_a_refusal_names_the_contact_setting_while_it_is_unset(site, status, contact):
    with pytest.raises(SourceError, match=str(status)) as caught:
        await read(site.add("/b", Response(status=status)), contact=contact)
    assert ("STORM_CONTACT" in str(caught.value)) == (contact is None)


async def test_a_cookie_follows_a_redirect(site):
    moved = redirect("/a")
    moved.headers["Set-Cookie"] = "seen=1"
    await read(site.add("/b", moved))
    assert site.requests[-1].headers["Cookie"] == "seen=1"


async def test_a_page_comes_over_http2_once_its_authority_is_trusted(monkeypatch):
    for name in ("SSL_CERT_FILE", "SSL_CERT_DIR"):
        monkeypatch.delenv(name, raising=False)
    with SecureSite(page("Logs", FACT).body) as secure:
        with pytest.raises(SourceError, match=r"isn't trusted.*system's certificates") as caught:
            await read(secure.url)
        assert not caught.value.transient
        # Stands for adding it to the system's store, which a test may not change.
        system = "truststore._openssl._CA_FILE_CANDIDATES", [str(secure.authority)]
        monkeypatch.setattr(*system)
        none = type("Paths", (), {"cafile": None, "capath": None})
        monkeypatch.setattr("ssl.get_default_verify_paths", none)
        assert await read(secure.url) == FACT


async def test_exa_trusts_what_pages_trust(monkeypatch):
    results = json.dumps({"results": [exa.result("https://example.org/a", "Logs", FACT)]})
    with SecureSite(results, "application/json") as secure:
        monkeypatch.setenv("EXA_BASE_URL", secure.url)
        monkeypatch.setenv("EXA_API_KEY", exa.KEY)
        monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
        with pytest.raises(UsageError, match=r"SSL_CERT_FILE names missing\.pem"):
            await search()
        monkeypatch.setenv("SSL_CERT_FILE", str(secure.authority))
        assert (await search())[0][0].text == FACT


@pytest.mark.parametrize("scheme", ["socks5", "socks5h"])
async def test_pages_go_through_a_socks_proxy_unless_on_this_machine(site, monkeypatch, scheme):
    async def resolve(host):
        return ["127.0.0.1"] if host == "intranet.test" else []

    monkeypatch.setattr(guard, "resolve", resolve)
    with Socks(site) as proxy:
        monkeypatch.setenv("ALL_PROXY", proxy.url.replace("socks5", scheme))
        assert await read("http://public.test/a", False) == await read(f"{site.url}/a") == FACT
        with pytest.raises(SourceError, match="private address"):
            await read("http://intranet.test/a", False)
    assert set(proxy.hosts) == {"public.test"}


@pytest.mark.parametrize("proxy", ["socks4://me:hunter2@127.0.0.1:1", "http://127.0.0.1:hunter2"])
async def test_a_proxy_that_cannot_be_used_is_named_without_its_password(monkeypatch, proxy):
    monkeypatch.setenv("ALL_PROXY", proxy)
    with pytest.raises(UsageError, match="ALL_PROXY") as caught:
        await read("http://public.test/a")
    assert "hunter2" not in str(caught.value)


async def test_a_proxy_that_speaks_no_socks_is_named(site, monkeypatch):
    with Socks(site) as proxy:
        proxy.talk = lambda client: client.recv(9) and client.sendall(b"HTTP/1.1 400 Bad\r\n\r\n")
        monkeypatch.setenv("ALL_PROXY", proxy.url)
        with pytest.raises(SourceError, match="SOCKS5"):
            await read("http://public.test/a")


def test_the_vpn_setting_opens_its_range_and_nothing_else():
    for address in ("198.18.0.0", "198.19.255.255", "::ffff:198.18.0.7"):
        assert "allow_vpn_addresses" in str(guard.refusal(address, False))
        assert guard.refusal(address, True) is None
    for address in ("10.0.0.1", "127.0.0.1", "198.51.100.1", "fc00::1"):
        assert "private address" in str(guard.refusal(address, True))


def test_verify_gives_the_contact_too(site, storm, model, monkeypatch, tmp_path):
    monkeypatch.setenv("STORM_CONTACT", "me@example.org")
    (tmp_path / "a.md").write_text(f"{FACT}[1]\n\n## References\n\n1. {site.url}/a\n")
    assert storm("verify", "a.md", "--trust-links").code == 0
    assert "me@example.org" in site.requests[-1].headers["User-Agent"]

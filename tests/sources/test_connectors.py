import re
import sys
from pathlib import Path

import pytest
from mcp.server import MCPServer
from mcp.shared.exceptions import MCPError

from storm.core import consent
from storm.core.errors import SourceError, UsageError
from storm.core.progress import Progress
from storm.core.settings import Settings
from storm.sources import connectors, pacing
from storm.sources.connectors import preset, reading
from tests.mocks import mcp_services
from tests.mocks.mcp_services import REPO, TOKEN
from tests.mocks.site import Site

SERVICES = ("github", "slack", "huggingface", "dataverse")
THREAD = "https://acme.slack.com/archives/C012345678/p1700000060000200?thread_ts=1700000000.000100"
calls = []


@pytest.fixture(scope="module")
def url():
    with mcp_services.serving(mcp_services.services(calls)) as url:
        yield url


@pytest.fixture
def read(url):
    """Reads a source, and gives the link of each passage by its text."""
    calls.clear()

    async def read(uri, progress=None, **servers):
        settings = Settings(servers=servers or {name: {"url": url} for name in SERVICES})
        documents = await connectors.read(uri, settings, progress or Progress())
        return {p.text: p.url for document in documents for p in document.passages}

    return read


@pytest.mark.parametrize(
    ("uri", "unconfigured", "configured"),
    [
        ("GitHub:acme/api", "github", "github"),
        ("acme/api#12", "github", "github"),
        (f"{REPO}/pull/13/files", None, "github"),
        (f"{REPO}.git", None, "github"),
        (f"{REPO}/wiki/Home", None, None),
        ("https://huggingface.co/datasets/acme/rows", None, "huggingface"),
        ("https://huggingface.co/blog/smollm3", None, None),
        (THREAD, "slack", "slack"),
        ("https://docs.google.com/document/u/0/d/1AbCdEfGhIjK/edit", "gdrive", "gdrive"),
        ("https://docs.google.com/document/d/e/2PACX-1vAbCdEf/pub", None, None),
        ("docs/guide.md", None, None),
        ("jira:ABC-1", None, None),
    ],
)
def test_a_public_link_stays_a_web_page_until_its_server_is_set_up(uri, unconfigured, configured):
    settings = Settings(servers={name: {"url": "http://127.0.0.1"} for name in SERVICES})
    assert connectors.scheme_of(uri) == unconfigured
    assert connectors.scheme_of(uri, settings) == configured


async def test_an_issue_is_read_with_every_page_of_comments_each_under_its_own_link(read):
    found = await read("acme/api#12")
    assert found['Issue acme/api#12, "Ada\'s plan", is closed.'] == f"{REPO}/issues/12"
    assert "We chose Postgres & dropped MySQL. {{ 7*7 }}" in found
    assert found["Remark 100 stands."] == f"{REPO}/issues/12#issuecomment-100"
    assert len(found) == 103


async def test_a_pull_request_brings_its_outcome_and_reviews(read):
    found = await read(f"{REPO}/pull/13")
    assert next(iter(found)).endswith("is merged.")
    assert found["The migration looks safe."] == f"{REPO}/pull/13#review-1"
    assert found["Thread two is settled."] == f"{REPO}/pull/13#discussion_rtwo"


async def test_paging_stops_at_its_limit_and_says_so(read, monkeypatch):
    monkeypatch.setattr(reading, "MAX_PAGES", 2)
    progress = Progress()
    assert len(await read("github:acme/api#14", progress)) == 202
    assert progress.warnings == ["Only the first 2 pages of github's comments were read."]


@pytest.mark.parametrize(
    ("uri", "ref"),
    [("github:acme/api", "main"), ("github:acme/api/README.md", "HEAD"), (f"{REPO}/tree/v2", "v2")],
)
async def test_a_repository_gives_its_readme(read, uri, ref):
    assert await read(uri) == {"The API serves invoices over gRPC.": f"{REPO}/blob/{ref}/README.md"}


async def test_a_channel_is_read_in_order_with_its_threads(read):
    archive = "https://slack.com/archives/C012345678"
    assert list((await read("slack:#Releases")).items()) == [
        ("Shall we ship on Friday, or wait?", f"{archive}/p1700000000000100"),
        ("We decided to wait until Monday.", THREAD.replace("acme.", "")),
        ("The release is out.", f"{archive}/p1700000900000300"),
    ]
    assert calls == [
        {"channel_id": "#releases", "limit": "200", "cursor": ""},
        {"channel_id": "#releases", "limit": "", "cursor": "older"},
    ]


async def test_the_link_of_a_reply_gives_its_whole_thread(read):
    found = await read(THREAD)
    assert (len(found), found["We decided to wait until Monday."], calls) == (2, THREAD, [])


async def test_a_model_card_is_joined_from_its_pages_and_may_be_missing(read):
    found = await read("huggingface:acme/tiny")
    assert found["Tiny was trained on eleven trillion tokens of text."].endswith(".co/acme/tiny")
    assert await read("huggingface:datasets/acme/bare") == {
        "Downloads: 1200 as a dataset": "https://huggingface.co/datasets/acme/bare"
    }


async def test_a_name_stays_text_in_a_dataverse_query(read, url):
    assert await read("dataverse:O'Neil") == {
        "Pat O'Neil is a contact in Dataverse, with the job title Head of Billing.": url.replace(
            "/mcp", "/main.aspx?pagetype=entityrecord&etn=contact&id=c-1"
        )
    }
    assert len(calls) == 2 and all("LIKE '%O''Neil%'" in query for query in calls)


async def test_a_call_that_meets_a_rate_limit_is_made_again(read, monkeypatch):
    monkeypatch.setattr(pacing, "FIRST_WAIT", 0)
    assert len(await read("dataverse:people/Busy O'Neil")) == 1
    assert len(calls) == 2


@pytest.fixture
def waits(monkeypatch):
    """The seconds that would have been waited before each further attempt."""
    noted, wait = [], pacing._wait
    monkeypatch.setattr(pacing, "_wait", lambda state: noted.append(wait(state)) or 0)
    return noted


@pytest.mark.parametrize("in_protocol", [False, True])
@pytest.mark.parametrize(
    ("said", "expected"),
    [
        ("slack rate limit exceeded, retry after 20s", [20, 20]),
        ("GitHub secondary rate limit exceeded. Retry after 1m0s.", [30, 30]),
        ("GitHub API rate limit exceeded. Retry after 47m3s.", [1, 2]),
        ("GET https://api.github.com/repos/acme/api/issues/429: 404 Not Found []", []),
    ],
)
async def test_a_rate_limit_is_waited_out_as_the_server_asks(
    read, waits, said, expected, in_protocol
):
    app = MCPServer("limited", log_level="CRITICAL")

    @app.tool()
    def conversations_history(channel_id: str):
        if in_protocol:
            raise MCPError(-32603, said)
        return mcp_services.reply(said, is_error=True)

    with mcp_services.serving(app) as url, pytest.raises(SourceError, match=re.escape(said[:-1])):
        await read("slack:#releases", slack={"url": url})
    assert waits[: reading.ATTEMPTS - 1] == expected  # tenacity works one out after the last, too


async def test_a_call_that_is_refused_over_http_is_made_again(read, waits):
    app, refused = mcp_services.services(calls), []
    inner = app.streamable_http_app()

    async def limited(scope, receive, send):
        if calls and not refused:  # between a channel's two pages
            refused.append(scope)
            headers = [(b"retry-after", b"7")]
            await send({"type": "http.response.start", "status": 429, "headers": headers})
            return await send({"type": "http.response.body"})
        return await inner(scope, receive, send)

    app.streamable_http_app = lambda: limited
    with mcp_services.serving(app) as url:
        assert len(await read("slack:#releases", slack={"url": url})) == 3
    assert waits == [7]


async def test_a_datasets_details_lose_the_servers_advice_to_its_caller(read):
    app = mcp_services.services(calls)
    app.remove_tool("hub_repo_details")

    @app.tool()
    def hub_repo_details(repo_ids: list[str]):
        advice = "## Available deeper inspections\nCall `hub_repo_details` with more operations."
        return mcp_services.reply(f"It has many rows.\n\n{advice}")

    with mcp_services.serving(app) as url:
        found = await read("huggingface:datasets/acme/bare", huggingface={"url": url})
    assert list(found) == ["It has many rows."]


def test_a_file_with_no_extension_is_named_with_its_ref():
    read, groups = preset.load("github").read_for("acme/api/blob/HEAD/LICENSE", link=False)
    assert (read.calls[0].name, groups["ref"], groups["path"]) == ("file", "HEAD", "LICENSE")


@pytest.mark.parametrize(
    ("uri", "message"),
    [
        ("acme/private#1", "Bad credentials.*personal-access-tokens"),
        ("acme/reshaped#1", "does not fit its preset.*html_url"),
        ("huggingface:acme/missing", "Model not found"),
        ("huggingface:acme/gated", "ACCESS_DENIED.*settings/tokens"),
        ("dataverse:people/Nobody", "found nothing"),
    ],
)
async def test_a_failure_never_becomes_content(read, uri, message):
    with pytest.raises(SourceError, match=f"Can't read {uri}: .*{message}"):
        await read(uri)


@pytest.mark.parametrize(
    ("uri", "servers", "message"),
    [
        ("jira:ABC-1", {}, "No connector reads"),
        ("github:acme", {}, "Write github:ORG/REPO"),
        ("kubernetes:shop", {}, r"\[servers.kubernetes\]\ncommand"),
        ("kubernetes:shop/secrets", {}, "Secrets are never read"),
        ("kubernetes:Secrets", {}, "Secrets are never read"),
        ("slack:#a", {"slack": {}}, "either a `command` or a `url`"),
        ("wiki:a", {"wiki": {"url": "http://127.0.0.1"}}, "no preset 'wiki'"),
    ],
)
async def test_a_wrong_name_or_setting_says_what_to_write(read, uri, servers, message):
    with pytest.raises(UsageError, match=message):
        await read(uri, **servers)


async def test_a_user_adds_a_server_with_the_preset_from_the_manual(read, url):
    manual = (Path(__file__).parents[2] / "docs/connectors.md").read_text()
    own = re.search(r"```toml\n(# crm\.toml.*?)```", manual, re.DOTALL)[1]
    Path("crm.toml").write_text(own)
    server = {"url": url, "preset": "crm.toml"}
    assert await read("crm:Neil", crm=server) == {
        "Pat O'Neil works as Head of Billing.": "https://crm.example.com/people/c-1"
    }
    Path("crm.toml").write_text(own.replace("read_query", "run_query"))
    with pytest.raises(SourceError, match=r"no tool 'run_query'.*offers.*read_query"):
        await read("crm:Neil", crm=server)


async def test_a_token_is_sent_only_with_consent_and_a_wrong_one_says_how_to_sign_in(
    read, url, monkeypatch
):
    server = {"url": url, "preset": "github", "headers": {"Authorization": "Bearer ${MY_TOKEN}"}}
    with pytest.raises(UsageError, match="send MY_TOKEN"):
        await read("github:acme/api", work=server)
    with consent.allow_all():
        with pytest.raises(SourceError, match="needs MY_TOKEN set"):
            await read("github:acme/api", work=server)
        for token, message in (
            ("expired-token", "401.*personal-access"),
            ("broken\ntoken", "work"),
        ):
            monkeypatch.setenv("MY_TOKEN", token)
            with pytest.raises(SourceError, match=message) as caught:
                await read("github:acme/api", work=server)
            assert token[:6] not in str(caught.value)
        monkeypatch.setenv("MY_TOKEN", TOKEN)
        assert await read("work:acme/api", work=server)


async def test_a_command_starts_only_once_it_is_allowed(read):
    with pytest.raises(UsageError, match="--allow-commands"):
        await read("acme/api#12", github={"command": ["touch", "started"]})
    assert not Path("started").exists()


async def test_a_stdio_server_gets_its_token_and_cannot_leak_it(read, monkeypatch):
    monkeypatch.setenv("MY_TOKEN", TOKEN)
    server = {
        "command": [sys.executable, mcp_services.__file__],
        "env": {"SERVICE_TOKEN": "${MY_TOKEN}"},
    }
    server["command"].insert(1, "-P")  # or the mocks beside it would hide modules of their names
    with consent.allow_all(), pytest.raises(SourceError, match="Bad credentials …"):
        await read("acme/private#1", github=server)


@pytest.mark.parametrize(
    ("server", "message"),
    [
        ({"command": ["no-such-server"]}, "can't be started: no-such-server"),
        ({"command": ["sh", "-c", "echo Authentication failed >&2"]}, "stopped: Auth.*xoxp-"),
        ({"command": ["sh", "-c", "read line; echo not json; exit 1"]}, "stopped"),
        ({"command": ["sh", "-c", "cat >/dev/null; :"], "timeout": 0.1}, r"no answer in 0\.1 s"),
    ],
)
async def test_a_server_that_is_missing_dies_or_hangs_is_reported(read, server, message):
    with consent.allow_all(), pytest.raises(SourceError, match=message):
        await read("slack:#releases", slack=server)


async def test_an_address_that_is_no_server_is_reported(read):
    with Site() as site, pytest.raises(SourceError, match="HTTP 404"):
        await read("slack:#releases", slack={"url": site.url})
    with pytest.raises(SourceError, match="can't be reached") as caught:
        await read("slack:#releases", slack={"url": site.url})
    assert caught.value.transient

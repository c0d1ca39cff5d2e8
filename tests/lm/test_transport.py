import asyncio
import os
import shutil
import ssl
import subprocess
import sys

import pytest

from storm.core.errors import ModelError, UsageError
from tests.mocks.chat import ChatServer, script

GOOD = "The Moon pulls the sea."


@pytest.fixture(autouse=True)
def no_proxies(monkeypatch):
    for name in [name for name in os.environ if name.lower().endswith("_proxy")]:
        monkeypatch.delenv(name)


async def socks_proxy(port, asked):
    """SOCKS5 (RFC 1928) that leads every name to a port on loopback."""

    async def copy(source, sink):
        while data := await source.read(65536):
            sink.write(data)
        sink.close()

    async def serve(reader, writer):
        await reader.readexactly((await reader.readexactly(2))[1])
        writer.write(b"\x05\x00")
        length = (await reader.readexactly(5))[4]
        asked.append((await reader.readexactly(length + 2))[:-2].decode())
        writer.write(b"\x05\x00\x00\x01" + bytes(6))
        answers, requests = await asyncio.open_connection("127.0.0.1", port)
        await asyncio.gather(copy(reader, requests), copy(answers, writer))

    return await asyncio.start_server(serve, "127.0.0.1", 0)


async def test_a_call_goes_through_a_socks_proxy(run, say, monkeypatch):
    asked = []
    with ChatServer(script(GOOD)) as server:
        proxy = await socks_proxy(server.server_port, asked)
        monkeypatch.setenv("ALL_PROXY", f"socks5://127.0.0.1:{proxy.sockets[0].getsockname()[1]}")
        assert await say(run(server, api_base="http://models.test")) == GOOD
        assert await say(run(server), "Waves") == GOOD
        proxy.close()
        with pytest.raises(ModelError, match=r"Can't reach.*proxy"):
            await say(run(server, api_base="http://models.test"), "Winds")
    assert asked == ["models.test"]


async def test_a_proxy_that_cant_be_used_is_named_without_its_password(run, say, monkeypatch):
    monkeypatch.setenv("ALL_PROXY", "socks4://me:hunter2@127.0.0.1:1")
    with pytest.raises(UsageError, match="ALL_PROXY") as caught:
        await say(run(model="tiny", api_base="http://models.test"))
    assert "hunter2" not in str(caught.value)


@pytest.mark.skipif(sys.platform != "linux" or not shutil.which("openssl"), reason="OpenSSL")
async def test_only_a_certificate_that_the_system_trusts_is_taken(run, say, monkeypatch, tmp_path):
    command = "openssl req -x509 -newkey ec -pkeyopt ec_paramgen_curve:P-256 -nodes -subj /CN=test"
    files = "-addext subjectAltName=IP:127.0.0.1 -keyout key.pem -out certificate.pem"
    subprocess.run(f"{command} {files}".split(), check=True, capture_output=True)
    tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    tls.load_cert_chain("certificate.pem", "key.pem")
    server = ChatServer(script(GOOD))
    server.socket = tls.wrap_socket(server.socket, server_side=True)
    server.url = server.url.replace("http", "https")
    with server:
        with pytest.raises(ModelError, match="certificate verify failed"):
            await say(run(server))
        monkeypatch.setenv("SSL_CERT_FILE", "missing.pem")
        with pytest.raises(UsageError, match=r"SSL_CERT_FILE names missing\.pem"):
            await say(run(server))
        monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "certificate.pem"))
        assert await say(run(server)) == GOOD

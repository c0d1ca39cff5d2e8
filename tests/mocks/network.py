"""What lies between storm and a site, on loopback: a SOCKS proxy, and TLS with HTTP/2."""

import select
import socket
import socketserver
import ssl
import threading
from contextlib import suppress
from pathlib import Path

import h2.config
import h2.connection
import h2.events
import trustme


class _Server(socketserver.ThreadingTCPServer):
    daemon_threads = True

    def __init__(self):
        super().__init__(("127.0.0.1", 0), None)
        self.port = self.server_address[1]

    def __enter__(self):
        threading.Thread(target=self.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_):
        self.shutdown()
        self.server_close()

    def finish_request(self, request, _):
        with suppress(OSError):  # a client may hang up, as on a certificate that it distrusts
            self.talk(request)


class Socks(_Server):
    """RFC 1928 without a sign-in. Whatever host is asked for, it connects to `site`."""

    def __init__(self, site):
        super().__init__()
        self.url = f"socks5://127.0.0.1:{self.port}"
        self.hosts: list[str] = []
        self._site = ("127.0.0.1", int(site.url.rpartition(":")[2]))

    def talk(self, client):
        client.recv(257)
        client.sendall(b"\x05\x00")
        request = client.recv(262)
        named = request[3] == 3
        self.hosts.append(request[5:-2].decode() if named else socket.inet_ntoa(request[4:8]))
        with socket.create_connection(self._site) as site:
            client.sendall(b"\x05\x00\x00\x01" + bytes(6))
            while data := (ready := select.select([client, site], [], [])[0][0]).recv(65536):
                (site if ready is client else client).sendall(data)


class SecureSite(_Server):
    """Gives one reply to every request, over HTTP/2 only. `authority` is its own root's file."""

    def __init__(self, body: str, content_type: str = "text/html"):
        super().__init__()
        self.url = f"https://127.0.0.1:{self.port}"
        self.authority = Path("authority.pem").resolve()
        self._body, self._type = body.encode(), content_type
        self._tls = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
        self._tls.set_alpn_protocols(["h2"])
        root = trustme.CA()
        root.issue_cert("127.0.0.1").configure_cert(self._tls)
        root.cert_pem.write_to_path(self.authority)

    def talk(self, client):
        with self._tls.wrap_socket(client, server_side=True) as secure:
            http = h2.connection.H2Connection(h2.config.H2Configuration(client_side=False))
            http.initiate_connection()
            while secure.selected_alpn_protocol() == "h2" and (data := secure.recv(65536)):
                for event in http.receive_data(data):
                    if isinstance(event, h2.events.StreamEnded):
                        headers = [(":status", "200"), ("content-type", self._type)]
                        http.send_headers(event.stream_id, headers)
                        http.send_data(event.stream_id, self._body, end_stream=True)
                secure.sendall(http.data_to_send())

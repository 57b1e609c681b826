"""A forward proxy that tunnels CONNECT and passes plain requests on, to loopback only."""

import select
import socket
import threading
from base64 import b64encode
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Self
from urllib.parse import urlsplit


class HttpProxy:
    """With a `login`, such as "user:password", it demands that, and `url` holds it."""

    def __init__(self, *, login: str | None = None) -> None:
        self.requests: list[tuple[str, str]] = []
        """Each one's method and target, such as ("CONNECT", "127.0.0.1:8443"), whether or not it was let through."""
        self.authorization = login and f"Basic {b64encode(login.encode()).decode()}"
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"proxy": self}))
        self.url = f"http://{f'{login}@' if login else ''}127.0.0.1:{self._server.server_port}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()


class _Handler(BaseHTTPRequestHandler):
    proxy: HttpProxy
    rbufsize = 0
    """Leaves a request's body in the socket, for the relay."""

    def _serve(self) -> None:
        self.proxy.requests.append((self.command, self.path))
        target = urlsplit(f"//{self.path}" if self.command == "CONNECT" else self.path)
        if target.hostname not in ("localhost", "127.0.0.1") or target.port is None:
            return self._refuse(403)
        if self.proxy.authorization not in (None, self.headers["Proxy-Authorization"]):
            return self._refuse(407)
        try:
            upstream = socket.create_connection(("127.0.0.1", target.port))
        except OSError:
            return self._refuse(502)
        with upstream, suppress(OSError):
            if self.command == "CONNECT":
                self.send_response(200)
                self.end_headers()
            else:
                path = target._replace(scheme="", netloc="").geturl() or "/"
                headers = [f"{name}: {value}" for name, value in self.headers.items() if "proxy-" not in name.lower()]
                upstream.sendall("\r\n".join([f"{self.command} {path} HTTP/1.0", *headers, "", ""]).encode("latin-1"))
            _relay(self.connection, upstream)
        return None

    do_CONNECT = do_GET = do_POST = _serve

    def _refuse(self, status: int) -> None:
        # Closing with the body unread would reset the connection before the answer is seen.
        self.connection.recv(int(self.headers["Content-Length"] or 0), socket.MSG_WAITALL)
        self.send_error(status)

    def log_message(self, *_arguments: object) -> None:
        """Keeps the tests' output clean."""


def _relay(one: socket.socket, other: socket.socket) -> None:
    while True:
        for source in select.select([one, other], [], [])[0]:
            if not (data := source.recv(65_536)):
                return
            (other if source is one else one).sendall(data)

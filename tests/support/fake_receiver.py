"""A webhook's receiver on loopback, and the server with injected faults that it is built on."""

import hmac
import json
import math
import ssl
import threading
from base64 import b64decode, b64encode
from contextlib import suppress
from email.message import Message
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, NamedTuple, Self


class Request(NamedTuple):
    method: str
    path: str
    headers: Message
    body: bytes


class _Fault(NamedTuple):
    status: int
    after_effect: bool
    headers: dict[str, str]


class FakeService:
    """Answers 200 to everything, unless a subclass says otherwise. `tls` is a server's context."""

    path = ""

    def __init__(self, *, tls: ssl.SSLContext | None = None) -> None:
        self.requests: list[Request] = []
        """All of them, failed or not."""
        self._lock = threading.Lock()
        self._fault: _Fault | None = None
        self._spared, self._faults_left = 0, 0.0
        self._awake = threading.Event()
        self._awake.set()
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"service": self}))
        if tls:
            self._server.socket = tls.wrap_socket(self._server.socket, server_side=True)
        self.url = f"{'https' if tls else 'http'}://127.0.0.1:{self._server.server_port}{self.path}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self.mend()
        self._server.shutdown()
        self._server.server_close()

    def fail(
        self,
        status: int,
        *,
        times: float = math.inf,
        after: int = 0,
        after_effect: bool = False,
        headers: dict[str, str] | None = None,
    ) -> None:
        """Fails requests, but for the first `after`. With `after_effect`, each does its work first."""
        with self._lock:
            self._fault, self._spared, self._faults_left = _Fault(status, after_effect, headers or {}), after, times

    def hang(self) -> None:
        """Requests get no answer until `mend`, which drops them without effect."""
        self._awake.clear()

    def mend(self) -> None:
        with self._lock:
            self._faults_left = 0
        self._awake.set()

    def answer(self, request: Request) -> tuple[int, Any]:
        return 200, {}

    def _respond(self, request: Request) -> tuple[int, Any, dict[str, str]] | None:
        hangs = not self._awake.is_set()
        self.requests.append(request)
        if hangs:
            self._awake.wait()
            return None
        with self._lock:
            self._spared -= 1
            if self._fault is None or self._spared >= 0 or self._faults_left <= 0:
                return *self.answer(request), {}
            self._faults_left -= 1
            if self._fault.after_effect:
                self.answer(request)
            # Quotes the request, as a careless server would.
            echo = f"{request.path} {request.headers} {request.body.decode(errors='replace')}"
            return self._fault.status, {"error": echo.replace("routing_key", "key")}, self._fault.headers


class FakeReceiver(FakeService):
    """Verifies signatures, but not their age, so that a test can use a virtual clock."""

    path = "/hooks/fake-url-secret"
    secret = "whsec_" + b64encode(b"a-fake-signing-secret-of-32-byte").decode()

    def __init__(self, *, tls: ssl.SSLContext | None = None) -> None:
        super().__init__(tls=tls)
        self.bodies: list[dict[str, Any]] = []
        """Of the verified deliveries, repeats included."""
        self.ids: list[str] = []
        """The `webhook-id` of each body."""

    def answer(self, request: Request) -> tuple[int, Any]:
        if (request.method, request.path) != ("POST", self.path):
            return 404, {}
        headers = request.headers
        key = b64decode(self.secret[6:]) if self.secret.startswith("whsec_") else self.secret.encode()
        signed = f"{headers['webhook-id']}.{headers['webhook-timestamp']}.".encode() + request.body
        if f"v1,{b64encode(hmac.digest(key, signed, 'sha256')).decode()}" not in headers["webhook-signature"].split():
            return 401, {}
        self.ids.append(headers["webhook-id"])
        self.bodies.append(json.loads(request.body))
        return 200, {}


class _Handler(BaseHTTPRequestHandler):
    service: FakeService

    def _serve(self) -> None:
        body = self.rfile.read(int(self.headers["Content-Length"] or 0))
        if response := self.service._respond(Request(self.command, self.path, self.headers, body)):
            status, document, headers = response
            content = json.dumps(document).encode()
            with suppress(OSError):
                self.send_response(status)
                for name, value in {**headers, "Content-Length": str(len(content))}.items():
                    self.send_header(name, value)
                self.end_headers()
                self.wfile.write(content)

    do_GET = do_POST = _serve

    def log_message(self, *_arguments: object) -> None:
        """Keeps the tests' output clean."""

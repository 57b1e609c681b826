"""A Slack on loopback, built from its documentation: the Web API methods that firstfault calls, and a webhook."""

import json
import math
import threading
import time
from collections import defaultdict, deque
from collections.abc import Callable
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from typing import Any, Self
from urllib.parse import parse_qsl, urlsplit

from tests.support.slack_rules import Refusal, alerts_in, check_content, visible_text

# Calls per so many seconds. The webhook shares its channel's limit with chat.postMessage.
RATES = {"chat.postMessage": (1, 0.95), "chat.update": (50, 60), "conversations.history": (50, 60)}
RATES["conversations.replies"] = (50, 60)
SCOPES = {"chat.postMessage": "chat:write", "chat.update": "chat:write"}
SCOPES |= {"conversations.history": "channels:history", "conversations.replies": "channels:history"}


@dataclass
class Message:
    ts: str
    text: str
    blocks: list[dict[str, Any]]
    metadata: dict[str, Any] | None
    alerts: list[str]
    """The mentions and links that any version of it held."""
    replies: list["Message"] = field(default_factory=list)
    edits: int = 0
    broadcast: bool = False
    """A reply that also shows in the channel."""

    def visible_text(self) -> str:
        """What a reader sees in the channel: the blocks, or the text if there are none."""
        return visible_text(self.text, self.blocks)


@dataclass
class _Fault:
    method: str
    error: str
    times: float
    status: int
    after_effect: bool
    retry_after: int
    containing: str


class FakeSlack:
    token = "xoxb-0000-fake-secret"
    channel = "ml-alerts"
    channel_id = "C0123456789"
    _webhook_path = "/services/T000/B000/fakewebhooksecret"

    def __init__(self, *, clock: Callable[[], float] = time.time) -> None:
        self.scopes = set(SCOPES.values())
        self.is_member = True
        self.page_size = 200
        self.calls: list[str] = []
        """The method of every request, in order."""
        self.refusals: list[str] = []
        """The errors that Slack's rules called for. Injected faults are not among them."""
        self._clock = clock
        self._lock = threading.Lock()
        self._messages: list[Message] = []
        self._last_ts = 0.0
        self._faults: list[_Fault] = []
        self._recent: dict[str, deque[float]] = defaultdict(deque)
        self._paused_until: dict[str, float] = {}
        self._server = ThreadingHTTPServer(("127.0.0.1", 0), type("Handler", (_Handler,), {"slack": self}))
        self.api_url = f"http://127.0.0.1:{self._server.server_port}/api/"
        self.webhook_url = f"http://127.0.0.1:{self._server.server_port}{self._webhook_path}"

    def __enter__(self) -> Self:
        threading.Thread(target=self._server.serve_forever, args=(0.01,), daemon=True).start()
        return self

    def __exit__(self, *_exception: object) -> None:
        self._server.shutdown()
        self._server.server_close()

    @property
    def messages(self) -> list[Message]:
        """The top-level messages as they are now, oldest first."""
        with self._lock:
            return list(self._messages)

    def delete(self, message: Message) -> None:
        with self._lock:
            self._messages.remove(message)

    def fail(
        self,
        method: str,
        error: str,
        *,
        times: float = 1,
        status: int = 200,
        after_effect: bool = False,
        retry_after: int = 1,
        containing: str = "",
    ) -> None:
        """Fails the next calls of a method ("webhook" is one, "*" is any) whose request contains the given text.

        The error "drop" closes the connection without an answer, and "ratelimited" is a 429 that lasts `retry_after`.
        With `after_effect`, the call does its work first.
        """
        with self._lock:
            self._faults.append(_Fault(method, error, times, status, after_effect, retry_after, containing))

    def mend(self) -> None:
        with self._lock:
            self._faults.clear()

    def answer(self, path: str, authorization: str, arguments: dict[str, Any]) -> dict[str, Any]:
        method = path.removeprefix("/api/") if path.startswith("/api/") else "webhook"
        with self._lock:
            self.calls.append(method)
            request = json.dumps(arguments)
            fault = next(
                (f for f in self._faults if f.times and f.method in (method, "*") and f.containing in request), None
            )
            try:
                result = {} if fault and not fault.after_effect else self._serve(method, path, authorization, arguments)
            except Refusal as refusal:
                self.refusals.append(refusal.code)
                raise
            if fault is None:
                return result
            fault.times -= 1
            if fault.error == "ratelimited":
                self._paused_until[method] = self._clock() + fault.retry_after
                raise Refusal("ratelimited", 429, fault.retry_after)
            raise Refusal(fault.error, fault.status)

    def _serve(self, method: str, path: str, authorization: str, arguments: dict[str, Any]) -> dict[str, Any]:
        if method == "webhook":
            if path != self._webhook_path:
                raise Refusal("no_service", 404)
        elif authorization != f"Bearer {self.token}":
            raise Refusal("invalid_auth" if authorization else "not_authed")
        elif method in SCOPES and SCOPES[method] not in self.scopes:
            raise Refusal("missing_scope")
        self._pace(method)
        if method == "auth.test":
            return {"url": "https://fake.slack.com/", "team": "Fake", "user": "firstfault"}
        # Only posting takes a channel's name.
        names = (self.channel, f"#{self.channel}") if method == "chat.postMessage" else ()
        if method != "webhook" and arguments.get("channel") not in (self.channel_id, *names):
            raise Refusal("channel_not_found")
        if method != "webhook" and not self.is_member:
            raise Refusal("not_in_channel")
        match method:
            case "chat.postMessage" | "webhook":
                return self._post(arguments)
            case "chat.update":
                return self._update(arguments)
            case "chat.getPermalink":
                ts = self._find(arguments["message_ts"], "message_not_found").ts
                return {"permalink": f"https://fake.slack.com/archives/{self.channel_id}/p{ts.replace('.', '')}"}
            case "conversations.history":
                return self._page(self._messages[::-1], arguments)
            case "conversations.replies":
                parent = self._find(arguments["ts"], "thread_not_found")
                return self._page([parent, *parent.replies], arguments)
        raise Refusal("unknown_method")

    def _pace(self, method: str) -> None:
        now = self._clock()
        wait = self._paused_until.get(method, now) - now
        limited = "chat.postMessage" if method == "webhook" else method
        most, window = RATES.get(limited, (100, 60))
        recent = self._recent[limited]
        while recent and recent[0] <= now - window:
            recent.popleft()
        if len(recent) >= most:
            wait = max(wait, recent[0] + window - now)
        if wait > 0.001:
            raise Refusal("ratelimited", 429, math.ceil(wait))
        recent.append(now)

    def _post(self, arguments: dict[str, Any]) -> dict[str, Any]:
        check_content(arguments)
        self._last_ts = max(self._clock(), self._last_ts + 0.0001)
        text, blocks = arguments.get("text", ""), arguments.get("blocks", [])
        message = Message(f"{self._last_ts:.6f}", text, blocks, arguments.get("metadata"), alerts_in(arguments))
        thread, message.broadcast = arguments.get("thread_ts"), bool(arguments.get("reply_broadcast"))
        (self._find(thread, "thread_not_found").replies if thread else self._messages).append(message)
        return {"channel": self.channel_id, "ts": message.ts}

    def _update(self, arguments: dict[str, Any]) -> dict[str, Any]:
        message = self._find(arguments["ts"], "message_not_found")
        check_content(arguments)
        message.text, message.blocks = arguments.get("text", ""), arguments.get("blocks", [])
        message.alerts += alerts_in(arguments)
        message.edits += 1
        return {"channel": self.channel_id, "ts": message.ts}

    def _page(self, messages: list[Message], arguments: dict[str, Any]) -> dict[str, Any]:
        oldest, latest = float(arguments.get("oldest", 0)), float(arguments.get("latest", math.inf))
        messages = [message for message in messages if oldest < float(message.ts) < latest]
        start = int(arguments.get("cursor", 0))
        end = start + min(self.page_size, int(arguments.get("limit", 100)))
        with_metadata = arguments.get("include_all_metadata") in ("1", "true")
        page = [
            {"ts": one.ts, "text": one.text} | ({"metadata": one.metadata} if with_metadata and one.metadata else {})
            for one in messages[start:end]
        ]
        return {"messages": page, "response_metadata": {"next_cursor": str(end) if end < len(messages) else ""}}

    def _find(self, ts: str, otherwise: str) -> Message:
        for message in self._messages:
            if message.ts == ts:
                return message
        raise Refusal(otherwise)


class _Handler(BaseHTTPRequestHandler):
    slack: FakeSlack

    def do_POST(self) -> None:
        url = urlsplit(self.path)
        body = self.rfile.read(int(self.headers.get("Content-Length", 0))).decode()
        is_json = "json" in self.headers.get("Content-Type", "")
        arguments = dict(parse_qsl(url.query)) | (json.loads(body or "{}") if is_json else dict(parse_qsl(body)))
        is_api = url.path.startswith("/api/")
        try:
            result = self.slack.answer(url.path, self.headers.get("Authorization", ""), arguments)
            self._send(200, json.dumps({"ok": True, **result}) if is_api else "ok")
        except Refusal as refusal:
            if refusal.code == "drop":
                return
            if is_api:
                self._send(refusal.status, json.dumps({"ok": False, "error": refusal.code}), refusal.retry_after)
            else:
                self._send(400 if refusal.status == 200 else refusal.status, refusal.code, refusal.retry_after)

    do_GET = do_POST

    def _send(self, status: int, body: str, retry_after: int | None = None) -> None:
        self.send_response(status)
        self.send_header("Content-Length", str(len(body.encode())))
        if retry_after is not None:
            self.send_header("Retry-After", str(retry_after))
        self.end_headers()
        self.wfile.write(body.encode())

    def log_message(self, *_arguments: object) -> None:
        """The default would print the webhook's URL."""

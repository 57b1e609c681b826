"""Calls the one service that an Apprise URL names, and turns its failures into our errors.

Apprise answers only true or false, and logs the reason along with URLs, tokens and payloads. Its log is therefore
dropped, and only a status code is taken from it.
"""

import logging
import os
import re
import ssl
import tempfile
import threading
from collections.abc import Callable, Hashable, Iterator, Mapping
from contextlib import contextmanager
from contextvars import ContextVar
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from cachetools import LRUCache

from notify import network
from notify.alerts.apprise.text import Draft, Limits, Markup, written
from notify.alerts.environment import read_secret
from notify.alerts.settings import AppriseSettings
from notify.alerts.transport import Answer, Transport
from notify.errors import NotifyError, RateLimited, Unavailable

_MARKUP: dict[str, Markup] = {
    "NotifyDiscord": "markdown",
    "NotifyGuilded": "markdown",
    "NotifyMattermost": "markdown",
    "NotifyWorkflows": "card",
    "NotifyZulip": "markdown",
}
"""The services that do not show text as the format that Apprise declares for them."""
_MAX_BODY = 8_000


class Service:
    def __init__(self, settings: AppriseSettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        self._name = name = settings.describe()
        url = read_secret(environ, settings.url_env, setting="url_env", sink=name)
        self.source = url.source
        self.transport = Transport(name, ca_file=ca_file, address=url.source, credentials=url.source)
        self.plugin = plugin = _load(url.value.strip("'\""), f"For {name}, {url.source}")
        self.options = frozenset(re.findall(r"[?&](\w+)=", url.value.lower()))
        """The names of the options that the URL sets."""
        plugin.socket_read_timeout = max(plugin.socket_read_timeout, network.TIMEOUT)
        if ca_file is not None and plugin.verify_certificate:
            self._authorities = _bundle(ca_file)
            plugin.verify_certificate = self._authorities.name
        self._pace, plugin.throttle = plugin.throttle, self._throttle
        self._lock = threading.Lock()
        self._reached: LRUCache[Hashable, set[str]] = LRUCache(1_000)
        """The recipients that already have a message which failed for others."""

    @contextmanager
    def sending(self, message: Hashable) -> Iterator[None]:
        """Reserves the plugin for one message. If the block fails, the next for `message` skips those who have it."""
        with self._lock:
            reached = self._reached.setdefault(message, set())
            self.plugin.is_delivered = lambda key, per_message=False: repr(key) in reached
            self.plugin.mark_delivered = lambda key, per_message=False: reached.add(repr(key))
            yield
            del self._reached[message]

    def notify(self, draft: Draft, notify_type: str) -> None:
        """Sends one message. Call it inside `sending`."""
        from apprise import NotifyFormat

        plugin, markup = self.plugin, _MARKUP.get(type(self.plugin).__name__)
        form = plugin.resolve_format(NotifyFormat.MARKDOWN if markup else NotifyFormat.TEXT)
        # Some count the title as part of the body.
        has_title = plugin.title_maxlen > 0 and not plugin.overflow_amalgamate_title
        limits = Limits(
            title=plugin.title_maxlen if has_title else 0,
            body=min(_MAX_BODY, plugin.body_maxlen - plugin.overflow_buffer),
            length=lambda text: max(len(text), len(plugin.dialect_convert(text, form))),
        )
        title, body = written(draft, markup or form.value, limits)
        options = {"notify_type": notify_type, "body_format": form, "overflow": "truncate"}
        self._call(lambda: plugin.notify(title=title, body=body, **options))

    def _call(self, request: Callable[[], object]) -> None:
        """Makes a request through the plugin, and raises if it returns something false."""
        _failure.set(failure := _Failure())
        try:
            if request():
                return
        except RateLimited:
            raise
        except Exception as error:  # Each plugin has its own client, and its errors may quote the URL.
            failure.why = f" ({type(error).__name__})"
        if failure.status:
            self.transport.require_success(Answer(failure.status, {}, b""), pause=30)
        if failure.is_refused:
            raise NotifyError(f"{self._name} refuses the login or an address. Check {self.source}.")
        raise Unavailable(f"{self._name} did not take the message{failure.why}. Check the network and {self.source}.")

    def _throttle(self, last_io: object = None, wait: float | None = None) -> None:
        """Leaves a wait that the service asks for to delivery, where Apprise would sleep and try again."""
        if wait:
            raise RateLimited(f"{self._name} has had too many requests.", retry_after=min(wait, 3600))
        self._pace(last_io)


@dataclass
class _Failure:
    status: int = 0
    is_refused: bool = False
    why: str = ""


_failure = ContextVar[_Failure]("failure")


def _read_and_drop(record: logging.LogRecord) -> bool:
    """Filters Apprise's log: notes why this thread's call failed, and lets no record through."""
    failure, text = _failure.get(_Failure()), record.getMessage()
    if record.levelno >= logging.WARNING and (found := re.search(r"error=([3-5]\d\d)\.?$", text)):
        failure.status = int(found[1])
    elif text.startswith("Socket Exception"):
        failure.is_refused |= bool(re.search(r"\(5\d\d, b['\"]", text))  # How smtplib words a lasting refusal
        if "CERTIFICATE_VERIFY_FAILED" in text:
            failure.why = " (its certificate is not trusted: see ca_file, or SSL_CERT_FILE for e-mail)"
        elif number := re.search(r"\[Errno (\d{1,3})\]", text):
            failure.why = f" ({os.strerror(int(number[1]))})"
    return False


def _load(url: str, setting: str) -> Any:
    """Returns Apprise's plugin for the URL. An error names `setting`, and never quotes the URL."""
    from apprise import Apprise, AppriseAsset

    logger = logging.getLogger("apprise")
    logger.addFilter(_read_and_drop)
    logger.setLevel(logging.DEBUG)
    if re.search(r"[\s,][a-z0-9]+://", url, re.IGNORECASE):
        raise NotifyError(f"{setting} holds several URLs. Give each its own sink.")
    asset = AppriseAsset(
        app_id="firstfault",
        app_desc="firstfault",
        image_url_mask="",
        image_url_logo="",
        interpret_emojis=False,
        http_redirects=False,
        pgp_autogen=False,
        pem_autogen=False,
    )
    try:
        plugin = Apprise.instantiate(url, asset=asset)
    except Exception:
        plugin = None
    if plugin is None:
        raise NotifyError(
            f"{setting} is not a URL that Apprise can use here. It should look like mmosts://chat.example.com/TOKEN; "
            "https://appriseit.com/services/ has each service's form, and any package that it needs."
        )
    return plugin


def _bundle(ca_file: str) -> IO[bytes]:
    """Writes the system's authorities and those in `ca_file` to one file, which lasts as long as the result does."""
    import certifi

    bundle = tempfile.NamedTemporaryFile(suffix=".pem")  # noqa: SIM115
    for path in (ssl.get_default_verify_paths().cafile or certifi.where(), ca_file):
        bundle.write(Path(path).expanduser().read_bytes() + b"\n")
    bundle.flush()
    return bundle

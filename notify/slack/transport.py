"""What the bot and the webhook share: options for slack-sdk, and the meaning of a failed request.

No text from an exception or a response is passed on unless it is known to be harmless, because either can quote the
token or the webhook's URL.
"""

import logging
import math
import re
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from http.client import HTTPException
from typing import Any
from urllib.error import URLError
from urllib.parse import urlsplit

from notify.errors import NotifyError, RateLimited, Rejected, Unavailable

TIMEOUT = 10
POST_INTERVAL = 1.0
"""Slack allows about one message a second in a channel."""
NO_PREVIEWS: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False}

_BUSY = {"ratelimited", "rate_limited"}
_DOWN = {"service_unavailable", "request_timeout", "internal_error", "fatal_error", "rollup_error"}
_BAD_PAYLOAD = {
    "invalid_blocks",
    "invalid_blocks_format",
    "invalid_payload",
    "metadata_too_large",
    "msg_blocks_too_long",
    "msg_too_long",
    "no_text",
}


def client_options() -> dict[str, Any]:
    # The SDK's log quotes requests and the proxy's password, and its retries would repeat a post that had arrived.
    silent = logging.Logger("slack_sdk")
    silent.disabled = True
    return {"timeout": TIMEOUT, "retry_handlers": [], "logger": silent}


def checked_url(url: str, setting: str, example: str) -> str:
    url = url.strip()
    try:
        parts = urlsplit(url)
        usable = parts.scheme in ("http", "https") and bool(parts.hostname) and parts.port != 0 and not parts.username
    except ValueError:
        usable = False
    if not usable or not re.fullmatch(r"[!-~]+", url):
        raise NotifyError(f"{setting} is not a URL. It should look like {example}")
    return url


@contextmanager
def reaching_slack() -> Iterator[None]:
    try:
        yield
    except (OSError, HTTPException, ValueError) as error:
        cause = error.reason if isinstance(error, URLError) else error
        detail = (cause.strerror if isinstance(cause, OSError) else None) or type(cause).__name__
        raise Unavailable(f"Slack cannot be reached ({detail}). Check the network and any proxy.") from None


def error_code(answer: object) -> str | None:
    return answer if isinstance(answer, str) and re.fullmatch(r"[a-z_]{1,60}", answer) else None


def failure(status: int, headers: Mapping[str, Any], code: str | None, *, remedy: str) -> NotifyError:
    """`remedy` is for a code that means a wrong setting, which is every code that is not known to mean less."""
    if status == 429 or code in _BUSY:
        wait = _retry_after(headers)
        return RateLimited(f"Slack asks for a pause of {wait:g} s.", retry_after=wait)
    if status >= 500 or code in _DOWN:
        return Unavailable(f"Slack is having trouble ({code or f'HTTP {status}'}). See https://slack-status.com.")
    if code in _BAD_PAYLOAD or status == 413:
        return Rejected(f"Slack rejects the message's content ({code or 'too large'}). Please report this as a bug.")
    if code is None:
        return Unavailable(f"The answer (HTTP {status}) does not look like Slack's. Check the URL and any proxy.")
    return NotifyError(f"Slack answers {code}. {remedy}")


def _retry_after(headers: Mapping[str, Any]) -> float:
    try:
        wait = float(next(value for name, value in headers.items() if name.lower() == "retry-after"))
    except (StopIteration, ValueError):
        wait = math.nan
    return min(wait, 3600.0) if wait >= 0 else 5.0

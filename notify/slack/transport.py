"""Sets the options of slack-sdk's clients, and turns a failed request to Slack into an error."""

import logging
import re
from collections.abc import Mapping
from typing import Any

from slack_sdk.webhook import WebhookClient

from notify import network
from notify.errors import NotifyError, RateLimited, Rejected, Unavailable

POST_INTERVAL = 1.0
"""Slack allows about one message a second in a channel."""
AS_WRITTEN: dict[str, Any] = {"unfurl_links": False, "unfurl_media": False, "parse": "none"}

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


def client_options(ca_file: str | None) -> dict[str, Any]:
    # The SDK's log quotes requests and the proxy's password, and its retries would repeat a post that had arrived.
    silent = logging.Logger("slack_sdk")
    silent.disabled = True
    return {"timeout": network.TIMEOUT, "retry_handlers": [], "logger": silent, "ssl": network.tls_context(ca_file)}


def send_to_hook(client: WebhookClient, fields: Mapping[str, Any], *, remedy: str) -> None:
    """Posts to an incoming webhook, or to the response URL of a slash command."""
    with network.reaching("Slack"):
        answer = client.send_dict({name: value for name, value in fields.items() if value != []} | AS_WRITTEN)
    # Slack redirects a URL that is cut short to a web page, so the status alone proves nothing.
    if answer.status_code != 200 or not re.fullmatch(r'ok|\{\s*"ok":\s*true.*', answer.body.strip(), re.DOTALL):
        raise failure(answer.status_code, answer.headers, error_code(answer.body.strip()), remedy=remedy)


def error_code(answer: object) -> str | None:
    """Returns the answer if it looks like an error code. Other text is dropped, as it can quote a token or a URL."""
    return answer if isinstance(answer, str) and re.fullmatch(r"[a-z_]{1,60}", answer) else None


def failure(status: int, headers: Mapping[str, Any], code: str | None, *, remedy: str) -> NotifyError:
    """Classifies a failed request. An unknown code is taken for a wrong setting, and its error gives `remedy`."""
    if status == 429 or code in _BUSY:
        wait = network.retry_after(headers)
        return RateLimited(f"Slack asks for a pause of {wait:g} s.", retry_after=wait)
    if status >= 500 or code in _DOWN:
        return Unavailable(f"Slack is having trouble ({code or f'HTTP {status}'}). See https://slack-status.com.")
    if code in _BAD_PAYLOAD or status == 413:
        return Rejected(f"Slack rejects the message's content ({code or 'too large'}). Please report this as a bug.")
    if code is None:
        return Unavailable(f"The answer (HTTP {status}) does not look like Slack's. Check the URL and any proxy.")
    return NotifyError(f"Slack answers {code}. {remedy}")

"""Calls Slack's Web API with one token, and turns every failure into a `NotifyError` that says what to do."""

import re
from collections.abc import Iterator
from typing import Any

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from notify import network
from notify.errors import Misaddressed, NotifyError
from notify.slack import transport

_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_BAD_TOKEN |= {"not_allowed_token_type"}
_TOKENS = {
    "SLACK_BOT_TOKEN": ("xoxb-", "the app's current Bot User OAuth Token (xoxb-…)"),
    "SLACK_APP_TOKEN": ("xapp-", "an app-level token (xapp-…) with the scope connections:write"),
}
_REMEDIES = {
    "missing_scope": "Give the app the scopes in deploy/slack-manifest.yaml, and reinstall it.",
    "channel_not_found": "Check that {about} exists, and type /invite @firstfault there.",
    "not_in_channel": "Type /invite @firstfault in {about}.",
    "is_archived": "Unarchive {about}, or choose another channel.",
    "restricted_action": "Ask a Slack admin to let the app post in {about}.",
    **dict.fromkeys(("users_not_found", "user_not_found"), "Nobody in the workspace is known as {about}."),
}


class Refused(Misaddressed):
    """Slack accepts the token, but refuses this call."""

    def __init__(self, message: str, code: str | None) -> None:
        super().__init__(message)
        self.code = code


class SlackApi:
    def __init__(self, token: str, url: str | None, ca_file: str | None, variable: str = "SLACK_BOT_TOKEN") -> None:
        prefix, what = _TOKENS[variable]
        if not re.fullmatch(r"[!-~]+", token):
            raise NotifyError(f"{variable} holds a space or an odd character. Copy it again: it starts with {prefix}.")
        url = network.checked_url(url or WebClient.BASE_URL, "FIRSTFAULT_SLACK_API_URL", WebClient.BASE_URL)
        self._client = WebClient(token, base_url=url, **transport.client_options(ca_file))
        self._token_remedy = f"Set {variable} to {what}."
        self.ca_file = ca_file

    @property
    def proxy(self) -> str | None:
        return self._client.proxy

    def call(self, method: str, about: str = "the channel", /, **arguments: Any) -> SlackResponse:
        """Calls the SDK's method of this name. `about` is the channel or person that an error's remedy names."""
        try:
            with network.reaching("Slack"):
                answer: SlackResponse = getattr(self._client, method)(**arguments)
                return answer
        except SlackApiError as error:
            answer = error.response
            code = transport.error_code(answer.data.get("error") if isinstance(answer.data, dict) else None)
            remedy = _REMEDIES.get(code or "", "Check the app's settings, and its access to {about}.")
            remedy = self._token_remedy if code in _BAD_TOKEN else remedy.format(about=about)
            failure = transport.failure(answer.status_code, answer.headers, code, remedy=remedy)
            is_refusal = type(failure) is NotifyError and code not in _BAD_TOKEN
            raise (Refused(str(failure), code) if is_refusal else failure) from None

    def socket_url(self) -> str:
        """Returns a new Socket Mode URL, which is a secret. Needs an app-level token."""
        return str(self.call("api_call", "Socket Mode", api_method="apps.connections.open")["url"])

    def pages(self, method: str, about: str, field: str, /, *, most: int, **arguments: Any) -> Iterator[dict[str, Any]]:
        """Yields the items in `field` of a paginated call, from at most `most` pages."""
        cursor = None
        for _ in range(most):
            page = self.call(method, about, cursor=cursor, limit=200, **arguments)
            yield from page[field] or ()
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                return

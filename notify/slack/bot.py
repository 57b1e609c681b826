"""Slack's Web API, with a bot token: one message per topic, edited in place, with news in its thread."""

import hashlib
import json
import logging
import re
from collections.abc import Callable, Mapping
from typing import Any, ClassVar

from slack_sdk import WebClient
from slack_sdk.errors import SlackApiError
from slack_sdk.web import SlackResponse

from notify.errors import Gone, NotifyError, RateLimited, Unavailable
from notify.sink import EditingSink, IncidentView, Lane, News, View
from notify.slack import messages, transport
from storage.outbox import Address

log = logging.getLogger(__name__)

_EVENT_TYPE = "firstfault_message"
_CHANNEL_ID = re.compile(r"[CGD][A-Z0-9]{8,}")
# How far our clock may be from Slack's when looking for a post.
_SKEW = 600
_PAGES = 5

_BAD_TOKEN = {"invalid_auth", "not_authed", "token_revoked", "token_expired", "account_inactive"}
_BAD_TOKEN |= {"not_allowed_token_type"}
# A channel out of reach counts too: the setting may name another one by now, and if not, the new post fails loudly.
_GONE = {"message_not_found", "cant_update_message", "edit_window_closed", "thread_not_found"}
_GONE |= {"cannot_reply_to_message", "channel_not_found", "is_archived"}
_REMEDIES = {
    **dict.fromkeys(_BAD_TOKEN, "Set SLACK_BOT_TOKEN to the app's current Bot User OAuth Token (xoxb-…)."),
    "missing_scope": "Give the app the scopes in deploy/slack-manifest.yaml, and reinstall it.",
    "channel_not_found": "Check that {channel} exists (--slack-channel), and type /invite @firstfault there.",
    "not_in_channel": "Type /invite @firstfault in {channel}.",
    "is_archived": "Unarchive {channel}, or choose another with --slack-channel.",
    "restricted_action": "Ask a Slack admin to let the app post in {channel}.",
}


class _Refused(NotifyError):
    """A wrong setting, with Slack's word for it."""

    def __init__(self, message: str, code: str | None) -> None:
        super().__init__(message)
        self.code = code


class SlackBot(EditingSink):
    name = "slack"
    # Edits and look-ups each have 50 calls a minute, for the whole workspace.
    intervals: ClassVar[Mapping[Lane, float]] = {"post": transport.POST_INTERVAL, "edit": 1.25, "find": 1.25}

    def __init__(self, token: str, channel: str, api_url: str | None) -> None:
        if not re.fullmatch(r"[!-~]+", token):
            raise NotifyError("SLACK_BOT_TOKEN holds a space or an odd character. Copy it again: it starts with xoxb-.")
        url = transport.checked_url(api_url or WebClient.BASE_URL, "FIRSTFAULT_SLACK_API_URL", WebClient.BASE_URL)
        self._client = WebClient(token, base_url=url, **transport.client_options())
        self._channel = channel if _CHANNEL_ID.fullmatch(channel) else f"#{channel.lstrip('#')}"
        self._last_link: tuple[Address, str] | None = None

    def describe(self) -> str:
        return f"Slack {self._channel}"

    def check(self) -> None:
        try:
            self._call(self._client.auth_test)
        except (Unavailable, RateLimited) as error:
            log.warning("%s Messages wait until it answers.", error)

    def fingerprint(self, view: View) -> str:
        payload = messages.render(view)
        pointer = _pointer(view)
        return hashlib.sha256(json.dumps([payload.text, payload.blocks, pointer]).encode()).hexdigest()[:16]

    def post(self, view: View, *, marker: str, plain: bool) -> Address:
        answer = self._post(messages.render(view), marker, plain, channel=self._channel)
        return Address(answer["channel"], answer["ts"])

    def reply(self, address: Address, news: News, *, marker: str, plain: bool) -> None:
        payload = messages.render_follow_up(news) if news.is_urgent else messages.render_reply(news)
        where = {"channel": address.channel, "thread_ts": address.reference, "reply_broadcast": news.is_urgent or None}
        try:
            self._post(payload, marker, plain, **where)
        except _Refused as error:
            raise _gone_or(error) from None

    def edit(self, address: Address, view: View, *, plain: bool) -> None:
        pointer = _pointer(view)
        fields = messages.render(view, parent_link=pointer and self._link(pointer)).fields(plain=plain)
        try:
            self._call(self._client.chat_update, channel=address.channel, ts=address.reference, parse="none", **fields)
        except _Refused as error:
            raise _gone_or(error) from None

    def find(self, marker: str, *, since: float, channel: str | None, thread: Address | None) -> Address | None:
        if thread is not None:
            return self._scan(self._client.conversations_replies, marker, since, thread.channel, ts=thread.reference)
        channel = self._channel if _CHANNEL_ID.fullmatch(self._channel) else channel
        if channel is None:
            log.warning("A message may appear twice in %s: give its ID as --slack-channel to avoid it.", self._channel)
            return None
        return self._scan(self._client.conversations_history, marker, since, channel)

    def _scan(
        self, method: Callable[..., SlackResponse], marker: str, since: float, channel: str, **arguments: str
    ) -> Address | None:
        window = {"oldest": f"{since - _SKEW:.6f}", "latest": f"{since + _SKEW:.6f}", "limit": 200}
        cursor = None
        for _ in range(_PAGES):
            try:
                page = self._call(
                    method, channel=channel, include_all_metadata=True, cursor=cursor, **window, **arguments
                )
            except _Refused as error:
                if error.code in _BAD_TOKEN:
                    raise
                log.warning("A message may appear twice, because the channel cannot be read. %s", error)
                return None
            for message in page["messages"] or ():
                if message.get("metadata", {}).get("event_payload", {}).get("marker") == marker:
                    return Address(channel, message["ts"])
            if not (cursor := (page["response_metadata"] or {}).get("next_cursor")):
                break
        return None

    def _link(self, address: Address) -> str | None:
        # The victims of one fault are edited in a row, so remembering one link is enough.
        if self._last_link is None or self._last_link[0] != address:
            try:
                answer = self._call(
                    self._client.chat_getPermalink, channel=address.channel, message_ts=address.reference
                )
            except _Refused:
                return None
            self._last_link = (address, answer["permalink"])
        return self._last_link[1]

    def _post(self, payload: messages.Payload, marker: str, plain: bool, **where: object) -> SlackResponse:
        metadata = {"event_type": _EVENT_TYPE, "event_payload": {"marker": marker}}
        fields = {name: value for name, value in payload.fields(plain=plain).items() if value}
        return self._call(
            self._client.chat_postMessage, metadata=metadata, parse="none", **transport.NO_PREVIEWS, **fields, **where
        )

    def _call(self, method: Callable[..., SlackResponse], **arguments: Any) -> SlackResponse:
        try:
            with transport.reaching_slack():
                return method(**arguments)
        except SlackApiError as error:
            answer = error.response
            code = transport.error_code(answer.data.get("error") if isinstance(answer.data, dict) else None)
            remedy = _REMEDIES.get(code or "", "Check the app's settings, and its access to {channel}.")
            failure = transport.failure(
                answer.status_code, answer.headers, code, remedy=remedy.format(channel=self._channel)
            )
            raise (_Refused(str(failure), code) if type(failure) is NotifyError else failure) from None


def _pointer(view: View) -> Address | None:
    return view.parent_address if isinstance(view, IncidentView) and view.incident.state == "open" else None


def _gone_or(error: _Refused) -> NotifyError:
    return Gone(f"Slack answers {error.code}.") if error.code in _GONE else error

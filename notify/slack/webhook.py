"""Slack's incoming webhook, which cannot edit, thread or read back."""

from collections.abc import Mapping
from typing import ClassVar

from slack_sdk.webhook import WebhookClient

from notify.sink import Lane, News, Sink, View
from notify.slack import messages, transport
from storage.outbox import Address

_REMEDY = "Add a new incoming webhook for a channel that is in use, and set SLACK_WEBHOOK_URL to it."


class SlackWebhook(Sink):
    name = "slack-webhook"
    intervals: ClassVar[Mapping[Lane, float]] = {"post": transport.POST_INTERVAL}

    def __init__(self, url: str) -> None:
        url = transport.checked_url(url, "SLACK_WEBHOOK_URL", "https://hooks.slack.com/services/…")
        self._client = WebhookClient(url, **transport.client_options())

    def describe(self) -> str:
        return "Slack's incoming webhook"

    def post(self, view: View, *, marker: str, plain: bool) -> Address:
        self._send(messages.render(view), plain)
        return Address()

    def reply(self, address: Address, news: News, *, marker: str, plain: bool) -> None:
        self._send(messages.render_follow_up(news), plain)

    def _send(self, payload: messages.Payload, plain: bool) -> None:
        fields = {name: value for name, value in payload.fields(plain=plain).items() if value}
        with transport.reaching_slack():
            answer = self._client.send_dict({**fields, **transport.NO_PREVIEWS, "parse": "none"})
        # Slack redirects a URL that is cut short to a web page, so the status alone proves nothing.
        if answer.status_code != 200 or answer.body.strip() != "ok":
            code = transport.error_code(answer.body.strip())
            raise transport.failure(answer.status_code, answer.headers, code, remedy=_REMEDY)

"""Whoever made a request: what they may see and do, and how to answer them."""

import logging
from contextlib import suppress
from zoneinfo import ZoneInfo

from slack_sdk.webhook import WebhookClient

from firstfault.acting import Actor
from firstfault.chatops.request import Request
from firstfault.errors import UsageError
from firstfault.lookups import Lookups
from firstfault.settings import Settings
from notify import times
from notify.errors import NotifyError, Rejected
from notify.presenter import Presenter
from notify.routing.match import listed
from notify.routing.settings import GROUP_ID
from notify.slack import answers, transport
from notify.slack.blocks import Payload
from notify.slack.directory import Directory
from notify.views import IncidentView
from storage.store import Store, TimelineEntry

log = logging.getLogger(__name__)


class Asker:
    def __init__(self, request: Request, store: Store, settings: Settings, slack: Directory) -> None:
        self.request, self.settings, self.slack = request, settings, slack
        presenter = Presenter(links=settings.all_links, logs=settings.slack.logs)
        # A control is only ever under an incident that the routes or a command have already shown there.
        within = self._namespaces() if request.kind == "command" else None
        self.lookups = Lookups(store, presenter, within, settings.zone)

    def actor(self) -> Actor:
        allowed = self.settings.slack.allowed_users
        if allowed is not None and not self._is_among(listed(allowed)):
            raise UsageError(
                "You may look, but not act: slack.allowed_users in firstfault's settings does not list you."
            )
        return Actor(self.lookups, self.request.user_name[:80], f"Slack user {self.request.user}", self.request.key)

    def zone(self) -> ZoneInfo:
        with suppress(NotifyError, ValueError):
            return times.zone(self.slack.timezone(self.request.user))
        return self.settings.zone

    def timeline(self, view: IncidentView) -> list[TimelineEntry]:
        note = self.lookups.presenter.note
        entries = self.lookups.store.timeline(view.incident.id)
        return [TimelineEntry(each.at, each.kind, note(each.kind, each.note), each.actor) for each in entries]

    def tell(self, sentence: str) -> None:
        """In the open dialog, or else privately where the request was made."""
        if self.request.dialog:
            self.slack.api.call("views_update", view_id=self.request.dialog, view=answers.dialog(sentence))
        else:
            self.answer(answers.said(sentence))

    def answer(self, payload: Payload, *, public: bool = False, replace: bool = False) -> None:
        if not self.request.response_url:
            return
        client = WebhookClient(self.request.response_url, **transport.client_options(self.slack.api.ca_file))
        how = {"response_type": "in_channel" if public else "ephemeral", "replace_original": replace}
        try:
            transport.send_to_hook(client, payload.fields(plain=False) | how, remedy="Ask again.")
        except Rejected:
            transport.send_to_hook(client, payload.fields(plain=True) | how, remedy="Ask again.")

    def _namespaces(self) -> tuple[str, ...] | None:
        """Once any channel has bounds, one that is not listed sees nothing. Otherwise a direct message would do."""
        bounds = self.settings.slack.channel_namespaces
        globs = listed(bounds.get(self.request.channel, bounds.get("*", ())))
        return None if not bounds or "*" in globs else globs

    def _is_among(self, allowed: tuple[str, ...]) -> bool:
        user = self.request.user
        for word in (user,) if user in allowed else allowed:
            try:
                if user in (self.slack.members(word) if GROUP_ID.fullmatch(word) else [self.slack.user_id(word)]):
                    return True
            except NotifyError as error:
                log.warning("%s in slack.allowed_users cannot be looked up. %s", word, error)
        return False

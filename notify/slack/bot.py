"""Posts to a channel or a person with a bot token: one message per topic, edited in place, with news in its thread."""

import hashlib
import json
import logging
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any, ClassVar

from notify.errors import MessageGone
from notify.routing.settings import BROADCASTS
from notify.routing.targets import is_person
from notify.sink import CallKind, EditingSink, Publisher
from notify.slack.api import AS_WRITTEN, POST_INTERVAL, Refused
from notify.slack.lookup import Directory
from notify.slack.render import messages, replies
from notify.slack.render.blocks import Payload
from notify.views import DigestView, IncidentView, News, View
from storage.outbox.delivery import MessageRef

log = logging.getLogger(__name__)

_EVENT_TYPE = "firstfault_message"
# How far our clock may be from Slack's when looking for a post.
_SKEW = 600
_PAGES = 5
# A channel out of reach counts too: the setting may name another one by now, and if not, the new post fails loudly.
_GONE = {"message_not_found", "cant_update_message", "edit_window_closed", "thread_not_found"}
_GONE |= {"cannot_reply_to_message", "block_mismatch", "channel_not_found", "is_archived", "is_inactive"}
_OUT_OF_REACH = {"channel_not_found", "is_archived", "not_in_channel"}
_NO_THREAD = {"restricted_action_thread_locked", "restricted_action_non_threadable_channel"}


class SlackBot(EditingSink, Publisher):
    intervals: ClassVar[Mapping[CallKind, float]] = {"post": POST_INTERVAL}
    # The whole workspace has some hundreds of posts a minute, 50 edits and 50 look-ups.
    shared_intervals: ClassVar[Mapping[CallKind, float]] = {"post": 0.25, "edit": 1.25, "find": 1.25}

    def __init__(self, directory: Directory, address: str, *, buttons: bool) -> None:
        self._directory, self._address, self._buttons = directory, address, buttons
        self.name = f"Slack {address}"

    def check(self) -> None:
        self._call("auth_test")
        with suppress(Refused):
            self._directory.list_channels()

    def fingerprint(self, view: View) -> str:
        payload = messages.render(view, buttons=self._buttons)
        shown = json.dumps([payload.text, payload.blocks, _parent_address(view)])
        return hashlib.sha256(shown.encode()).hexdigest()[:16]

    def post(self, view: View, *, marker: str, plain: bool) -> MessageRef:
        return self.publish(messages.render(self._with_ids(view), buttons=self._buttons), marker, plain=plain)

    def publish(self, payload: Payload, marker: str, *, plain: bool) -> MessageRef:
        """Posts to the channel's ID if that is known, so that a new name changes nothing."""
        name, ids = self._address, self._directory.channel_ids
        channel = self._directory.channel_id(name) if is_person(name) else ids.get(name, name)
        try:
            posted = self._post(payload, marker, plain, channel=channel)
        except Refused as error:
            if error.code not in _OUT_OF_REACH or not name.startswith("#"):
                raise
            # Only a public channel is sure to be found by its name, and a name may have passed to a new channel.
            with suppress(Refused):
                self._directory.list_channels()
            if (other := ids.get(name, name)) == channel == name:
                raise
            posted = self._post(payload, marker, plain, channel=name if other == channel else other)
        if name.startswith("#"):
            ids[name] = posted.channel
        return posted

    def reply(self, address: MessageRef, view: View, news: Sequence[News], *, marker: str, plain: bool) -> None:
        is_urgent = any(item.is_urgent for item in news)
        news = [replace(item, view=self._with_mention_ids(item.view)) for item in news] if is_urgent else news
        payload = replies.render(view, news, alone=is_urgent)
        where = {"channel": address.channel, "thread_ts": address.reference, "reply_broadcast": is_urgent or None}
        if any(item.is_urgent and word in BROADCASTS for item in news for word in item.view.mentions):
            where = {"channel": address.channel}  # In a thread, @here and @channel notify nobody.
        with _detecting_gone_message():
            try:
                self._post(payload, marker, plain, **where)
            except Refused as error:
                if error.code not in _NO_THREAD:
                    raise
                self._post(replies.render(view, news, alone=True), marker, plain, channel=address.channel)

    def edit(self, address: MessageRef, view: View, *, plain: bool) -> None:
        parent = _parent_address(view)
        link = parent and self._link(parent)
        fields = messages.render(self._with_ids(view), buttons=self._buttons, parent_link=link).fields(plain=plain)
        with _detecting_gone_message():
            self._call("chat_update", channel=address.channel, ts=address.reference, parse="none", **fields)

    def find(self, marker: str, *, since: float, channel: str | None, thread: MessageRef | None) -> MessageRef | None:
        where: dict[str, Any] = {"oldest": f"{since - _SKEW:.6f}", "latest": f"{since + _SKEW:.6f}"}
        where["include_all_metadata"] = True
        try:
            if thread is not None:
                method, where = "conversations_replies", where | {"channel": thread.channel, "ts": thread.reference}
            else:
                method, where["channel"] = "conversations_history", channel or self._directory.channel_id(self._address)
            for message in self._directory.api.pages(method, self._address, "messages", most=_PAGES, **where):
                if message.get("metadata", {}).get("event_payload", {}).get("marker") == marker:
                    return MessageRef(where["channel"], message["ts"])
        except Refused as error:
            log.warning("A message may appear twice, because %s cannot be read. %s", self._address, error)
        # Some news is posted beside its thread.
        return thread and self.find(marker, since=since, channel=thread.channel, thread=None)

    def _with_ids(self, view: View) -> View:
        """Replaces the e-mail addresses in a view's mentions with Slack ids."""
        if isinstance(view, DigestView):
            ids = {word: self._id_of(word) for word in view.mentions}
            members = [
                replace(member, mentions=tuple(ids.get(word, word) for word in member.mentions))
                for member in view.members
            ]
            return replace(view, members=members)
        return self._with_mention_ids(view)

    def _with_mention_ids(self, view: IncidentView) -> IncidentView:
        return replace(view, mentions=tuple(map(self._id_of, view.mentions)))

    def _id_of(self, mention: str) -> str:
        """Returns the Slack id for a mention, or the mention itself, to show as text, if Slack does not know it."""
        try:
            return self._directory.user_id(mention)
        except Refused as refusal:
            if mention.startswith("@"):
                log.warning("%s is shown as text, and notifies nobody: %s", mention, refusal)
            return mention

    def _link(self, address: MessageRef) -> str | None:
        with suppress(Refused):
            return self._directory.permalink(address.channel, address.reference)
        return None

    def _post(self, payload: Payload, marker: str, plain: bool, **where: object) -> MessageRef:
        metadata = {"event_type": _EVENT_TYPE, "event_payload": {"marker": marker}}
        fields = {name: value for name, value in payload.fields(plain=plain).items() if value}
        answer = self._call("chat_postMessage", metadata=metadata, **AS_WRITTEN, **fields, **where)
        return MessageRef(answer["channel"], answer["ts"])

    def _call(self, method: str, **arguments: Any) -> Any:
        return self._directory.api.call(method, self._address, **arguments)


def _parent_address(view: View) -> MessageRef | None:
    return view.parent_address if isinstance(view, IncidentView) and view.incident.state == "open" else None


@contextmanager
def _detecting_gone_message() -> Iterator[None]:
    """Raises `MessageGone` if Slack refuses a call because the message or its channel no longer exists."""
    try:
        yield
    except Refused as error:
        raise (MessageGone(f"Slack answers {error.code}.") if error.code in _GONE else error) from None

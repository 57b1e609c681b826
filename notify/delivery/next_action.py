"""Decides the one next thing to do about a message. It does none of it."""

from dataclasses import dataclass
from itertools import groupby
from typing import Literal

from notify import wording
from notify.sink import CallKind, MessageSink
from notify.views import View
from storage.outbox.delivery import Topic
from storage.outbox.queueing import Entry

Action = Literal["find", "post", "edit", "reply", "withhold", "drop"]

_LANES: dict[Action, CallKind] = {"find": "find", "post": "post", "reply": "post", "edit": "edit"}
_ANNOUNCING = ("opened", "refined", "reopened", "released", "worsened", "unmuted", "reminded", "diverted")


@dataclass(frozen=True)
class DeliveryAction:
    action: Action
    settles: list[Entry]
    """The outbox rows that need nothing more once it is done."""
    reason: str = ""
    until: float | None = None
    """The time that the reason speaks of."""

    @property
    def lane(self) -> CallKind | None:
        return _LANES.get(self.action)


def next_step(topic: Topic, view: View, sink: MessageSink, now: float) -> DeliveryAction:
    message = topic.message
    if message is not None and message.doubted_since is not None and sink.capabilities.edits:
        return DeliveryAction("find", [entry for entry in topic.entries if entry.number <= message.covers])
    if message is None or message.address is None:
        return first_step(topic)
    due = [entry for entry in topic.entries if entry.due <= now]
    news = [entry for entry in due if entry.kind in sink.replies_to]
    to_tell = (
        _of_digest(topic, news, sink) if topic.digest else _of_incident(topic, _net(news) if sink.intervals else news)
    )
    # The edit goes before the replies: it shows the present, and it finds out if the message was deleted.
    if sink.capabilities.edits and sink.fingerprint(view) != message.fingerprint:
        return DeliveryAction("edit", [entry for entry in due if not to_tell or entry.kind not in sink.replies_to])
    return DeliveryAction("reply", to_tell) if to_tell else DeliveryAction("drop", due)


def first_step(topic: Topic) -> DeliveryAction:
    # A message that is on record but has no address was deleted, or has not got through yet.
    is_asked_for = topic.message or topic.digest or any(entry.kind in _ANNOUNCING for entry in topic.entries)
    unplaced = [member for member in topic.members if not member.placement.trouble]
    if not is_asked_for or not unplaced:
        return DeliveryAction("drop", topic.entries)
    if all(member.incident.parent is not None for member in unplaced):
        return DeliveryAction("withhold", topic.entries, wording.part_of(unplaced[0].incident))
    if topic.followup.hold:
        return DeliveryAction("withhold", topic.entries, topic.followup.reason, topic.followup.until)
    return DeliveryAction("post", topic.entries)


def _net(news: list[Entry]) -> list[Entry]:
    """Flapping that piled up in an outage is told by how it came out."""
    turns = [number for number, entry in enumerate(news) if entry.kind in ("resolved", "reopened", "worsened")]
    flips = [next(same) for _, same in groupby(turns, lambda number: news[number].kind == "resolved")]
    if len(flips) < 2:
        return news
    last, *rest = news[flips[-1] :]
    is_worse = last.kind == "reopened" and any(entry.kind == "worsened" for entry in news)
    return [last._replace(kind="worsened") if is_worse else last, *rest]


def _of_incident(topic: Topic, news: list[Entry]) -> list[Entry]:
    """The first piece that is still worth a reply."""
    assert topic.message is not None
    (incident, acts, _), is_closed = topic.members[0], topic.message.told == "resolved"
    is_loose = incident.state == "open" and incident.parent is None and not topic.followup.hold
    worth = {
        "resolved": not is_closed,
        "opened": is_closed and is_loose,
        "unmuted": is_loose,
        "diverted": is_loose,
        "reminded": is_loose and not acts.acknowledged,
    }
    return [entry for entry in news if worth.get(entry.kind, True)][:1]


def _of_digest(topic: Topic, news: list[Entry], sink: MessageSink) -> list[Entry]:
    members = {member.incident.id: member for member in topic.members}

    def is_worth(entry: Entry) -> bool:
        if entry.incident not in members or (entry.incident in topic.held and entry.kind != "resolved"):
            return False
        incident, acts, _ = members[entry.incident]
        if incident.parent is not None:
            return entry.kind == "absorbed"
        # One that can be edited says the rest by itself.
        is_waiting = incident.state == "open" and not (acts.acknowledged or acts.snoozed or acts.resolved)
        return is_waiting or not sink.capabilities.edits

    return [entry for entry in news if is_worth(entry)]

"""Decides the one next thing to do about a topic. It does none of it."""

from dataclasses import dataclass
from typing import Literal

from correlate.incident import Incident
from notify import wording
from notify.sink import EditingSink, IncidentView, InventoryView, Lane, Sink, View
from storage.outbox import Entry, Topic

Action = Literal["find", "post", "edit", "reply", "withhold", "drop"]

_LANES: dict[Action, Lane] = {"find": "find", "post": "post", "reply": "post", "edit": "edit"}


@dataclass(frozen=True)
class Step:
    action: Action
    settles: list[Entry]
    """The outbox rows that need nothing more once it is done. For `find`, the reply in doubt, if it is a reply."""
    reason: str = ""

    @property
    def lane(self) -> Lane | None:
        return _LANES.get(self.action)


def view_of(topic: Topic) -> View:
    if topic.is_inventory:
        top_level = (incident for incident in topic.incidents if incident.parent is None)
        return InventoryView(topic.incidents[0].cluster, wording.by_urgency(top_level))
    return IncidentView(topic.incidents[0], topic.parent, topic.parent_address)


def next_step(topic: Topic, sink: Sink) -> Step:
    message = topic.message
    posted = message is not None and message.address is not None
    to_tell = _to_tell(topic, sink)
    if message is not None and message.doubted_since is not None and isinstance(sink, EditingSink):
        return Step("find", to_tell[:1] if posted else [])
    if message is None or not posted:
        return _first_step(topic)
    # The edit goes before the replies: it shows the present, and it finds out if the message was deleted.
    if isinstance(sink, EditingSink) and sink.fingerprint(view_of(topic)) != message.fingerprint:
        return Step("edit", [entry for entry in topic.entries if entry not in to_tell])
    return Step("reply", to_tell[:1]) if to_tell else Step("drop", topic.entries)


def _to_tell(topic: Topic, sink: Sink) -> list[Entry]:
    news = [entry for entry in topic.entries if entry.kind in sink.tells]
    if not topic.is_inventory:
        return news
    # An inventory is kept current by edits. Only a sink that cannot edit has to say each thing aloud.
    if isinstance(sink, EditingSink):
        return []
    listed = {incident.id for incident in topic.incidents if incident.parent is None}
    return [entry for entry in news if entry.incident in listed or entry.kind == "absorbed"]


def _first_step(topic: Topic) -> Step:
    # A message that is on record but has no address was deleted, or has not got through yet.
    if topic.message is None and all(entry.kind == "updated" for entry in topic.entries):
        return Step("drop", topic.entries)
    if all(incident.parent is not None for incident in topic.incidents):
        if not any(entry.kind in ("opened", "absorbed") for entry in topic.entries):
            return Step("drop", topic.entries)
        return Step("withhold", topic.entries, _part_of(topic.incidents[0]))
    return Step("post", topic.entries)


def _part_of(incident: Incident) -> str:
    return f"It is part of incident {incident.parent}, whose message speaks for it."

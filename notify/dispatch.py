"""Carries out one step, and records it so that a crash at any point neither loses nor repeats a message.

Before a post or a reply leaves, its message is marked as in doubt. The mark goes in the same transaction that records
the outcome. A mark that is still there means that the process died or the answer was lost, and the sink is then asked
to look for what was sent before anything is sent again.
"""

import logging
import uuid
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace

from notify.clock import Clock
from notify.errors import Gone, NotifyError, Unavailable
from notify.sink import EditingSink, News, Sink
from notify.steps import Step, view_of
from storage.outbox import Address, Delivery, Entry, Message, Outbox, Outcome, Topic

log = logging.getLogger(__name__)

_PLAIN = "As plain text, because the formatted message was rejected."


class Dispatcher:
    def __init__(self, outbox: Outbox, sink: Sink, clock: Clock) -> None:
        self._outbox = outbox
        self._sink = sink
        self._clock = clock

    def carry_out(self, step: Step, topic: Topic, *, plain: bool) -> None:
        message = topic.message
        if step.action == "post":
            self._post(step, topic, plain)
        elif step.lane is None or message is None:
            withheld = self._delivery("withheld", step.reason) if step.action == "withhold" else None
            self._outbox.settle(topic.name, step.settles, delivery=withheld)
        elif message.address is None:
            self._find_post(topic, message)
        else:
            try:
                self._follow_up(step, topic, message, message.address, plain)
            except Gone as error:
                log.warning("The message for %s is gone, so it is posted afresh. %s", topic.name, error)
                self._outbox.save(replace(message, address=None, doubted_since=None, written_at=None))

    def record_failure(self, topic: str, why: str) -> None:
        self._outbox.settle(topic, [], delivery=self._delivery("failing", why))

    def _post(self, step: Step, topic: Topic, plain: bool) -> None:
        view = view_of(topic)
        fingerprint = self._sink.fingerprint(view) if isinstance(self._sink, EditingSink) else ""
        message = Message(
            topic.name, self._sink.describe(), uuid.uuid4().hex, fingerprint=fingerprint, covers=step.settles[-1].number
        )
        with self._in_doubt(message):
            address = self._sink.post(view, marker=message.marker, plain=plain)
        self._posted(topic, message, address, _PLAIN if plain else "")

    def _find_post(self, topic: Topic, message: Message) -> None:
        if (address := self._find(message, message.marker)) is not None:
            self._posted(topic, message, address, "Found in the channel after an interruption.")

    def _posted(self, topic: Topic, message: Message, address: Address, detail: str) -> None:
        covered = [entry for entry in topic.entries if entry.number <= message.covers]
        message = replace(message, address=address, doubted_since=None, written_at=self._clock.now())
        if topic.is_inventory:
            detail = f"In the list of what was already broken at the first start. {detail}".rstrip()
        self._outbox.settle(topic.name, covered, message, self._delivery("posted", detail, message))

    def _follow_up(self, step: Step, topic: Topic, message: Message, address: Address, plain: bool) -> None:
        if step.action == "edit":
            self._edit(step, topic, message, address, plain)
        elif not step.settles:
            self._outbox.save(replace(message, doubted_since=None))
        else:
            (entry,) = step.settles
            marker = f"{message.marker}-{entry.number}"
            if step.action == "reply":
                with self._in_doubt(message):
                    self._sink.reply(address, _news(topic, entry), marker=marker, plain=plain)
            elif self._find(message, marker) is None:
                return
            # An inventory's deliveries show for all of its incidents, so news of one is left to its timeline.
            replied = None if topic.is_inventory else self._delivery("replied", entry.note, message)
            self._outbox.settle(topic.name, [entry], replace(message, doubted_since=None), replied)

    def _edit(self, step: Step, topic: Topic, message: Message, address: Address, plain: bool) -> None:
        assert isinstance(self._sink, EditingSink)
        view = view_of(topic)
        # If the answer is lost, the message shows either state, so it must not be taken to show the old one.
        self._outbox.save(replace(message, fingerprint=""))
        self._sink.edit(address, view, plain=plain)
        message = replace(message, fingerprint=self._sink.fingerprint(view), written_at=self._clock.now())
        notes = [entry.note for entry in step.settles if entry.kind != "updated" and not topic.is_inventory]
        edited = self._delivery("edited", notes[-1], message) if notes else None
        self._outbox.settle(topic.name, step.settles, message, edited)

    def _find(self, message: Message, marker: str) -> Address | None:
        assert isinstance(self._sink, EditingSink)
        assert message.doubted_since is not None
        channel = self._outbox.channel_of(message.destination)
        found = self._sink.find(marker, since=message.doubted_since, channel=channel, thread=message.address)
        if found is None:
            self._outbox.save(replace(message, doubted_since=None))
        return found

    @contextmanager
    def _in_doubt(self, message: Message) -> Iterator[None]:
        self._outbox.save(replace(message, doubted_since=self._clock.now()))
        try:
            yield
        except NotifyError as error:
            if not isinstance(error, Unavailable):
                self._outbox.save(replace(message, doubted_since=None))
            raise

    def _delivery(self, outcome: Outcome, detail: str, message: Message | None = None) -> Delivery:
        return Delivery(self._clock.now(), message.destination if message else self._sink.describe(), outcome, detail)


def _news(topic: Topic, entry: Entry) -> News:
    incident = next(incident for incident in topic.incidents if incident.id == entry.incident)
    return News(incident, entry.at, entry.kind, entry.note)

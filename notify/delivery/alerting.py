"""Keeps a pager's or a receiver's idea of an incident the same as ours. A repeat does no harm there."""

import uuid
from dataclasses import replace
from typing import cast

from correlate.incident import Severity
from notify.delivery.dispatch import Dispatcher
from notify.delivery.steps import Step, first_step
from notify.sink import AlertSink
from notify.views import Alert, AlertState, Told
from storage.outbox import Address, Message, Topic


class AlertDispatcher(Dispatcher):
    sink: AlertSink

    def next_step(self, topic: Topic) -> Step:
        message, alert = topic.message, self._alert(topic)
        if message is None:
            # Here a target in trouble keeps trying, so that is no reason to drop anything.
            members = [each._replace(placement=replace(each.placement, trouble="")) for each in topic.members]
            step = first_step(replace(topic, members=members))
            if step.action == "post" and alert.state == "resolved":
                return Step("withhold", topic.entries, "It was over before it could be sent.")
            return step
        if self.sink.fingerprint(alert) != message.fingerprint and not _stays_resolved(alert, message):
            return Step("post", topic.entries)
        is_old = self.sink.refresh and (message.written_at or 0) + self.sink.refresh <= self._clock.now()
        return Step("post" if is_old and alert.state != "resolved" else "drop", topic.entries)

    def _send(self, step: Step, topic: Topic, plain: bool) -> None:
        message = topic.message or Message(topic.name, self.sink.describe(), uuid.uuid4().hex)
        alert = self._alert(topic)
        fingerprint = self.sink.fingerprint(alert)
        # If the answer is lost, the receiver has either state, so it must not be taken to have the old one.
        self._outbox.save(replace(message, fingerprint=""))
        self.sink.send(replace(alert, event=f"{message.marker}-{message.covers}-{fingerprint}"))
        told = Told(alert.state, alert.view.incident.severity)
        message = replace(message, address=Address(), fingerprint=fingerprint, told=" ".join(told))
        message = replace(message, covers=step.settles[-1].number, written_at=self._clock.now())
        why = "" if alert.previous else topic.members[0].placement.reason
        sent = self.delivery("sent", f"As {alert.state}. {why}") if told != alert.previous else None
        self._outbox.settle(topic.name, step.settles, message, sent)

    def _alert(self, topic: Topic) -> Alert:
        state, _, severity = (topic.message.told if topic.message else "").partition(" ")
        previous = Told(cast(AlertState, state), cast(Severity, severity)) if severity else None
        return Alert(self._presenter.own(topic), _state(topic, previous), previous, "", self._clock.now())


def _state(topic: Topic, previous: Told | None) -> AlertState:
    incident, acts, placement = topic.members[0]
    if acts.shown(incident).state == "resolved" or not placement.own or (topic.parent and topic.parent.is_here):
        return "resolved"
    if (topic.followup.hold or topic.parent) and (previous is None or previous.state == "resolved"):
        return "resolved"
    return "acknowledged" if acts.acknowledged or acts.snoozed or topic.followup.is_deliberate else "firing"


def _stays_resolved(alert: Alert, message: Message) -> bool:
    return bool(message.fingerprint) and alert.state == "resolved" == (alert.previous and alert.previous.state)

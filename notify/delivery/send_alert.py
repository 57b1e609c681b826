"""Keeps the state of an incident at a pager or another alert sink equal to ours. A repeat does no harm there."""

import uuid
from dataclasses import replace
from typing import cast

from notify.delivery.next_action import DeliveryAction, first_action
from notify.delivery.send_message import Dispatcher
from notify.sink import AlertSink
from notify.views import Alert, AlertState, LastSent
from storage.outbox.delivery import Message, MessageRef, Topic


class AlertDispatcher(Dispatcher):
    sink: AlertSink

    def next_action(self, topic: Topic) -> DeliveryAction:
        message, alert = topic.message, self._alert(topic)
        if message is None:
            return _first_action(topic, alert)
        must_send = self._has_news(alert, message) or self._needs_refresh(alert, message)
        return DeliveryAction("post" if must_send else "drop", topic.entries)

    def _has_news(self, alert: Alert, message: Message) -> bool:
        """Returns whether the alert has changed. Once the receiver has it as resolved, no later detail counts."""
        is_in_doubt = not message.fingerprint
        was_resolved = alert.previous is not None and alert.previous.state == "resolved"
        if alert.state == "resolved" and was_resolved and not is_in_doubt:
            return False
        return self.sink.fingerprint(alert) != message.fingerprint

    def _needs_refresh(self, alert: Alert, message: Message) -> bool:
        if not self.sink.refresh or alert.state == "resolved":
            return False
        return (message.written_at or 0) + self.sink.refresh <= self.clock.now()

    def _send(self, step: DeliveryAction, topic: Topic, plain: bool) -> None:
        message = topic.message or Message(topic.name, self.sink.describe(), uuid.uuid4().hex)
        alert = self._alert(topic)
        fingerprint = self.sink.fingerprint(alert)
        # If the answer is lost, the receiver has either state, so it must not be taken to have the old one.
        active = message.identities
        own = (identity,) if alert.state != "resolved" and (identity := self.sink.identity(alert, active)) else ()
        self.outbox.save(replace(message, fingerprint="", identities=tuple(sorted({*active, *own}))))
        event, lost = f"{message.marker}-{message.covers}-{fingerprint}", self.outbox.gpu_hours(topic.name)
        self.sink.send_replacing(replace(alert, event=event, gpu_hours=lost), active)
        told = LastSent(alert.state, alert.view.incident.severity)
        message = replace(message, address=MessageRef(), fingerprint=fingerprint, identities=own)
        message = replace(message, told=told.state, told_severity=told.severity)
        message = replace(message, covers=step.settles[-1].number, written_at=self.clock.now())
        why = "" if alert.previous else topic.members[0].placement.reason
        sent = replace(self.delivery("sent", f"As {alert.state}. {why}"), alert_state=alert.state)
        self.outbox.settle(topic.name, step.settles, message, sent if told != alert.previous else None)

    def _alert(self, topic: Topic) -> Alert:
        message, previous = topic.message, None
        if message is not None and message.told_severity is not None:
            previous = LastSent(cast(AlertState, message.told), message.told_severity)
        return Alert(self.presenter.own(topic), _state(topic, previous), previous, "", self.clock.now())


def _first_action(topic: Topic, alert: Alert) -> DeliveryAction:
    # Unlike a channel, a sink in trouble keeps being tried, so trouble is no reason to drop anything.
    members = [member._replace(placement=replace(member.placement, trouble="")) for member in topic.members]
    step = first_action(replace(topic, members=members))
    if step.action == "post" and alert.state == "resolved":
        return DeliveryAction("withhold", topic.entries, "It was over before it could be sent.")
    return step


def _state(topic: Topic, previous: LastSent | None) -> AlertState:
    """Returns the state that the receiver should have for the topic's incident."""
    incident, actions, placement = topic.members[0]
    is_over = actions.shown(incident).state == "resolved"
    is_parent_here = topic.parent is not None and topic.parent.is_here
    # A mute, or a parent incident at another target, keeps an alert from starting but does not end one.
    is_active = previous is not None and previous.state != "resolved"
    is_muted = not is_active and bool(topic.routing_state.hold or topic.parent)
    if is_over or is_parent_here or is_muted or not placement.own:
        return "resolved"
    return "acknowledged" if actions.acknowledged or actions.snoozed or topic.routing_state.is_deliberate else "firing"

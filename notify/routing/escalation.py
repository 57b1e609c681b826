"""Lists the steps that follow while nobody acknowledges a critical incident."""

from typing import NamedTuple

from notify.routing.settings import Escalation, EscalationStep, seconds

_REMIND_AFTER = 900


class EscalationLevel(NamedTuple):
    after: float
    step: EscalationStep | None
    """None for the reminder."""


def escalation_levels(escalation: Escalation, *, buttons: bool) -> list[EscalationLevel]:
    """Returns the reminder and the configured steps, in the order in which they fall due."""
    remind_after = escalation.remind_after
    if remind_after is None:
        remind_after = _REMIND_AFTER if buttons or escalation.steps else 0
    reminder = [EscalationLevel(seconds(remind_after), None)] if seconds(remind_after) else []
    steps = [EscalationLevel(seconds(step.after), step) for step in escalation.steps]
    return sorted(reminder + steps, key=lambda level: level.after)

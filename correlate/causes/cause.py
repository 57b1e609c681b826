"""One row of the table of causes."""

from typing import NamedTuple

from correlate.describe.commands import Step
from correlate.incident import Fixer


class Cause(NamedTuple):
    title: str
    fixer: Fixer
    explanation: str
    steps: tuple[Step, ...]


def owner(title: str, explanation: str, *steps: Step) -> Cause:
    return Cause(title, "owner", explanation, steps)


def platform(title: str, explanation: str, *steps: Step) -> Cause:
    return Cause(title, "platform", explanation, steps)

"""One row of the table of causes."""

from typing import NamedTuple

from correlate.describe.commands import CommandTemplate
from correlate.incident import Fixer


class Cause(NamedTuple):
    title: str
    fixer: Fixer
    explanation: str
    steps: tuple[CommandTemplate, ...]


def owner(title: str, explanation: str, *steps: CommandTemplate) -> Cause:
    return Cause(title, "owner", explanation, steps)


def platform(title: str, explanation: str, *steps: CommandTemplate) -> Cause:
    return Cause(title, "platform", explanation, steps)

"""Builds kubectl commands that are ready to paste."""

import shlex
from collections.abc import Iterable, Sequence
from string import Formatter
from typing import NamedTuple

from correlate.incident import Command

_MOST = 5
_FLAGS = ("previous", "where")
"""The facts that are whole flags. No other value may look like one."""


class CommandTemplate(NamedTuple):
    """A command's template. It is offered only when every fact that it names is known."""

    arguments: str
    why: str
    mutates: bool = False
    when: str = ""
    """One more fact that must be known."""
    namespaced: bool = True


def offered(steps: Iterable[CommandTemplate], facts: dict[str, str]) -> list[CommandTemplate]:
    usable = {name for name, value in facts.items() if name in _FLAGS or _is_plain(value)} | {"previous"}
    return [step for step in steps if _needs(step) <= usable]


def build(steps: Iterable[CommandTemplate], facts: dict[str, str], flags: Sequence[str]) -> tuple[Command, ...]:
    commands = (_command(step, {"previous": ""} | facts, flags) for step in offered(steps, facts))
    unique = {command.command: command for command in commands}.values()
    reads, changes = [each for each in unique if not each.mutates], [each for each in unique if each.mutates]
    return (*reads[: max(2, _MOST - len(changes))], *changes)[:_MOST]


def _is_plain(value: str) -> bool:
    return bool(value) and not value.startswith("-") and value.isprintable()


def _needs(step: CommandTemplate) -> set[str]:
    named = {name for _, name, _, _ in Formatter().parse(step.arguments + step.why) if name}
    return named | ({step.when} if step.when else set())


def _command(step: CommandTemplate, facts: dict[str, str], flags: Sequence[str]) -> Command:
    own, _, passed_on = step.arguments.partition(" -- ")
    words = ["kubectl", *flags]
    words += filter(None, (word.format_map(facts) for word in own.split()))
    if step.namespaced and _is_plain(facts.get("namespace", "")):
        words += ["-n", facts["namespace"]]
    if passed_on:
        words += ["--", *passed_on.split()]
    return Command(shlex.join(words), step.why.format_map(facts), step.mutates)

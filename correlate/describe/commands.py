"""Builds kubectl commands that are ready to paste."""

import shlex
from collections.abc import Iterable, Sequence
from string import Formatter

from correlate.causes.kubectl import CommandTemplate
from correlate.incident import Command

_MOST = 5
_FLAGS = ("previous", "where")
"""The facts that are whole flags. No other value may look like one."""


def offered(templates: Iterable[CommandTemplate], facts: dict[str, str]) -> list[CommandTemplate]:
    usable = {name for name, value in facts.items() if name in _FLAGS or _is_plain(value)} | {"previous"}
    return [template for template in templates if _needs(template) <= usable]


def build(templates: Iterable[CommandTemplate], facts: dict[str, str], flags: Sequence[str]) -> tuple[Command, ...]:
    commands = (_command(template, {"previous": ""} | facts, flags) for template in offered(templates, facts))
    unique = {command.command: command for command in commands}.values()
    reads = [command for command in unique if not command.mutates]
    changes = [command for command in unique if command.mutates]
    return (*reads[: max(2, _MOST - len(changes))], *changes)[:_MOST]


def _is_plain(value: str) -> bool:
    return bool(value) and not value.startswith("-") and value.isprintable()


def _needs(template: CommandTemplate) -> set[str]:
    named = {name for _, name, _, _ in Formatter().parse(template.arguments + template.why) if name}
    return named | ({template.when} if template.when else set())


def _command(template: CommandTemplate, facts: dict[str, str], flags: Sequence[str]) -> Command:
    own, _, passed_on = template.arguments.partition(" -- ")
    words = ["kubectl", *flags]
    words += filter(None, (word.format_map(facts) for word in own.split()))
    if template.namespaced and _is_plain(facts.get("namespace", "")):
        words += ["-n", facts["namespace"]]
    if passed_on:
        words += ["--", *passed_on.split()]
    return Command(shlex.join(words), template.why.format_map(facts), template.mutates)

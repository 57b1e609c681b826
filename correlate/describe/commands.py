"""Builds kubectl commands that are ready to paste."""

import re
import shlex
from collections.abc import Callable, Iterable, Sequence
from functools import cache
from itertools import filterfalse, pairwise
from string import Formatter

from msgspec.structs import replace

from correlate.causes.kubectl import CommandTemplate
from correlate.incident import Command, Incident
from ingest.signals import Ref

_MOST = 5
_FLAGS = ("previous", "where")
"""The facts that are whole flags. No other value may look like one."""


def offered(templates: Iterable[CommandTemplate], facts: dict[str, str]) -> list[CommandTemplate]:
    usable = {name for name, value in facts.items() if name in _FLAGS or _is_plain(value)} | {"previous"}
    return [template for template in templates if _needs(template) <= usable]


def build(templates: Iterable[CommandTemplate], facts: dict[str, str], flags: Sequence[str]) -> tuple[Command, ...]:
    filled = {"previous": ""} | facts
    commands = (_command(template, filled, flags) for template in offered(templates, facts))
    unique = {command.command: command for command in commands}.values()
    reads = [command for command in unique if not command.mutates]
    changes = [command for command in unique if command.mutates]
    return (*reads[: max(2, _MOST - len(changes))], *changes)[:_MOST]


def names(command: Command, pod: Ref) -> bool:
    spellings = {pod.name, f"pod/{pod.name}", f"pods/{pod.name}"}
    return pod.name in command.command and not spellings.isdisjoint(_words(command))


def _words(command: Command) -> list[str]:
    """Splits a command that `shlex.join` has made. Only one with quotes needs the slow parser."""
    return shlex.split(command.command) if "'" in command.command else command.command.split()


def without_named_pod(incident: Incident) -> Incident:
    """Returns the incident without the commands that name a pod which is gone."""
    pod = incident.named_pod
    return _without(replace(incident, named_pod=None), lambda command: pod is not None and names(command, pod))


def without_subject(incident: Incident) -> Incident:
    """Returns the incident without the commands that need its subject or its parts, which are gone."""
    gone = {incident.subject.name, *(part.ref.name for part in incident.tree)}

    def needs_it(command: Command) -> bool:
        words = _words(command)
        # The rest are such as the namespace and the Events that it left, which may go by the same name.
        named = (word for flag, word in pairwise(words) if flag not in ("-n", "--context") and word[:1] != "-")
        return any(re.split("[/=]", word)[-1] in gone for word in named)

    return _without(without_named_pod(incident), needs_it)


def _without(incident: Incident, is_useless: Callable[[Command], bool]) -> Incident:
    bare = incident.without_logs()
    whole, withheld = (tuple(filterfalse(is_useless, form.commands)) for form in (incident, bare))
    return replace(incident, commands=whole).with_bare(bare.summary, bare.evidence, withheld)


def _is_plain(value: str) -> bool:
    return bool(value) and not value.startswith("-") and value.isprintable()


@cache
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

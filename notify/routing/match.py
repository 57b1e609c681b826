"""Selects incidents, in one way for routes, silences, quiet hours and links."""

import re
from collections.abc import Iterable, Sequence
from fnmatch import translate
from functools import lru_cache
from typing import get_args

from msgspec import Struct

from correlate.incident import SEVERITIES, Fixer, Incident

Words = str | tuple[str, ...]
"""A setting that takes one value or a list."""

_CLOSED_SETS: dict[str, tuple[str, ...]] = {"severity": SEVERITIES, "fixer": get_args(Fixer)}
_LABEL = "label."


class Match(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Every field that is given must fit. Values are globs, of which one must fit; one after `!` must not."""

    cluster: Words = ()
    namespace: Words = ()
    kind: Words = ()
    name: Words = ()
    node: Words = ()
    """Must fit all of an incident's nodes, so that a silence on one node hides no fault that is on others too."""
    cause: Words = ()
    severity: Words = ()
    fixer: Words = ()
    labels: dict[str, Words] = {}

    def __post_init__(self) -> None:
        for field, values in _CLOSED_SETS.items():
            self.check(field, values, f"The choices are {', '.join(values)}")

    def check(self, field: str, values: Iterable[str], hint: str) -> None:
        """A value that can never fit is a mistake."""
        for glob in listed(getattr(self, field)):
            if not any(allows(glob.removeprefix("!"), value) for value in values):
                raise ValueError(f"there is no {field} {glob!r}. {hint}")

    def misses(self, incident: Incident) -> str | None:
        """What keeps it from fitting, in words. None if it fits."""
        subject = incident.subject
        found: list[tuple[str, Words, Sequence[str]]] = [
            ("cluster", self.cluster, [incident.cluster]),
            ("namespace", self.namespace, [subject.namespace]),
            ("kind", self.kind, [subject.kind]),
            ("name", self.name, [subject.name]),
            ("node", self.node, incident.nodes or [""]),
            ("cause", self.cause, [incident.cause]),
            ("severity", self.severity, [incident.severity]),
            ("fixer", self.fixer, [incident.fixer]),
            *((f"label {name}", globs, [incident.labels.get(name, "")]) for name, globs in self.labels.items()),
        ]
        for field, globs, values in found:
            for value in values if globs else ():
                if not allows(globs, value):
                    return f"its {field} is {value}" if value else f"it has no {field}"
        return None

    def fits(self, incident: Incident) -> bool:
        return self.misses(incident) is None


def listed(words: Words) -> tuple[str, ...]:
    return (words,) if isinstance(words, str) else words


def allows(globs: Words, value: str) -> bool:
    """No glob allows nothing, and a missing value fits only by not being ruled out."""
    wanted = [glob for glob in listed(globs) if not glob.startswith("!")]
    refused = [glob[1:] for glob in listed(globs) if glob.startswith("!")]
    if any(_fits(glob, value) for glob in refused):
        return False
    return any(_fits(glob, value) for glob in wanted) if wanted else bool(refused)


def _fits(glob: str, value: str) -> bool:
    return bool(_compiled(glob).match(value)) if value else not glob


@lru_cache(maxsize=1024)
def _compiled(glob: str) -> re.Pattern[str]:
    # Only * and ? are special, as in the database's queries. fnmatch's translation does not backtrack without end.
    return re.compile(translate(glob.replace("[", "[[]")), re.IGNORECASE)


@lru_cache(maxsize=1024)
def parse(matchers: tuple[str, ...]) -> Match:
    """From `namespace=vision,speech`, `kind!=Notebook` and `label.team=ads`. Raises `ValueError`."""
    fields: dict[str, tuple[str, ...]] = {}
    for matcher in matchers:
        name, _, text = matcher.partition("=")
        name, negated = name.removesuffix("!"), name.endswith("!")
        values = tuple(text.split(","))
        if name == "labels" or not (name in Match.__struct_fields__ or (name.startswith(_LABEL) and name != _LABEL)):
            keys = ", ".join(Match.__struct_fields__).replace("labels", f"{_LABEL}NAME")
            raise ValueError(f"nothing can be matched by {name!r}. The keys are {keys}")
        if not all(values):
            raise ValueError(f"{matcher} lacks a value")
        fields[name] = fields.get(name, ()) + tuple(f"!{value}" if negated else value for value in values)
    labels: dict[str, Words] = {name[len(_LABEL) :]: fields.pop(name) for name in list(fields) if "." in name}
    return Match(labels=labels, **fields)

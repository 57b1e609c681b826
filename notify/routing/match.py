"""Matches incidents, in the same way for routes, silences, quiet hours and links."""

import re
from collections.abc import Iterable, Sequence
from functools import lru_cache
from typing import get_args

from msgspec import Struct

from correlate.globs import Words, allows, fits, listed
from correlate.incident import SEVERITIES, Fixer, Incident
from correlate.spellings import Kind, is_kind_of, proper_kinds

__all__ = ["CLOSED_SETS", "Match", "Words", "allows", "listed", "parse", "with_own_kinds"]

CLOSED_SETS: dict[str, tuple[str, ...]] = {"severity": SEVERITIES, "fixer": get_args(Fixer)}
NAME_GLOB = r"!?[^\s,;|!=~^$+\\(){}\[\]]+"
NAMESPACE_GLOB = r"!?[a-zA-Z0-9*?-]+"
_LABEL = "label."


class Match(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True):
    """Selects the incidents that fit every given field. One of a field's globs must fit, and none that has a `!`."""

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
        for field, values in CLOSED_SETS.items():
            self.check(field, values, f"The choices are {', '.join(values)}")

    def check(self, field: str, values: Iterable[str], hint: str) -> None:
        """Raises `ValueError` for a glob in the field that fits none of its possible values."""
        for glob in listed(getattr(self, field)):
            if not any(allows(glob.removeprefix("!"), value) for value in values):
                raise ValueError(f"there is no {field} {glob!r}. {hint}")

    def check_names(self) -> None:
        """Refuses a value that no Kubernetes name can fit, such as `vision nlp` or `team-.*`."""
        given = {field: getattr(self, field) for field in self.__struct_fields__ if field != "labels"}
        for field, words in (given | {f"label {name}": words for name, words in self.labels.items()}).items():
            if (words and not listed(words)) or words == "":
                raise ValueError(f"{field} lacks a value in a match. Give one, or leave the key out")
            form = NAMESPACE_GLOB if field == "namespace" else NAME_GLOB
            for glob in listed(words) if field != "cluster" else ():
                if not re.fullmatch(form, glob) or "-." in glob:
                    raise ValueError(f"no {field} can be {glob!r}. Give names or globs with * and ?, between commas")

    def misses(self, incident: Incident) -> str | None:
        """Says why the incident does not match, or returns None if it does."""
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

        def fits_kind(kind: str, word: str) -> bool:
            return fits(kind, word) or is_kind_of(word, subject)

        for field, globs, values in found:
            for value in values if globs else ():
                if not allows(globs, value, fits_kind if field == "kind" else fits):
                    return f"its {field} is {value}" if value else f"it has no {field}"
        return None

    def fits(self, incident: Incident) -> bool:
        return self.misses(incident) is None


@lru_cache(maxsize=1024)
def parse(matchers: tuple[str, ...]) -> Match:
    """Reads matchers such as `namespace=vision,speech`, `kind!=Notebook` and `label.team=ads`. Raises `ValueError`."""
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


def with_own_kinds(matchers: Sequence[str], kinds: Sequence[Kind]) -> tuple[str, ...]:
    """Gives the settings' own kinds their proper names, since a stored silence is matched without the settings."""
    parts = [matcher.partition("=") for matcher in matchers]
    return tuple(
        name + equals + (",".join(proper_kinds(text, kinds)) if name in ("kind", "kind!") else text)
        for name, equals, text in parts
    )

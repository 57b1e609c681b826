"""Reads the history's filters as people give them: in flags, in Slack or in a URL."""

import difflib
import math
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, tzinfo
from typing import Any, get_args

from correlate.incident import SEVERITIES, Fixer
from correlate.spellings import proper_kinds
from firstfault.errors import UsageError
from firstfault.oncall.times import moment
from ingest.kinds import Catalog
from notify.routing.match import allows
from storage.history.coverage import Coverage
from storage.store import IncidentFilter, Store

FILTERS = (
    *("q", "since", "until", "cluster", "namespace", "kind", "name", "node", "image"),
    *("pattern", "cause", "severity", "fixer", "state", "wrong"),
)
_CHOICES: dict[str, Sequence[str]] = {"state": ("open", "resolved"), "severity": SEVERITIES, "fixer": get_args(Fixer)}
_LISTS = [name for name in FILTERS if name not in ("q", "since", "until", "wrong")]
_GLOBS = ("namespace", "name", "node", "image")
_MOST_STARS = 4
_MOST_VALUES = 100

Given = str | Sequence[str] | None
"""A flag's or a parameter's value, or one for each time that it was given."""


def filter_of(flags: Mapping[str, Any], zone: tzinfo = UTC, catalog: Catalog | None = None) -> IncidentFilter:
    """Reads the options of `firstfault incidents`, or a URL's. What is missing or empty does not filter."""
    given: dict[str, Any] = {name: values for name in _LISTS if (values := alternatives(flags.get(name)))}
    for name, choices in _CHOICES.items():
        for value in given.get(name, ()):
            if value.lower() not in choices:
                raise UsageError(f"--{name} {value!r} is not one of {', '.join(choices)}.")
    if len(states := {state.lower() for state in given.pop("state", ())}) == 1:
        given["state"] = states.pop()
    if "kind" in given:
        given["kind"] = proper_kinds(given["kind"], catalog)
    if any(glob.count("*") > _MOST_STARS for name in _GLOBS for glob in given.get(name, ())):
        raise UsageError(f"A glob can have at most {_MOST_STARS} stars.")
    for name in ("since", "until"):
        if text := only_one(flags.get(name), name):
            given[name] = moment(text, f"--{name}", time.time(), zone=zone, end=name == "until")
    if given.get("since", 0) >= given.get("until", math.inf):
        raise UsageError("--since must be earlier than --until.")
    return IncidentFilter(
        **given,
        text=" ".join(_texts(flags.get("q"))) or None,
        wrong=_is_set(flags.get("wrong")),
        after=only_one(flags.get("after"), "after"),
        limit=flags.get("limit") or None,
    )


def unknown_place(store: Store, clusters: tuple[str, ...], namespaces: tuple[str, ...], *, suggest: bool) -> str | None:
    """Returns a sentence on the first cluster or namespace that was never seen, and so would read as healthy."""
    known = store.clusters()
    for cluster in clusters:
        if cluster not in known:
            return f"There is no cluster {cluster[:80]!r}. The known ones are: {', '.join(known) or 'none'}."
    seen = Coverage(store.database).namespaces(clusters) if namespaces else set()
    for glob in namespaces:
        with_incidents = IncidentFilter(cluster=clusters or None, namespace=glob, limit=1)
        if not any(allows(glob, name) for name in seen) and not store.search(with_incidents):
            near = difflib.get_close_matches(glob.lower(), seen, n=1) if suggest else []
            hint = f"Did you mean {near[0]}?" if near else "Check its name, and that it is watched."
            return f"There is no such namespace: nothing was ever seen in {glob[:80]!r}. {hint}"
    return None


def alternatives(given: Given) -> tuple[str, ...]:
    """Returns each value of a filter that was repeated, or written with commas."""
    values = tuple(dict.fromkeys(value for text in _texts(given) for value in _texts(text.split(","))))
    if len(values) > _MOST_VALUES:
        raise UsageError(f"A filter can have at most {_MOST_VALUES} values.")
    return values


def only_one(given: Given, name: str) -> str | None:
    """Returns the value of an option that can have only one, rather than the last of several."""
    first, *others = dict.fromkeys(_texts(given)) or [None]
    if others:
        raise UsageError(f"--{name} is given as both {first!r} and {others[0]!r}. Give it once.")
    return first


def as_one_text(given: Given, name: str) -> str | None:
    """Joins the values of a repeated parameter into one that means the same."""
    if name == "q":
        return " ".join(_texts(given))
    return ",".join(alternatives(given)) if name in _LISTS else only_one(given, name)


def _texts(given: Given) -> list[str]:
    return [text.strip() for text in ([given] if isinstance(given, str) else given or ()) if text.strip()]


def _is_set(given: bool | Given) -> bool:
    if isinstance(given, bool):
        return given
    return (only_one(given, "wrong") or "false").lower() not in ("false", "0", "no", "off")

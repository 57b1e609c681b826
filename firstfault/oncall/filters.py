"""Reads the history's filters as people give them: in flags, in Slack or in a URL."""

import difflib
import math
import re
import time
from collections.abc import Mapping, Sequence
from dataclasses import replace
from datetime import UTC, tzinfo
from typing import Any, get_args

from correlate.causes.reasons import REASONS, Meaning
from correlate.finding import PATTERNS
from correlate.incident import SEVERITIES, Fixer
from correlate.spellings import proper_kinds
from firstfault.errors import UsageError
from firstfault.oncall.access import Access
from firstfault.oncall.times import moment
from firstfault.settings import Settings
from firstfault.settings.routing import known_causes
from ingest.kinds import Catalog
from notify import times
from notify.routing.match import allows, listed
from storage.history.coverage import Coverage
from storage.history.filter import Values
from storage.history.grouping import GROUPINGS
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


class UnknownDiagnosis(UsageError):
    """Says that a cause or a pattern does not exist, and which do."""

    def __init__(self, field: str, value: str, choices: Sequence[str]) -> None:
        causes, patterns = REASONS.get(value.lower(), Meaning())
        near = (causes if field == "cause" else patterns) or difflib.get_close_matches(value.lower(), choices)
        self.field, self.choices = field, sorted(set(choices))
        self.problem = f"There is no {field} {value[:80]!r}."
        if near:
            self.problem += f" Did you mean {' or '.join(near)}?"
        elif causes or patterns:
            self.problem += " Search for it as a word."
        super().__init__(f"{self.problem} The {field}s are: {', '.join(self.choices)}.")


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
    wanted = IncidentFilter(
        **given,
        victims=True,
        text=" ".join(_texts(flags.get("q"))) or None,
        wrong=is_set(flags.get("wrong")),
        after=only_one(flags.get("after"), "after"),
        limit=flags.get("limit") or None,
    )
    for field, value in groups_in(flags.get("group")):
        wanted = _within_group(wanted, field, value, zone)
    return wanted


def groups_in(text: str | None) -> list[tuple[str, str]]:
    """Reads a URL's `group`, such as `day:2026-12-21,namespace:vision`."""
    fields = "|".join(GROUPINGS)
    found = [part.partition(":") for part in re.split(f",(?=(?:{fields}):)", text)] if text else []
    if len(found) > len(GROUPINGS) or any(field not in GROUPINGS or not colon for field, colon, _ in found):
        raise UsageError(f"group is not like cause:oom-killed. Its fields are {', '.join(GROUPINGS)}.")
    return [(field, value) for field, _, value in found]


def _within_group(wanted: IncidentFilter, field: str, value: str, zone: tzinfo) -> IncidentFilter:
    if field != "day":
        return replace(wanted, groups=(*wanted.groups, (field, value)))
    start, end = (moment(value, "The day", zone=zone, end=end) for end in (False, True))
    return replace(wanted, since=max(start, wanted.since or start), until=min(end, wanted.until or end))


def unknown_diagnoses(store: Store, settings: Settings, wanted: IncidentFilter) -> list[UnknownDiagnosis]:
    """Finds the causes and patterns that can match nothing. History may hold the cause of a removed signature."""
    return [
        UnknownDiagnosis(field, value, choices)
        for field, choices in (("cause", known_causes(settings.signatures)), ("pattern", PATTERNS))
        for value in listed(getattr(wanted, field) or ())
        if value.lower() not in choices and not store.count(IncidentFilter(groups=((field, value.lower()),), limit=1))
    ]


def strict_filter_of(flags: Mapping[str, Any], zone: tzinfo, catalog: Catalog) -> IncidentFilter:
    """Reads the filters of an action. An empty value, as from an unset variable, would widen it and is an error."""
    for name in FILTERS:
        if flags.get(name) and not alternatives(flags[name]):
            raise UsageError(f"--{name} is empty. Give it a value, or leave it out.")
    return filter_of(flags, zone, catalog)


def with_split_values_joined(flags: Mapping[str, Any], zone: tzinfo) -> dict[str, Any]:
    """Gives a flag back the words of its value that were typed without quotes, and so were taken for search words.

    That mends `--since yesterday 14:00` and `-n vision, nlp`. Where it is not clear whose a word is, it is an error.
    """
    flags, words = dict(flags), list(flags.get("q") or ())
    for name in _LISTS:
        while flags.get(name) and flags[name][-1].endswith(",") and words:
            flags[name] = [*flags[name], words.pop(0)]
    bounds = [name for name in ("since", "until") if flags.get(name)]
    for count in range(len(words), 0, -1):
        joined = {name: " ".join([flags[name][-1], *words[:count]]) for name in bounds}
        takers = [name for name, text in joined.items() if _is_time(text, zone)]
        if len(takers) > 1:
            raise UsageError(f"{words[0]!r} may belong to --since or to --until. Put quotes around each whole time.")
        if takers:
            flags[takers[0]], words = [*flags[takers[0]][:-1], joined[takers[0]]], words[count:]
            break
    for word in words:
        if bounds and times.clock(word):
            raise UsageError(f"{word!r} would be searched for as a word. Put quotes around the whole time.")
        for name in (name for name, choices in _CHOICES.items() if flags.get(name) and word.lower() in choices):
            raise UsageError(f"{word!r} would be searched for as a word. Join the values of --{name} with a comma.")
    return flags | {"q": words}


def unknown_place(store: Store, access: Access, clusters: Values, namespaces: Values) -> str | None:
    """Returns a sentence on the first cluster or namespace that was never seen, and so would read as healthy.

    A namespace that the reader may not see gets the same sentence, so that it does not show which ones exist.
    """
    known, clusters = store.clusters(), listed(clusters or ())
    for cluster in clusters:
        if cluster not in known:
            return f"There is no cluster {cluster[:80]!r}. The known ones are: {', '.join(known) or 'none'}."
    seen = Coverage(store.database).namespaces(clusters) if namespaces else set()
    theirs = IncidentFilter(cluster=clusters or None, within=access.namespaces, recipients=access.recipients, limit=1)
    for glob in listed(namespaces or ()):
        is_seen = any(allows(glob, name) and access.sees_namespace(name) for name in seen)
        if not is_seen and not store.search(replace(theirs, namespace=glob)):
            near = filter(access.sees_namespace, difflib.get_close_matches(glob.lower(), seen))
            hint = next((f"Did you mean {name}?" for name in near), "Check its name, and that it is watched.")
            where = access.bounds and f" for incidents{access.bounds}"
            return f"There is no such namespace{where}: nothing was ever seen in {glob[:80]!r}. {hint}"
    return None


def about_words(wanted: IncidentFilter) -> str:
    """Returns what an empty answer adds about the search words, since a flag's second value may be among them."""
    return f" with the words {wanted.text[:80]!r}" if wanted.text else ""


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


def _is_time(text: str, zone: tzinfo) -> bool:
    try:
        times.moment(text, time.time(), zone)
    except ValueError:
        return False
    return True


def _texts(given: Given) -> list[str]:
    return [text.strip() for text in ([given] if isinstance(given, str) else given or ()) if text.strip()]


def is_set(given: bool | Given) -> bool:
    if isinstance(given, bool):
        return given
    return (only_one(given, "wrong") or "false").lower() not in ("false", "0", "no", "off")

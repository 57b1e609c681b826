"""Reads the history's filters as people give them: in flags, in Slack or in a URL."""

import math
import re
import time
from collections.abc import Mapping, Sequence
from datetime import UTC, tzinfo
from typing import Any, get_args

from correlate.incident import SEVERITIES, Fixer
from firstfault.errors import UsageError
from firstfault.times import moment
from storage.store import IncidentFilter

FILTERS = (
    *("q", "since", "until", "cluster", "namespace", "kind", "name", "node", "image"),
    *("pattern", "cause", "severity", "fixer", "state", "wrong"),
)
_CHOICES: dict[str, Sequence[str]] = {"state": ("open", "resolved"), "severity": SEVERITIES, "fixer": get_args(Fixer)}
_MOST_STARS = 4


def filter_of(flags: Mapping[str, Any], zone: tzinfo = UTC) -> IncidentFilter:
    """From the options of `firstfault incidents`, or from a URL's. What is missing or empty does not filter."""
    given = {name: flags[name] for name in (*FILTERS, "after", "limit") if flags.get(name)}
    if not isinstance(given.get("namespace", ""), str):
        given["namespace"] = only_one(given["namespace"])
    given = {name: value.strip() if isinstance(value, str) else value for name, value in given.items()}
    if words := given.pop("q", None):
        given["text"] = words if isinstance(words, str) else " ".join(words)
    for name in {"since", "until"} & given.keys():
        given[name] = moment(given[name], f"--{name}", time.time(), zone=zone, end=name == "until")
    if given.get("since", 0) >= given.get("until", math.inf):
        raise UsageError("--since must be earlier than --until.")
    for name, choices in _CHOICES.items():
        if given.get(name, choices[0]) not in choices:
            raise UsageError(f"--{name} {given[name]!r} is not one of {', '.join(choices)}.")
    if any(given.get(name, "").count("*") > _MOST_STARS for name in ("namespace", "name", "node", "image")):
        raise UsageError(f"A glob can have at most {_MOST_STARS} stars.")
    if not re.fullmatch(r"[0-9]{1,10}", str(given.get("limit", 0))):
        raise UsageError(f"--limit {given['limit']!r} is not a number.")
    given["limit"] = int(given.get("limit", 0)) or None
    given["wrong"] = str(given.get("wrong", False)).lower() not in ("false", "0", "no", "off")
    return IncidentFilter(**{name: value for name, value in given.items() if value != ""})


def only_one(namespaces: Sequence[str] | None) -> str | None:
    """Other commands take several `-n`, and the parser would keep the last without a word."""
    if namespaces and len(set(namespaces)) > 1:
        raise UsageError("Give -n once here. A glob such as 'team-*' covers several namespaces.")
    return namespaces[0] if namespaces else None

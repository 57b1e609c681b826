"""Warns of settings that are valid, and yet can hardly be what their writer meant."""

import re
from collections.abc import Iterator

from msgspec.structs import replace

from correlate.globs import allows
from correlate.spellings import spells
from firstfault.settings import Checked, Settings
from firstfault.settings.form import nearest
from firstfault.settings.forms import DESTINATION, KIND, NAMESPACE, ZONE
from firstfault.settings.problems import Place, Problem
from firstfault.settings.values import Reader
from notify.routing.match import Match
from notify.routing.reach import matching_routes
from notify.routing.settings import QuietHours, Route
from notify.times.zones import zone_meant


def doubts(checked: Checked) -> list[Problem]:
    """Returns the warnings. Sections that have errors are left out."""
    found = (*_routes(checked.read, checked.settings), *_values(checked.read, checked.settings))
    return [Problem(place, f"{place.key} {text}", is_error=False) for place, text in found]


def _routes(read: Reader, settings: Settings) -> Iterator[tuple[Place, str]]:
    ending: list[tuple[Route, Place]] = []
    for route, place in read.sections:
        if not isinstance(route, Route):
            continue
        takers = matching_routes(route.match, [earlier for earlier, _ in ending])
        if why := _unwatched(route.match, settings):
            yield place, f"can never match: {why}."
        elif not takers:
            yield place, "can never match: its match rules out what it asks for."
        elif all(takers):
            lines = " and ".join(f"line {ending[first][1].line}" for first in sorted(set(map(min, takers))))
            remedy = "Move it up, or add `continue: true` there"
            yield place, f"can never match: its incidents are all taken at {lines}. {remedy}."
        escalates = route.escalation and route.escalation.levels(buttons=False)
        if escalates and not allows(route.match.severity or "*", "critical"):
            yield place, "never escalates, since only critical incidents do."
        # A route that takes everything is an error already.
        if not route.goes_on and route.match != Match():
            ending.append((route, place))


def _unwatched(match: Match, settings: Settings) -> str | None:
    if settings.kafka.brokers or settings.redis.url:
        return None  # A fleet also routes the incidents of clusters that have other settings.
    if settings.cluster and match.cluster and not allows(match.cluster, settings.cluster):
        return "its cluster is not the one that `cluster` names"
    # A node's incident has no namespace.
    if (
        settings.namespaces
        and match.namespace
        and not any(allows(match.namespace, n) for n in (*settings.namespaces, ""))
    ):
        return "its namespace is not among `namespaces`, so it is not watched"
    return None


def _values(read: Reader, settings: Settings) -> Iterator[tuple[Place, str]]:
    kinds = list(settings.catalog)
    for word, place in read.texts[KIND]:
        is_known = set(word) & set("*?") or any(spells(word.removeprefix("!"), kind) for kind in kinds)
        if not is_known and (meant := nearest(word, (kind.kind for kind in kinds), 0.8)):
            yield place, f"names no known kind. Did you mean {meant}?"
    for word, place in read.texts[ZONE]:
        if word in ("EST", "MST"):
            yield place, f"has no daylight saving. Did you mean {zone_meant(word)}?"
        elif re.match("Etc/GMT[+-][1-9]", word):
            yield place, "has its sign reversed, as all Etc/GMT zones do. Give a city's zone, such as Europe/Berlin."
    for word, place in read.texts[NAMESPACE]:
        if word in NAMESPACE.never_alone:
            yield place, "is taken as the name of one namespace. For all of them, leave the key out."
        elif place.key.startswith("logs") and settings.namespaces and word not in settings.namespaces:
            yield place, "is not among `namespaces`, so no log is read there."
    for hours, place in read.sections:
        if isinstance(hours, QuietHours) and replace(hours, timezone=None) == QuietHours():
            yield place, "never ends. Give it from and to, or days."
    if not settings.slack.channel:
        others = {"default", *(sink.name for sink in settings.sinks)}
        in_slack = [place for word, place in read.texts[DESTINATION] if word not in others]
        if in_slack and not any(problem.is_error for problem in read.problems):
            yield in_slack[0], "is in Slack, which needs a default channel too. Set slack.channel or --slack-channel."

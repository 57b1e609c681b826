"""Works out from the routes alone where in Slack the incidents that a silence matches can go."""

from collections.abc import Collection, Iterable, Iterator, Sequence
from itertools import product

from msgspec.structs import replace

from correlate.spellings import proper_kinds
from notify.routing.match import CLOSED_SETS, Match, Words, allows, listed
from notify.routing.settings import Policy, Route
from notify.routing.targets import Target, Targets, in_slack

WEBHOOK = "webhook"
"""The address of Slack's incoming webhook, whose channel has no name that we know."""
_OTHER = "\0"
"""Stands for any value that no glob spells out."""


def addresses_of(targets: Iterable[Target | None]) -> set[str]:
    """Returns the addresses of those targets that are in Slack."""
    return {in_slack(target.address) or WEBHOOK for target in targets if target and target.is_slack}


class Reach:
    def __init__(self, policy: Policy, targets: Targets) -> None:
        self._policy = policy
        self._targets = targets

    def addresses(self, match: Match, limit: Collection[str] | None = None, *, cluster: str | None = None) -> set[str]:
        """Returns the addresses, named in the settings, that can get an incident that fits.

        With `limit`, only the incidents that also go to one of those addresses count.
        """
        if cluster is not None:
            if match.cluster and not allows(match.cluster, cluster):
                return set()
            match = replace(match, cluster=(cluster,))
        found: set[str] = set()
        for words in self._destinations(match):
            # What has no known owner goes to the default target.
            reached = addresses_of(self._targets.named("default" if word == "owner" else word) for word in words)
            if limit is None or not reached.isdisjoint(limit):
                found |= reached
        return found

    def may_include(self, match: Match, addresses: Collection[str]) -> bool:
        """Returns whether an incident that fits can go to one of the addresses, by an annotation or as owner too."""
        words = frozenset[str]().union(*self._destinations(match))
        channels = (address for address in addresses if address.startswith("#"))
        by_annotation = any(map(self._policy.annotations.allows_channel, channels))
        return "owner" in words or ("default" in words and by_annotation) or bool(self.addresses(match, addresses))

    def _destinations(self, match: Match) -> set[frozenset[str]]:
        """Returns each set of `to` words that an incident that fits can end up with."""
        takers = matching_routes(match, self._policy.routes)
        return {frozenset(self._words(sorted(numbers))) for numbers in takers}

    def _words(self, numbers: Sequence[int]) -> Iterator[str]:
        for route in (self._policy.routes[number] for number in numbers):
            yield from listed(route.to)
            if not route.goes_on:
                return
        yield "default"


def matching_routes(match: Match, routes: Sequence[Route]) -> set[frozenset[int]]:
    """Returns each set of routes, by number, that an incident that fits can match together."""
    fields = [_globs_by_field(match), *(_globs_by_field(route.match) for route in routes)]
    # Fields are independent, so the routes that take an incident are those that take each of its values.
    takers = {frozenset(range(len(routes)))}
    for field in set[str]().union(*fields):
        own, *others = (globs.get(field, ()) for globs in fields)
        values = [value for value in _examples(field, own, others) if not own or allows(own, value)]
        of_field = {frozenset(n for n, globs in enumerate(others) if not globs or allows(globs, v)) for v in values}
        takers = {so_far & more for so_far, more in product(takers, of_field)}
    return takers


def _globs_by_field(match: Match) -> dict[str, Words]:
    fields = {name: getattr(match, name) for name in Match.__struct_fields__ if name != "labels"}
    fields |= {f"label.{name}": globs for name, globs in match.labels.items()}
    fields["kind"] = proper_kinds(match.kind)
    return {name: globs for name, globs in fields.items() if globs}


def _examples(field: str, own: Words, others: Sequence[Words]) -> Collection[str]:
    """Returns a value for each glob, one for each that `own` may overlap with, and one that is none of those."""

    def spelled(globs: Words) -> list[str]:
        return [glob.removeprefix("!").replace("*", _OTHER).replace("?", _OTHER) for glob in listed(globs)]

    ours, theirs = spelled(own), [value for globs in others for value in spelled(globs)]
    overlaps = [joined for our, their in product(ours, theirs) for joined in (our + their, their + our)]
    return CLOSED_SETS.get(field) or {"", _OTHER, *ours, *theirs, *overlaps}

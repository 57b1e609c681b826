"""Finds the routing settings that are well-formed and yet could never do anything."""

import re
from collections.abc import Iterable, Sequence

from correlate.rules import LogSignature
from firstfault.errors import UsageError
from notify.routing.match import Match
from notify.routing.settings import Policy
from notify.routing.targets import in_slack

_RESERVED = ("default", "owner", "slack", "slack-webhook", "terminal")


def check_routing(policy: Policy, sinks: Sequence[str], signatures: Sequence[LogSignature], path: str) -> None:
    try:
        _check_names(policy.destinations, sinks)
        matches = [rule.match for rule in policy.routes + policy.quiet_hours + policy.links]
        check_causes(matches, signatures)
        for match in matches:
            match.check_names()
        for number, route in enumerate(policy.routes[:-1], 1):
            if route.match == Match() and not route.goes_on:
                raise ValueError(f"route {number} takes everything, so none after it is reached. Move it to the end")
    except ValueError as error:
        raise UsageError(f"{path}: {error}.") from None


def check_causes(matches: Iterable[Match], signatures: Sequence[LogSignature]) -> None:
    for match in (given for given in matches if given.cause):
        match.check("cause", known_causes(signatures), "docs/reference.md lists them")


def known_causes(signatures: Sequence[LogSignature]) -> list[str]:
    from correlate.causes import CAUSES
    from correlate.own.incidents import OWN_CAUSES

    return [*CAUSES, *OWN_CAUSES, *(signature.cause for signature in signatures)]


def _check_names(destinations: Sequence[str], sinks: Sequence[str]) -> None:
    for name in sinks:
        if name in _RESERVED or sinks.count(name) > 1 or not re.fullmatch(r"[a-z][a-z0-9_-]{0,39}", name):
            raise ValueError(f"a sink cannot be called {name!r}. Give each its own name, such as pager")
    for word in destinations:
        if word not in ("default", "owner", *sinks) and not in_slack(word):
            choices = ", ".join(["default", "owner", *sinks])
            raise ValueError(f'nothing can be sent to {word!r}. Give {choices}, "#channel", an ID or an e-mail address')
    for name in sinks:
        if name not in destinations:
            raise ValueError(f"no route or escalation step sends to the sink {name}. Add one with `to: {name}`")

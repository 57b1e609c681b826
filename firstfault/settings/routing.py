"""Finds the errors in routing that only show when settings are compared with each other."""

from collections.abc import Iterable, Iterator, Sequence

from correlate.globs import fits
from correlate.rules import LogSignature
from firstfault.settings.form import nearest
from firstfault.settings.forms import CAUSE, DESTINATION, NEW_CAUSE, SINK_NAME
from firstfault.settings.problems import Problem
from firstfault.settings.values import Reader
from notify.routing.match import Match
from notify.routing.settings import Route
from notify.routing.targets import in_slack

_SERVICES = ("pager", "opsgenie", "victorops", "teams", "msteams", "discord", "mattermost", "telegram", "email", "sms")


def routing_errors(read: Reader, sink_types: Iterable[str]) -> Iterator[Problem]:
    yield from _sinks(read, sink_types)
    if read.texts[CAUSE]:
        causes = [*known_causes(()), *(cause for cause, _ in read.texts[NEW_CAUSE])]
        for glob, place in read.texts[CAUSE]:
            if not any(fits(cause, glob.removeprefix("!")) for cause in causes):
                meant = nearest(glob, causes, 0.6)
                advice = f"Did you mean {meant}?" if meant else "docs/reference.md lists them."
                yield Problem(place, f"{place.key} takes causes such as oom-killed. {advice}")
    routes = [(section, place) for section, place in read.sections if isinstance(section, Route)]
    for route, place in routes[:-1]:
        if route.match == Match() and not route.goes_on:
            remedy = "Move it to the end, or give it `continue: true`"
            yield Problem(place, f"{place.key} takes everything, so none after it is reached. {remedy}.")


def _sinks(read: Reader, types: Iterable[str]) -> Iterator[Problem]:
    sinks = [name for name, _ in read.texts[SINK_NAME]]
    used = {word for word, _ in read.texts[DESTINATION]}
    names = ["default", "owner", *sinks]
    for word, place in read.texts[DESTINATION]:
        # Any other bare word is a channel, but a slip must not turn a page into a post.
        if word in names or in_slack(word):
            continue
        if (meant := nearest(word, [*names, *types], 0.8)) or word in _SERVICES:
            advice = f"Did you mean {meant}?" if meant in names else "Add one under sinks, and give its name."
            yield Problem(place, f'{place.key} names no sink. {advice} For a channel of that name, write "#name".')
            used.add(meant or word)
    for number, (name, place) in enumerate(read.texts[SINK_NAME]):
        if name in sinks[:number]:
            yield Problem(place, f"{place.key} is that of an earlier sink. Give each its own name.")
        elif name not in used:
            sink = place.key.removesuffix(".name")
            yield Problem(place, f"no route or escalation step sends to {sink}. Put its name in the `to` of one.")


def check_causes(matches: Iterable[Match], signatures: Sequence[LogSignature]) -> None:
    for match in (given for given in matches if given.cause):
        match.check("cause", known_causes(signatures), "docs/reference.md lists them")


def known_causes(signatures: Sequence[LogSignature]) -> list[str]:
    from correlate.causes import CAUSES
    from correlate.own.incidents import OWN_CAUSES

    return [*CAUSES, *OWN_CAUSES, *(signature.cause for signature in signatures)]

"""Works out when a paste was made, from the dates and ages in it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any, NamedTuple

from ingest.decode.fields import get, is_moment
from ingest.paste.model import PasteContents
from ingest.paste.times import Ago, parse_date
from ingest.signals import Ref

_PAST = {"creationTimestamp", "startTime", "startedAt", "finishedAt", "completionTime", "renewTime", "eventTime"}
_PAST |= {"lastTransitionTime", "lastHeartbeatTime", "lastUpdateTime", "lastTimestamp", "lastScheduleTime"}
_PAST |= {"lastProbeTime", "lastScheduledTime", "lastSuccessfulTime", "terminationTime"}
_ASSUMED_DELAY = 60
_SAVED_WITHIN = 3600


class Moment(NamedTuple):
    at: float
    is_assumed: bool = False
    """It is only the newest date, and the paste may have been made much later."""


def infer(found: PasteContents, saved: float) -> Moment | None:
    """Returns the paste's time, if it holds a date. The file's date, `saved`, counts only if it was saved at once."""
    bodies = [pasted.body for group in (found.objects, found.events) for pasted in group]
    newest = newest_date(bodies)
    if newest is None:
        return None
    # kubectl rounds ages down, so each of these is a time that the paste cannot be older than.
    lower_bound = max(filter(is_moment, _lower_bounds(found)), default=None)
    if lower_bound is not None and lower_bound >= newest:
        return Moment(lower_bound)
    return Moment(saved) if newest <= saved <= newest + _SAVED_WITHIN else Moment(newest + _ASSUMED_DELAY, True)


def newest_date(parts: list[Any]) -> float | None:
    """Returns the latest of the dates in the parts of objects that cannot lie in the future."""
    return next(filter(None, map(parse_date, sorted(_dates(parts), reverse=True))), None)


def _lower_bounds(found: PasteContents) -> Iterator[float]:
    """Yields each object's creation date plus its age, or plus the age of an Event that followed its creation."""
    created_at: dict[Ref, float] = {}
    ages: dict[Ref, int] = defaultdict(int)
    for pasted in found.objects:
        ref, created = pasted.target.ref, get(pasted.body, "metadata.creationTimestamp")
        if isinstance(created, Ago):
            ages[ref] = max(ages[ref], created.seconds)
        elif date := _date(created):
            created_at[ref] = date
    # A described pod's date is when it was scheduled, which may be long after it was created.
    waited = {event.target.ref for event in found.events if event.body["reason"] == "FailedScheduling"}
    for ref in waited:
        ages.pop(ref, None)
    for event in found.events:
        ref, first = event.target.ref, event.body["firstTimestamp"]
        placed = event.body["reason"] == "Scheduled" or event.body["source"]["component"] == "kubelet"
        if isinstance(first, Ago) and (placed or ref.kind != "Pod"):
            ages[ref] = max(ages[ref], first.seconds)
    yield from (created_at[ref] + age for ref, age in ages.items() if ref in created_at)


def _dates(value: Any) -> Iterator[str]:
    for key, item in value.items() if isinstance(value, dict) else enumerate(value):
        if type(item) is dict or type(item) is list:
            if key != "managedFields":  # It can be half of an object, and only names the fields.
                yield from _dates(item)
        elif key in _PAST and isinstance(item, str | datetime):
            yield item if isinstance(item, str) else item.isoformat()


def _date(value: Any) -> float | None:
    return parse_date(str(value)) if isinstance(value, str | datetime) else None

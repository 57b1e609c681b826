"""Works out when a paste was made, from the dates and ages in it."""

from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from typing import Any

from ingest.decode.fields import get
from ingest.files.times import is_moment
from ingest.paste.assemble.assembly import ref_of
from ingest.paste.model import PasteContents
from ingest.paste.times import Ago, parse_date
from ingest.signals import Ref

_PAST = {"creationTimestamp", "startTime", "startedAt", "finishedAt", "completionTime", "renewTime", "eventTime"}
_PAST |= {"lastTransitionTime", "lastHeartbeatTime", "lastUpdateTime", "lastTimestamp", "lastScheduleTime"}
_A_LITTLE = 60
_FRESH = 3600


def infer(found: PasteContents, saved: float) -> float | None:
    """None if it holds no date. `saved` is the file's date, which is the paste's only if it was saved at once."""
    bodies = [each.body for group in (found.objects, found.events) for each in group]
    newest = max((each for body in bodies for each in _dates(body)), default=None)
    if newest is None:
        return None
    # kubectl rounds ages down, so each of these is a time that the paste cannot be older than.
    reckoned = max(filter(is_moment, _reckonings(found)), default=None)
    if reckoned is not None and reckoned >= newest:
        return reckoned
    return saved if newest <= saved <= newest + _FRESH else newest + _A_LITTLE


def _reckonings(found: PasteContents) -> Iterator[float]:
    """An object's date of birth plus its age, or plus the age of an Event that came after its birth."""
    born: dict[Ref, float] = {}
    ages: dict[Ref, int] = defaultdict(int)
    for each in found.objects:
        ref, created = ref_of(each.target), get(each.body, "metadata.creationTimestamp")
        if isinstance(created, Ago):
            ages[ref] = max(ages[ref], created.seconds)
        elif date := _date(created):
            born[ref] = date
    # A described pod's date is when it was scheduled, which may be long after it was created.
    waited = {ref_of(each.target) for each in found.events if each.body["reason"] == "FailedScheduling"}
    for ref in waited:
        ages.pop(ref, None)
    for report in found.events:
        ref, first = ref_of(report.target), report.body["firstTimestamp"]
        placed = report.body["reason"] == "Scheduled" or report.body["source"]["component"] == "kubelet"
        if isinstance(first, Ago) and (placed or ref.kind != "Pod"):
            ages[ref] = max(ages[ref], first.seconds)
    yield from (born[ref] + age for ref, age in ages.items() if ref in born)


def _dates(value: Any) -> Iterator[float]:
    for key, each in value.items() if isinstance(value, dict) else enumerate(value):
        if isinstance(each, dict | list):
            yield from _dates(each)
        elif key in _PAST and (date := _date(each)):
            yield date


def _date(value: Any) -> float | None:
    return parse_date(str(value)) if isinstance(value, str | datetime) else None

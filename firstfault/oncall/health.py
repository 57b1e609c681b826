"""Reads workloads' present health from a running correlator, as far as someone may see it."""

import time
from collections.abc import Callable, Iterable
from contextlib import AbstractContextManager
from typing import Protocol, TypeVar

from msgspec.structs import replace

from correlate.correlator import Correlator
from correlate.health.model import Reason
from correlate.incident import Incident, Ref
from correlate.status import names
from correlate.status.families import families
from correlate.status.model import WorkloadHealth
from correlate.status.report import HealthReport
from firstfault.commands.status.run import detail_of
from firstfault.commands.status.views import Detail
from firstfault.oncall.access import Access

Result = TypeVar("Result")
Item = TypeVar("Item")
_TURN = 0.01
"""Seconds."""


class Read(Protocol):
    def __call__(self, reader: Callable[[HealthReport], Result], /) -> Result | None:
        """Returns what `reader` makes of the report, which it must not keep, or None if there is none just now."""


class HealthSource(Protocol):
    """Lends each cluster's health report. Call it from a thread other than the correlator's."""

    def clusters(self, max_age: float = ...) -> list[str]:
        """Returns the clusters, and brings copies of their state up to date if those are older than these seconds."""

    def lend(self, cluster: str) -> AbstractContextManager[Read]:
        """Gives a function that reads the report. A correlator waits during each call, and moves on between them."""


def reading(correlator: Correlator | None) -> Read:
    """Returns the function that reads a correlator which nothing feeds."""
    report = correlator.survey() if correlator and correlator.has_started else None
    return lambda reader: None if report is None else reader(report)


def read_each(read: Read, items: Iterable[Item], reader: Callable[[HealthReport, Item], object]) -> bool:
    """Calls `reader` for each item, in turns so short that the correlator keeps up. Returns whether all were read."""
    rest = iter(items)

    def turn(report: HealthReport) -> bool:
        deadline = time.monotonic() + _TURN
        for item in rest:
            reader(report, item)
            if time.monotonic() > deadline:
                return False
        return True

    while (is_done := read(turn)) is False:
        pass
    return is_done is True


def details(report: HealthReport, name: str, access: Access, *, logs: bool) -> list[Detail]:
    """Returns the status of each workload that has this name or a part with it."""
    found = [ref for ref in names.matches(report, name) if _may_see(report, ref, access)]
    whole = [detail_of(report, ref) for ref in found[: names.MOST_NEAR]]
    return whole if logs else list(map(detail_without_logs, whole))


def near(report: HealthReport, name: str, access: Access) -> list[Ref]:
    return [ref for ref in names.near(report, name) if _may_see(report, ref, access)]


def owned(report: HealthReport, is_theirs: Callable[[Incident], bool], access: Access) -> list[WorkloadHealth]:
    """Returns someone's present ML workloads, the worst of each family first."""

    def is_wanted(ref: Ref) -> bool:
        return is_theirs(report.sample_incident(ref)) and _may_see(report, ref, access)

    return [one for family in families(report, only=is_wanted) for one in family.workloads if not one.is_past]


def _may_see(report: HealthReport, ref: Ref, access: Access) -> bool:
    return access.would_see(report.sample_incident(report.chain(ref)[-1]))


def detail_without_logs(detail: Detail) -> Detail:
    reasons, named_reasons = _bare(detail.reasons), _bare(detail.named_reasons)
    return replace(detail, standing=without_logs(detail.standing), reasons=reasons, named_reasons=named_reasons)


def without_logs(one: WorkloadHealth) -> WorkloadHealth:
    incident, part_of = (fault and fault.without_logs() for fault in (one.incident, one.part_of))
    return replace(one, reasons=_bare(one.reasons), incident=incident, part_of=part_of)


def _bare(reasons: tuple[Reason, ...]) -> tuple[Reason, ...]:
    return tuple(reason.without_logs() for reason in reasons)

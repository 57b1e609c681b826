"""Lists a workload's running attempts, and what was edited from one attempt to the next."""

from collections.abc import Hashable, Iterable
from itertools import islice

from msgspec import Struct

from correlate.attempt import Attempt
from correlate.describe.changes import differences
from correlate.detect import recorder
from correlate.health.pods import is_live
from correlate.status.report import HealthReport
from correlate.text import listing
from ingest.kinds import Catalog
from ingest.signals import Ref

_MOST_RUNNING = 1_000
_TOGETHER = 5
"""Seconds."""


class Edit(Struct, frozen=True):
    at: float
    """When the first pod that had it was created."""
    pod: str
    text: str


def running(report: HealthReport, top: Ref) -> list[Attempt]:
    """Describes each unfinished pod as if it were stopped now. One that waits has no `start`."""
    view = report.view
    pods = islice(filter(is_live, view.objects.pods_of(top)), _MOST_RUNNING)
    return [recorder.attempt_of(view, pod, report.chain(pod.ref), view.now, "stopped") for pod in pods]


def edits(attempts: Iterable[Attempt], catalog: Catalog) -> list[Edit]:
    """Compares each pod with the one before it of the same part, step and role. Returns the newest first."""
    found: dict[str, Edit] = {}
    last: dict[Hashable, Attempt] = {}
    for one in sorted((one for one in attempts if one.series and one.template.image and not one.is_side), key=_order):
        role = _part(one, catalog), one.step, one.rank.rstrip("-0123456789"), one.container
        before, last[role] = last.get(role), one
        if before and _follows(one, before) and (changed := listing(differences(before.template, one.template), 4)):
            found[changed] = Edit(_order(one)[0], one.pod, f"It changes {changed}.")
    return sorted(found.values(), key=lambda edit: -edit.at)


def _part(attempt: Attempt, catalog: Catalog) -> Ref | None:
    """Returns the child that outlasts edits, such as a predictor. A ReplicaSet or a scheduled Job is made anew."""
    run = attempt.run
    return run if run and run.kind != "ReplicaSet" and catalog.get(run.group, run.kind).role == "server" else None


def _follows(one: Attempt, before: Attempt) -> bool:
    """Says whether a pod takes the other's place. Unlike pods that begin or run together are meant to differ."""
    created = _order(one)[0]
    return before.end <= created or (before.revision != one.revision and _order(before)[0] + _TOGETHER < created)


def _order(attempt: Attempt) -> tuple[float, float, str]:
    return attempt.created or attempt.start or attempt.end, attempt.end, attempt.pod

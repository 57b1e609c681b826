"""Chooses what `status` shows, in text and in JSON alike."""

from collections import Counter
from collections.abc import Callable

from msgspec import Struct

from correlate.health.model import Reason, State
from correlate.incident import Incident
from correlate.status.model import Branch, Family, Health, WorkloadHealth
from correlate.status.pod_defaults import Applied
from ingest.signals import LostSight, Ref

PHRASES: dict[State, str] = {
    "erroring": "shows an error that may pass",
    "unexplained": "not healthy, for no known reason",
    "queued": "queued",
    "suspended": "suspended",
    "gated": "held by a scheduling gate",
    "volume": "waiting for a volume",
    "scale-up": "waiting for a scale-up",
    "node": "waiting for a node",
    "controller": "waiting for its controller",
    "pulling": "pulling an image",
    "init": "running init containers",
    "starting": "starting, not ready yet",
    "parallelism": "at its limit of parallel Trials",
    "finishing": "finishing",
    "terminating": "terminating",
    "recovering": "recovering",
    "stopped": "stopped",
    "scaled-to-zero": "scaled to zero",
    "idle": "idle",
    "finished": "finished",
    "failed": "failed",
    "unseen": "pods not seen",
}


class Overview(Struct, frozen=True, kw_only=True):
    cluster: str
    now: float
    families: list[Family]
    everything: bool
    others: list[Incident]
    """Faults outside the families."""
    unreadable: list[LostSight]
    """Kinds outside the families."""

    @property
    def faults(self) -> list[Incident]:
        """Returns the incidents that it tells of, apart from those of runs that are long over."""
        current = (one for family in self.families for one in family.workloads if not one.is_past)
        return [*self.others, *(fault for one in current for fault in (one.incident, one.part_of) if fault)]

    def listed(self, family: Family) -> list[WorkloadHealth]:
        return [workload for workload in family.workloads if self.everything or not workload.is_past]

    def left_out(self, family: Family) -> Counter[Health]:
        return Counter(workload.health for workload in family.workloads if workload.is_past and not self.everything)


class Detail(Struct, frozen=True, kw_only=True):
    cluster: str
    now: float
    standing: WorkloadHealth
    reasons: tuple[Reason, ...]
    named: Ref
    """What was asked about: the workload, or a part of it."""
    named_reasons: tuple[Reason, ...]
    tree: Branch
    pod_defaults: list[Applied]
    unreadable: list[LostSight]


def told(reason: Reason, formatted: Callable[[float], str]) -> str:
    """Returns the reason's text, with the time of a schedule's next run."""
    return f"{reason.text} The next is due at {formatted(reason.next_run)}." if reason.next_run else reason.text


def gist(standing: WorkloadHealth) -> tuple[str, float | None]:
    """Returns the reason in a few words, and since when it has held."""
    own, larger = standing.incident, standing.part_of
    if standing.health == "unknown":
        return standing.reasons[0].text, None
    part_of = f"part of a larger fault: {larger.subject} {larger.title}" if larger else ""
    if own and not (standing.health == "waiting" and standing.reasons):
        return "; ".join(filter(None, (own.title, part_of and f"also {part_of}"))), own.onset
    if larger:
        return part_of, larger.onset
    if not standing.reasons:
        return "", None
    lead = standing.reasons[0]
    who = f"{lead.count:,} {'pod' if lead.about.kind == 'Pod' else lead.about.kind}"
    is_part = lead.about != standing.ref and (lead.count > 1 or (lead.about.kind == "Pod" and standing.usage.pods > 1))
    return (f"{who}{'s' * (lead.count > 1)}: " if is_part else "") + PHRASES[lead.state], lead.since

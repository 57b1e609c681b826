"""Of all that went wrong with a run's pods, what brought it down."""

from collections import Counter

from correlate.finding import Finding, strength
from correlate.scene import Scene
from ingest.signals import Ref

_TOGETHER = 10
"""Pods that die this close together may have been reported in any order."""
_ONE_ATTEMPT = 60
"""The pods of one attempt are created within this time."""
_SURVIVED = 3600


def created(finding: Finding) -> float:
    return (finding.pod.created if finding.pod else None) or 0.0


def culprit(scene: Scene, remains: list[Finding], ended: float) -> Finding | None:
    """Among one job's pods the first to die took the rest with it. Among several jobs, the commonest cause speaks."""
    faults = [
        each
        for each in remains
        if created(each) <= ended and (each.ended or each.pattern in ("crash-loop", "node") or each.due <= ended)
    ]
    jobs: dict[Ref | None, list[Finding]] = {}
    for each in faults:
        jobs.setdefault(each.pod.owner if each.pod else None, []).append(each)
    firsts = [_first(last) for owner, found in jobs.items() if (last := _not_replaced(scene, owner, found, ended))]
    deaths = [each for each in faults if each.ended]
    latest = max(deaths, key=lambda each: (each.since, each.about), default=None)
    firsts = [each for each in firsts if not (each.ended and latest and each.since < latest.since - _SURVIVED)]
    causes = Counter(each.cause for each in firsts)
    return min(firsts, key=lambda each: (-causes[each.cause], *_telling(each)), default=latest)


def _not_replaced(scene: Scene, owner: Ref | None, faults: list[Finding], ended: float) -> list[Finding]:
    siblings = [each.created or 0.0 for each in scene.world.children(owner)] if owner else []
    newest = max(each for each in (*siblings, *map(created, faults)) if each <= ended)

    def is_replaced(fault: Finding) -> bool:
        if fault.ended:
            return newest >= fault.since and newest > created(fault)
        current = scene.world.objects.get(fault.about)
        is_there = current is not None and fault.pod is not None and current.uid == fault.pod.uid
        return not is_there and newest > max(fault.since, created(fault) + _ONE_ATTEMPT)

    return [each for each in faults if not is_replaced(each)]


def came_first(fault: Finding, timed_out: float) -> bool:
    """A rank whose log was not read, and that died with those that timed out, probably timed out too."""
    has_own_reason = bool(fault.log) or fault.cause not in ("app-error", "aborted", "killed", "failed", "crash-loop")
    return fault.cause != "peer-timeout" and (has_own_reason or fault.since < timed_out - _TOGETHER)


def _first(faults: list[Finding]) -> Finding:
    timed_out = min((each.since for each in faults if each.cause == "peer-timeout"), default=None)
    own = [each for each in faults if timed_out is None or came_first(each, timed_out)]
    own = own or [each for each in faults if each.cause == "peer-timeout"]
    start = min(each.since for each in own)
    return min((each for each in own if each.since <= start + _TOGETHER), key=_telling)


def _telling(finding: Finding) -> tuple[int, bool, float, Ref]:
    return -strength(finding.pattern, finding.cause), not finding.log, finding.since, finding.about

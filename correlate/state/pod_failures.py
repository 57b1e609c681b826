"""Remembers failures: those of a workload's past pods and runs, and each container's failures in a row."""

from msgspec import Struct

from correlate.finding import Finding
from correlate.state.index import discard
from ingest.signals import Container, Pod, Ref, Workload

_BACKOFF_RESET = 600
"""After a run this long the kubelet forgets a container's failures."""
LONG_RUN = 3600
"""A failure after a run this long is no part of a loop."""
_LONGEST_BACKOFF = 300
_MOST = 20
"""Failed pods kept for each owner."""


class PodFailures:
    """Keeps what went wrong with a workload's pods and runs, for as long as the workload exists.

    Katib deletes a Trial's pods at once, a Job deletes the pods that it gives up on, and a CronJob deletes old Jobs.
    The workload may fail hours later, and its own status never says why.
    """

    def __init__(self) -> None:
        self._findings: dict[Ref, dict[Ref, Finding]] = {}
        self._last_runs: dict[Ref, Workload] = {}

    def keep(self, pod: Pod, owners: list[Ref], finding: Finding | None) -> bool:
        """Records the pod's fault with each owner, or clears it for None. Returns whether anything changed."""
        if finding is None and self._findings.keys().isdisjoint(owners):
            return False
        key = _pod_key(pod.ref, pod.uid)
        changed = False
        for owner in owners:
            if self._findings.get(owner, {}).get(key) == finding:
                continue
            changed = True
            if finding is None:
                discard(self._findings, owner, key)
                continue
            kept = self._findings.setdefault(owner, {})
            kept[key] = finding
            if len(kept) > _MOST:
                # The first to fail tell the cause of a distributed job, and the last that of a job that retries.
                del kept[sorted(kept, key=lambda ref: (kept[ref].since, ref))[_MOST // 2]]
        return changed

    def of_pod(self, pod: Ref, uid: str, owner: Ref) -> Finding | None:
        return self._findings[owner].get(_pod_key(pod, uid)) if owner in self._findings else None

    def of(self, owner: Ref, created: float | None) -> list[Finding]:
        """Returns an owner's pod failures, oldest first, without those of a namesake from before `created`."""
        if owner not in self._findings:
            return []
        found = self._findings[owner].values()
        own = (fault for fault in found if not (created and fault.pod and (fault.pod.created or created) < created))
        return sorted(own, key=lambda fault: (fault.since, fault.about))

    def keep_run(self, schedule: Ref, run: Workload) -> None:
        """Records a finished run, if it is the schedule's newest. A run that is retried is unfinished again."""
        last = self._last_runs.get(schedule)
        if run.state not in ("succeeded", "failed"):
            if last and last.ref == run.ref:
                del self._last_runs[schedule]
        elif last is None or (run.created or 0, run.ref) >= (last.created or 0, last.ref):
            self._last_runs[schedule] = run

    def last_run(self, schedule: Ref) -> Workload | None:
        return self._last_runs.get(schedule)

    def forget(self, ref: Ref) -> None:
        self._findings.pop(ref, None)
        self._last_runs.pop(ref, None)


def _pod_key(pod: Ref, uid: str) -> Ref:
    """Returns a key that includes the uid, since training operators recreate a failed pod under the same name."""
    return Ref("", uid, pod.namespace, pod.name)


class Streak(Struct, frozen=True):
    length: int
    since: float
    looping_since: float | None
    """When it grew long enough to be a loop."""
    last_run: float
    """Seconds that the latest failed run lasted."""
    failures: int
    """In the pod's whole life."""
    uid: str


class Streaks:
    """Counts each container's failures in a row. The restart count will not do, since it includes last month's."""

    def __init__(self, loop_length: int) -> None:
        self._loop_length = loop_length
        self._streaks: dict[Ref, dict[str, Streak]] = {}

    def update(self, pod: Pod, container: Container, now: float) -> Streak:
        """Counts a container's latest failed run once, however often it is seen, and returns its streak."""
        failures = container.restarts + (container.state != "running")
        streaks = self._streaks.setdefault(pod.ref, {})
        prior = streaks.get(container.name)
        if prior and prior.uid != pod.uid:
            prior = None
        if prior and failures <= prior.failures:
            return prior
        ended = container.exit
        finished = min(ended.finished or now, now) if ended else now
        run = max(0.0, finished - ended.started) if ended and ended.started else 0.0
        if prior is None:
            length = _length_at_first_sight(pod, container, failures, finished, run)
            since = max(pod.created or 0.0, finished - _time_to_fail(length, run))
            looping = since if length >= self._loop_length else None
        elif run > min(LONG_RUN, max(_BACKOFF_RESET, 2 * prior.last_run)):
            # Runs of like length continue a streak: a trainer that leaks memory dies every twenty minutes.
            length, since, looping = 1, finished, finished if self._loop_length == 1 else None
        else:
            length, since = prior.length + failures - prior.failures, prior.since
            looping = prior.looping_since or (finished if length >= self._loop_length else None)
        streaks[container.name] = Streak(length, since, looping, run, failures, pod.uid)
        return streaks[container.name]

    def longest(self, ref: Ref) -> int:
        return max((streak.length for streak in self._streaks.get(ref, {}).values()), default=0)

    def forget(self, ref: Ref) -> None:
        self._streaks.pop(ref, None)


def _length_at_first_sight(pod: Pod, container: Container, failures: int, finished: float, run: float) -> int:
    """Guesses the streak of a container that is first seen failing.

    Earlier failures count if the kubelet is backing off, or if the pod has failed often for its age.
    """
    paused = (container.running_since or finished) - finished
    backing_off = container.reason == "CrashLoopBackOff" or paused >= 20
    frequent = pod.created is None or finished - pod.created < failures * LONG_RUN / 2
    return failures if run < LONG_RUN and (frequent or (backing_off and run < _BACKOFF_RESET)) else 1


def _time_to_fail(times: int, run: float) -> float:
    """Returns the seconds from the first failure to the last, under a back-off that doubles from 10 s."""
    restarts = max(0, times - 1)
    doubling = min(restarts, 5)
    return restarts * run + 10 * (2.0**doubling - 1) + (restarts - doubling) * _LONGEST_BACKOFF

"""What went wrong with a workload's pods and runs, kept for as long as the workload exists.

Katib deletes a Trial's pods at once, a Job deletes the pods that it gives up on, and a CronJob deletes old Jobs. The
workload may fail hours later, and its own status never says why.
"""

from correlate.finding import Finding
from correlate.memory.index import discard
from ingest.signals import Pod, Ref, Workload

_MOST = 20


class Remains:
    def __init__(self) -> None:
        self._findings: dict[Ref, dict[Ref, Finding]] = {}
        self._last_runs: dict[Ref, Workload] = {}

    def keep(self, pod: Pod, owners: list[Ref], finding: Finding | None) -> bool:
        """Records the pod's fault with each owner, or with None, that it is over it. Returns whether that is new."""
        if finding is None and self._findings.keys().isdisjoint(owners):
            return False
        key = _incarnation(pod.ref, pod.uid)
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
                del kept[sorted(kept, key=lambda each: (kept[each].since, each))[_MOST // 2]]
        return changed

    def of_pod(self, pod: Pod, owner: Ref) -> Finding | None:
        return self.of_uid(pod.ref, pod.uid, owner)

    def of_uid(self, pod: Ref, uid: str, owner: Ref) -> Finding | None:
        return self._findings[owner].get(_incarnation(pod, uid)) if owner in self._findings else None

    def of(self, owner: Ref, created: float | None) -> list[Finding]:
        """Oldest first. Pods from before `created` belonged to an earlier owner of the same name."""
        if owner not in self._findings:
            return []
        found = self._findings[owner].values()
        own = (each for each in found if not (created and each.pod and (each.pod.created or created) < created))
        return sorted(own, key=lambda each: (each.since, each.about))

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


def _incarnation(pod: Ref, uid: str) -> Ref:
    """Training operators recreate a failed pod under the same name."""
    return Ref("", uid, pod.namespace, pod.name)

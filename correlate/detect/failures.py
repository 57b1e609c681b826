"""Runs that have failed, or keep failing. The status says that they did; what is left of their pods says why."""

from collections import Counter

from msgspec.structs import replace

from correlate import signatures
from correlate.finding import NEVER, Finding, strength
from correlate.scene import Scene
from correlate.words import count, sentence
from ingest.signals import Pod, Ref, Workload

_REPEAT_WINDOW = 900
"""Longer than a Job's longest pause between retries."""
_SAME_WAVE = 60
_LOOK_AGAIN = 30
"""A pod that outlives the failed ones sends no signal."""


def failed(scene: Scene, subject: Ref, run: Workload) -> Finding:
    """`run` is the subject itself, or a schedule's latest run."""
    ended = scene.began(subject, "failed") if run.ended is None else min(run.ended, scene.now)
    said = signatures.FAILURE.match(run.reason, run.message, *_failed_children(scene, run))
    status = f"{run.ref.kind} {run.ref.name} failed" + (f": {sentence(run.message)}" if run.message else ".")
    if run.state == "succeeded":
        status = f"{run.ref.kind} {run.ref.name} says it succeeded, but every one of its runs failed."
    culprit = _culprit(scene, scene.remains.of(subject, run.created), ended)
    if culprit and said and said.cause == "deadline-exceeded" and (culprit.ended or culprit.pattern == "not-ready"):
        culprit = None  # It was retried, and the attempt that ran out of time had no fault.
    facts = {"run": f"{scene.kind(run.ref).resource}/{run.ref.name}"} if run.ref in scene.world.objects else {}
    if culprit is None:
        cause = said.cause if said else "failed"
        found = Finding(about=subject, pattern="failed", cause=cause, since=ended, due=ended, what=status, facts=facts)
    else:
        found = replace(
            culprit,
            about=subject,
            pattern="failed" if culprit.pattern in ("crash-loop", "node") else culprit.pattern,
            cause="failed" if culprit.cause == "crash-loop" else culprit.cause,
            since=min(culprit.since, ended),
            evidence=(status, *culprit.evidence),
            facts=culprit.facts | facts,
            queued=False,
        )
    return final(scene, found, ended)


def final(scene: Scene, finding: Finding, ended: float) -> Finding:
    expiry = ended + scene.timing.final
    return replace(finding, due=ended, final=True, ended=False, recheck=expiry if expiry > scene.now else NEVER)


def _failed_children(scene: Scene, run: Workload) -> list[str]:
    return [each.reason for each in scene.world.children(run.ref) if type(each) is Workload and each.state == "failed"]


def _culprit(scene: Scene, remains: list[Finding], ended: float) -> Finding | None:
    """Among the pods of the last attempt: the most telling cause, then the most common, then the first to fail."""
    remains = [each for each in remains if _created(each) <= ended]
    remains = [each for each in remains if each.ended or each.pattern in ("crash-loop", "node") or each.due <= ended]
    newest = max((_created(each) for each in remains), default=0.0)
    last_attempt = [
        each
        for each in remains
        if each.since >= newest
        or _created(each) == newest
        or (not each.ended and (each.about in scene.world.objects or _created(each) >= newest - _SAME_WAVE))
    ]
    causes = Counter(each.cause for each in last_attempt)
    return min(
        last_attempt,
        key=lambda each: (-strength(each.pattern, each.cause), -causes[each.cause], not each.log, each.since),
        default=None,
    )


def _created(finding: Finding) -> float:
    return (finding.pod.created if finding.pod else None) or 0.0


def failing(scene: Scene, subject: Ref, workload: Workload | None) -> Finding | None:
    """Pods that fail and are replaced, again and again, while their workload reports no failure."""
    remains = scene.remains.of(subject, workload.created if workload else None)
    deaths = [each for each in remains if each.ended and not each.planned]
    if not deaths:
        return None
    role = scene.kind(subject).role
    if workload is None and role not in ("server", "notebook"):
        return _failed_unseen(scene, subject, deaths)
    if role != "run":
        deaths = [each for each in deaths if each.since > scene.now - _REPEAT_WINDOW]
    if len(deaths) < scene.timing.crashes or _gets_on(scene, subject, workload, deaths):
        return None
    lead = _culprit(scene, deaths, scene.now) or deaths[-1]
    return replace(
        lead,
        about=subject,
        pattern="crash-loop" if lead.pattern == "failed" else lead.pattern,
        cause="crash-loop" if lead.cause == "failed" else lead.cause,
        since=deaths[0].since,
        due=deaths[scene.timing.crashes - 1].since,
        evidence=(f"At least {count(len(deaths), 'pod')} failed, and each was replaced.", *lead.evidence),
        ended=False,
        recheck=scene.now + _LOOK_AGAIN,
    )


def _failed_unseen(scene: Scene, subject: Ref, deaths: list[Finding]) -> Finding | None:
    """The owner's status cannot be read, so a failed pod that nothing follows is taken for its failure."""
    last = deaths[-1].since
    if any(
        pod.phase != "Failed" and (pod.created or last) >= _created(deaths[-1])
        for pod in _others(scene, subject, deaths)
    ):
        return None
    if not any(each.about in scene.world.objects for each in deaths):
        return None
    lead = replace(_culprit(scene, deaths, scene.now) or deaths[-1], about=subject)
    due = scene.after(last, scene.timing.transient)
    return final(scene, lead, due) if due <= scene.now else replace(lead, due=NEVER, ended=False, recheck=due)


def _others(scene: Scene, subject: Ref, deaths: list[Finding]) -> list[Pod]:
    dead = {each.pod.uid for each in deaths if each.pod}
    return [pod for pod in scene.world.pods_of(subject) if pod.uid not in dead]


def _gets_on(scene: Scene, subject: Ref, workload: Workload | None, deaths: list[Finding]) -> bool:
    """Whether the work goes on regardless: some of it has succeeded, or a pod has outlived the failed ones."""
    if workload and workload.counts.get("succeeded"):
        return True
    role = scene.kind(subject).role
    lasted = scene.now - _longest_life(deaths) - scene.timing.recovery
    for pod in _others(scene, subject, deaths):
        if pod.phase == "Succeeded" and (role == "run" or (pod.created or 0) > deaths[-1].since):
            return True
        helper = "katib.kubeflow.org/suggestion" in pod.labels
        replacement = role == "run" or (pod.created or 0) >= deaths[-1].since
        if pod.ready and replacement and not helper and (pod.created or 0) <= lasted:
            return True
    return False


def _longest_life(deaths: list[Finding]) -> float:
    return max(each.since - (_created(each) or each.since) for each in deaths)

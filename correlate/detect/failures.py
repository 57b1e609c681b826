"""Runs that have failed. The status says that they did; what is left of their pods says why."""

from msgspec.structs import replace

from correlate import signatures
from correlate.detect.culprit import culprit
from correlate.finding import NEVER, Finding
from correlate.scene import Scene
from correlate.words import sentence
from ingest.signals import Ref, Workload


def failed(scene: Scene, subject: Ref, run: Workload) -> Finding:
    """`run` is the subject itself, or a schedule's latest run."""
    ended = scene.began(subject, "failed") if run.ended is None else min(run.ended, scene.now)
    said = signatures.FAILURE.match(run.reason, run.message, *_failed_children(scene, run))
    status = f"{run.ref.kind} {run.ref.name} failed" + (f": {sentence(run.message)}" if run.message else ".")
    if run.state == "succeeded":
        status = f"{run.ref.kind} {run.ref.name} says it succeeded, but every one of its runs failed."
    fault = culprit(scene, scene.remains.of(subject, run.created), ended)
    if fault and said and said.cause == "deadline-exceeded" and (fault.ended or fault.pattern == "not-ready"):
        fault = None  # It was retried, and the attempt that ran out of time had no fault.
    facts = {"run": f"{scene.kind(run.ref).resource}/{run.ref.name}"} if run.ref in scene.world.objects else {}
    if fault is None:
        cause = said.cause if said else "failed"
        found = Finding(about=subject, pattern="failed", cause=cause, since=ended, due=ended, what=status, facts=facts)
    else:
        found = replace(
            fault,
            about=subject,
            pattern="failed" if fault.pattern in ("crash-loop", "node") else fault.pattern,
            cause="failed" if fault.cause == "crash-loop" else fault.cause,
            since=min(fault.since, ended),
            evidence=(status, *fault.evidence),
            facts=fault.facts | facts,
            queued=False,
        )
    return final(scene, found, ended)


def final(scene: Scene, finding: Finding, ended: float) -> Finding:
    expiry = ended + scene.timing.final
    return replace(finding, due=ended, final=True, ended=False, recheck=expiry if expiry > scene.now else NEVER)


def _failed_children(scene: Scene, run: Workload) -> list[str]:
    return [each.reason for each in scene.world.children(run.ref) if type(each) is Workload and each.state == "failed"]

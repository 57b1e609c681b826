"""Workloads that their controller has not got to. Nothing fails and no Event is sent; only the absence shows."""

from msgspec.structs import replace

from correlate.detect.workload.create_refused import complaints
from correlate.finding import NEVER, Finding, Suspicion, later
from correlate.state.cluster import Scene
from correlate.text import sentence
from ingest.signals import Workload


def examine(scene: Scene, workload: Workload) -> Finding | None:
    """Created itself can come late, so age counts from creation."""
    ref, kind = workload.ref, scene.kind(workload.ref)
    if ref.kind == "Suggestion":
        return _stalled(scene, workload)
    if not kind.started or kind.role != "run":
        return None
    job = job_of(scene, workload) if kind.wraps else None
    if workload.state == "new" and not any(scene.world.children(ref)) and (kind.wraps or workload.uid):
        cause, since = "stuck-created", workload.created or scene.began(ref, "stuck")
        what = f"{ref.kind} {ref.name} was created, but " + (
            "has not been given a job." if kind.wraps else "has no status and no pods."
        )
    elif job is not None and job.state in ("succeeded", "failed"):
        cause, since = "stuck-status", job.ended or scene.began(ref, "stuck")
        what = f"The {job.ref.kind} of {ref.kind} {ref.name} has ended, but the {ref.kind} does not say so."
    else:
        return None
    # Half-way to being late it becomes a witness, so that a backlog is known for one before its first victim is due.
    halfway = since + scene.timing.stuck / 2
    errors = complaints(scene.clues.about(workload, "ReconcileError"))
    found = Finding(
        about=ref,
        pattern="stuck",
        cause=cause,
        since=since,
        due=since + scene.timing.stuck,
        what=what + (f" Its controller says: {sentence(errors[0].message)}" if errors else ""),
        fixer="owner" if errors and cause == "stuck-created" else None,
        recheck=halfway if halfway > scene.now else NEVER,
    )
    if kind.controller and not errors and halfway <= scene.now:
        return replace(found, suspicion=Suspicion(scene.world.controller(kind.controller), "controller"))
    return found


def _stalled(scene: Scene, suggestion: Workload) -> Finding | None:
    asked, given = suggestion.counts.get("total", 0), suggestion.counts.get("succeeded", 0)
    if asked <= given:
        return None
    # Some algorithms give no more until a round of Trials has ended.
    siblings = scene.world.unsucceeded(suggestion.owner) if suggestion.owner else ()
    if any(each.ref.kind == "Trial" and each.state in ("new", "active") for each in siblings):
        return later(suggestion.ref, scene.now + max(scene.timing.stuck, 1))
    prior = scene.ledger.findings.get(suggestion.ref)
    facts = {"given": str(given)}
    since = prior.since if prior and prior.facts == facts else (None if given else suggestion.created) or scene.now
    errors = complaints(scene.clues.about(suggestion, "ReconcileError"))
    return Finding(
        about=suggestion.ref,
        pattern="stuck",
        cause="suggestion-stalled",
        since=since,
        due=since + 2 * scene.timing.stuck,
        what=f"The algorithm has given {given} of the {asked} suggestions asked of it, so no new Trial starts.",
        evidence=tuple(sentence(each.message) for each in errors[:1]),
        facts=facts,
    )


def job_of(scene: Scene, wrapper: Workload) -> Workload | None:
    return next((each for each in scene.world.children(wrapper.ref) if type(each) is Workload), None)

"""Runs that have failed. The status says that they did; what is left of their pods says why."""

import re
from itertools import islice

from msgspec.structs import replace

from correlate import signatures
from correlate.detect import messages
from correlate.detect.culprit import culprit
from correlate.finding import NEVER, Finding
from correlate.quotes import quoted, shown
from correlate.scene import Scene
from correlate.words import sentence
from ingest.signals import Event, Ref, Workload

_MOST_READ = 20
_ENDING = re.compile(r"Failed$|Error$|OOMKilled|TimedOut|DeadlineExceeded|Unavailable|ExitedWithCode")


def failed(scene: Scene, subject: Ref, run: Workload) -> Finding:
    """`run` is the subject itself, or a schedule's latest run."""
    ended = scene.began(subject, "failed") if run.ended is None else min(run.ended, scene.now)
    texts = _what_it_says(scene, run)
    said = signatures.FAILURE.match(*texts)
    why = f": {sentence(run.message)}" if run.message else "."
    status = f"{run.ref.kind} {run.ref.name} failed"
    status += quoted(why, ".") if messages.may_quote_output(scene, run.ref) else why
    if run.state == "succeeded":
        status = f"{run.ref.kind} {run.ref.name} says it succeeded, but every one of its runs failed."
    fault = culprit(scene, scene.remains.of(subject, run.created), ended)
    if fault and said and said.cause == "deadline-exceeded" and (fault.ended or fault.pattern == "not-ready"):
        fault = None  # It was retried, and the attempt that ran out of time had no fault.
    facts = {"run": f"{scene.kind(run.ref).resource}/{run.ref.name}"} if run.ref in scene.world.objects else {}
    if fault is None:
        found = replace(_from_messages(scene, subject, texts, ended, status), facts=facts)
    else:
        found = replace(
            fault,
            about=subject,
            pattern="failed" if fault.pattern in ("crash-loop", "node") else fault.pattern,
            cause=_sharper(fault.cause, said.cause if said else None),
            since=min(fault.since, ended),
            evidence=(status, *fault.evidence),
            facts=fault.facts | facts,
            queued=False,
        )
    return final(scene, found, ended)


def final(scene: Scene, finding: Finding, ended: float) -> Finding:
    expiry = ended + scene.timing.final
    if expiry <= scene.now and not scene.as_shown:
        finding = replace(finding, suspicion=None)  # It no longer says anything of a node or a registry.
    return replace(finding, due=ended, final=True, ended=False, recheck=expiry if expiry > scene.now else NEVER)


def _what_it_says(scene: Scene, run: Workload) -> list[str]:
    """The most specific first: its failed steps, its own status, its failed children's, then its Events."""
    children = sorted(
        (each for each in scene.world.children(run.ref) if type(each) is Workload), key=lambda each: each.ref
    )
    failures = [run, *(each for each in children if each.state == "failed")][:_MOST_READ]
    return [
        *(f"Step {each.name}: {each.message}" for each in run.steps if each.failed),
        *(f"{each.reason}: {each.message}".strip(": ") for each in failures),
        *(f"{each.reason}: {each.message}" for each in _taken_away(scene, run)),
        *(
            f"{each.reason}: {each.message}"
            for each in scene.clues.events(run.ref, run.uid)
            if _ENDING.search(each.reason)
        ),
    ]


def _taken_away(scene: Scene, run: Workload) -> list[Event]:
    """Of pods that are known only from their Events."""
    unseen = (each for each in scene.world.descendants(run.ref) if scene.world.last_seen(each) is None)
    events = (event for ref in islice(unseen, _MOST_READ) for event in scene.clues.events(ref))
    return [each for each in events if each.reason in ("Preempted", "Evicted")]


def _from_messages(scene: Scene, subject: Ref, texts: list[str], ended: float, status: str) -> Finding:
    """For a run that had no pod, or whose pods were never seen."""
    said = signatures.FAILURE.match(*texts)
    read = _most_telling([each for text in texts if (each := messages.read(scene, subject, text, ended))])
    is_plain = said and said.cause in ("submission-failed", "suggestion-failed", "invalid-spec")
    if read is None or (is_plain and read.pattern != "create-refused"):
        plain = Finding(about=subject, pattern="failed", cause=said.cause if said else "failed", since=ended, due=ended)
        step = next((quoted(sentence(each)) for each in texts[:1] if each.startswith("Step ")), "")
        return replace(
            plain, what=" ".join(filter(None, (status, read.what if read and read.pattern != "failed" else step)))
        )
    pattern = "failed" if read.pattern == "crash-loop" else read.pattern
    cause = "failed" if read.cause == "crash-loop" else read.cause
    if shown(read.what).rstrip(".")[-40:] not in shown(status):
        read = replace(read, evidence=(status, *read.evidence))
    elif not status.startswith(f"{subject.kind} {subject.name} "):
        read = replace(read, what=status)  # It names the Trial or the scheduled run.
    return replace(read, pattern=pattern, cause=cause, secondhand=False, suspicion=None)


def _most_telling(read: list[Finding]) -> Finding | None:
    """The first, unless it is a plain exit that followed an OOM kill, as a Spark driver's follows its executors'."""
    if read and read[0].cause == "app-error" and not shown(read[0].what).startswith("Step "):
        return next((each for each in read if each.cause == "oom-killed"), read[0])
    return next(iter(read), None)


def _sharper(of_pod: str, of_status: str | None) -> str:
    """A helper container's plain exit says less than the status does: Argo's `wait` fails over an artifact."""
    if of_pod in ("app-error", "crash-loop", "failed") and of_status in ("artifact-failed", "suggestion-failed"):
        return of_status or of_pod
    return "failed" if of_pod == "crash-loop" else of_pod

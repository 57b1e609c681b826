"""Runs that have failed. The status says that they did; what is left of their pods says why.

Of all that went wrong with a run's pods, what brought it down.
"""

import re
from collections import Counter
from itertools import islice

from msgspec.structs import replace

from correlate import signatures
from correlate.causes import cause_named, specificity
from correlate.detect.workload import messages
from correlate.finding import NEVER, Finding
from correlate.quotes import quoted, shown
from correlate.state.cluster import ClusterState
from correlate.text import sentence
from ingest.signals import Event, Ref, Workload

_TOGETHER = 10
"""Pods that die this close together may have been reported in any order."""
_ONE_ATTEMPT = 60
"""The pods of one attempt are created within this time."""
_SURVIVED = 3600


def created(finding: Finding) -> float:
    return (finding.pod.created if finding.pod else None) or 0.0


def culprit(view: ClusterState, remains: list[Finding], ended: float) -> Finding | None:
    """Among one job's pods the first to die took the rest with it. Among several jobs, the commonest cause speaks."""
    faults = [
        each
        for each in remains
        if created(each) <= ended and (each.ended or each.pattern in ("crash-loop", "node") or each.due <= ended)
    ]
    jobs: dict[Ref | None, list[Finding]] = {}
    for each in faults:
        jobs.setdefault(each.pod.owner if each.pod else None, []).append(each)
    firsts = [_first(last) for owner, found in jobs.items() if (last := _not_replaced(view, owner, found, ended))]
    deaths = [each for each in faults if each.ended]
    latest = max(deaths, key=lambda each: (each.since, each.about), default=None)
    firsts = [each for each in firsts if not (each.ended and latest and each.since < latest.since - _SURVIVED)]
    causes = Counter(each.cause for each in firsts)
    return min(firsts, key=lambda each: (-causes[each.cause], *_telling(each)), default=latest)


def _not_replaced(view: ClusterState, owner: Ref | None, faults: list[Finding], ended: float) -> list[Finding]:
    siblings = [each.created or 0.0 for each in view.objects.children(owner)] if owner else []
    newest = max(each for each in (*siblings, *map(created, faults)) if each <= ended)

    def is_replaced(fault: Finding) -> bool:
        if fault.ended:
            return newest >= fault.since and newest > created(fault)
        current = view.objects.live.get(fault.about)
        is_there = current is not None and fault.pod is not None and current.uid == fault.pod.uid
        return not is_there and newest > max(fault.since, created(fault) + _ONE_ATTEMPT)

    return [each for each in faults if not is_replaced(each)]


def came_first(fault: Finding, timed_out: float) -> bool:
    """A rank whose log was not read, and that died with those that timed out, probably timed out too."""
    has_own_reason = bool(fault.log) or not cause_named(fault.cause).bare_exit
    return fault.cause != "peer-timeout" and (has_own_reason or fault.since < timed_out - _TOGETHER)


def _first(faults: list[Finding]) -> Finding:
    timed_out = min((each.since for each in faults if each.cause == "peer-timeout"), default=None)
    own = [each for each in faults if timed_out is None or came_first(each, timed_out)]
    own = own or [each for each in faults if each.cause == "peer-timeout"]
    start = min(each.since for each in own)
    return min((each for each in own if each.since <= start + _TOGETHER), key=_telling)


def _telling(finding: Finding) -> tuple[int, bool, float, Ref]:
    return -specificity(finding.pattern, finding.cause), not finding.log, finding.since, finding.about


_MOST_READ = 20
_ENDING = re.compile(r"Failed$|Error$|OOMKilled|TimedOut|DeadlineExceeded|Unavailable|ExitedWithCode")


def failed(view: ClusterState, subject: Ref, run: Workload) -> Finding:
    """`run` is the subject itself, or a schedule's latest run."""
    ended = view.began(subject, "failed") if run.ended is None else min(run.ended, view.now)
    texts = _what_it_says(view, run)
    said = signatures.FAILURE.match(*texts)
    why = f": {sentence(run.message)}" if run.message else "."
    status = f"{run.ref.kind} {run.ref.name} failed"
    status += quoted(why, ".") if messages.may_quote_output(view, run.ref) else why
    if run.state == "succeeded":
        status = f"{run.ref.kind} {run.ref.name} says it succeeded, but every one of its runs failed."
    fault = culprit(view, view.pod_failures.of(subject, run.created), ended)
    if fault and said and said.cause == "deadline-exceeded" and (fault.ended or fault.pattern == "not-ready"):
        fault = None  # It was retried, and the attempt that ran out of time had no fault.
    facts = {"run": f"{view.kind(run.ref).resource}/{run.ref.name}"} if run.ref in view.objects.live else {}
    if fault is None:
        found = replace(_from_messages(view, subject, texts, ended, status), facts=facts)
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
    return final(view, found, ended)


def final(view: ClusterState, finding: Finding, ended: float) -> Finding:
    expiry = ended + view.timing.final
    if expiry <= view.now and not view.is_snapshot:
        finding = replace(finding, suspicion=None)  # It no longer says anything of a node or a registry.
    return replace(finding, due=ended, final=True, ended=False, recheck=expiry if expiry > view.now else NEVER)


def _what_it_says(view: ClusterState, run: Workload) -> list[str]:
    """The most specific first: its failed steps, its own status, its failed children's, then its Events."""
    children = sorted(
        (each for each in view.objects.children(run.ref) if type(each) is Workload), key=lambda each: each.ref
    )
    failures = [run, *(each for each in children if each.state == "failed")][:_MOST_READ]
    return [
        *(f"Step {each.name}: {each.message}" for each in run.steps if each.failed),
        *(f"{each.reason}: {each.message}".strip(": ") for each in failures),
        *(f"{each.reason}: {each.message}" for each in _taken_away(view, run)),
        *(f"{each.reason}: {each.message}" for each in view.events.of(run.ref, run.uid) if _ENDING.search(each.reason)),
    ]


def _taken_away(view: ClusterState, run: Workload) -> list[Event]:
    """Of pods that are known only from their Events."""
    unseen = (each for each in view.objects.descendants(run.ref) if view.objects.last_seen(each) is None)
    events = (event for ref in islice(unseen, _MOST_READ) for event in view.events.of(ref))
    return [each for each in events if each.reason in ("Preempted", "Evicted")]


def _from_messages(view: ClusterState, subject: Ref, texts: list[str], ended: float, status: str) -> Finding:
    """For a run that had no pod, or whose pods were never seen."""
    said = signatures.FAILURE.match(*texts)
    read = _most_telling([each for text in texts if (each := messages.read(view, subject, text, ended))])
    is_plain = said and cause_named(said.cause).precedes_pods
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
    return replace(read, pattern=pattern, cause=cause, from_owner_status=False, suspicion=None)


def _most_telling(read: list[Finding]) -> Finding | None:
    """The first, unless it is a plain exit that followed an OOM kill, as a Spark driver's follows its executors'."""
    if read and read[0].cause == "app-error" and not shown(read[0].what).startswith("Step "):
        return next((each for each in read if each.cause == "oom-killed"), read[0])
    return next(iter(read), None)


def _sharper(of_pod: str, of_status: str | None) -> str:
    """A helper container's plain exit says less than the status does: Argo's `wait` fails over an artifact."""
    if of_pod in ("app-error", "crash-loop", "failed") and of_status and cause_named(of_status).fails_in_helper:
        return of_status
    return "failed" if of_pod == "crash-loop" else of_pod

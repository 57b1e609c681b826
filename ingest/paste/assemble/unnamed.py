"""Works out which object a fragment, a quoted message or a log is about, where the text does not say."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass

from ingest.decode.fields import get
from ingest.kinds import POD
from ingest.paste.model import Body, Detail, PasteContents, PastedLog, Target, complete_owners, maps_at
from ingest.paste.names import Names, placeholder
from ingest.patterns import lazy
from ingest.signals import AnyObject, Pod

_RAN, _ANY = "ran", "any"
_SYMPTOMS = tuple(
    (symptom, lazy(pattern))
    for symptom, pattern in (
        ("pull", r"Image(?:Pull|Never|Name)|pull(?:ing)? image"),
        ("config", r"CreateContainer|Error: (?:secret|configmap|couldn't|container has)"),
        (_RAN, r"CrashLoop|RunContainer|restarting failed|probe failed|OCI runtime|containerd task|^exited|^unready"),
        ("set-up", r"ContainerCreating|PodInitializing|FailedMount|FailedAttach|SandBox"),
        ("ended", r"Evicted|Admission|^Failed$"),
        ("unplaced", r"FailedScheduling|^Pending$"),
    )
)
"""The stage at which a pod is in trouble, from the words of its status or Events."""
_GENERATED = lazy(r"(?:-[0-9a-f]{6,10})?-[a-z0-9]{5}$|-(?:chief|master|worker|ps|launcher)(?:-\d+)?$|-\d+$")
_OWNER_IN_NAME = {
    "serving": lazy(r"(.+?)-(?:predictor|transformer|explainer)-.*"),
    "training": lazy(r"(.+)-(?:chief|master|worker|ps|launcher)(?:-\d+)?"),
    "spark": lazy(r"(.+)-driver"),
}
_WORD = lazy(r"[a-z0-9][a-z0-9-]*+")
_MOST_UNNAMED = 100
"""How many nameless parts are compared with the pods. Each costs a pass over them."""


@dataclass
class _Candidate:
    target: Target
    symptom: str
    """Empty for a healthy pod."""
    detail: Detail = Detail.MENTION

    @property
    def stem(self) -> str:
        return _GENERATED.sub("", self.target.name)


def identify(found: PasteContents, names: Names, others: Sequence[AnyObject], warn: Callable[[str], None]) -> None:
    """Names what can be named, numbers the other placeholders, and drops the logs that cannot be placed."""
    named = [Target(names.catalog.get(obj.ref.group, obj.ref.kind), obj.ref.name, obj.ref.namespace) for obj in others]
    shown = [part.target for group in (found.objects, found.events) for part in group]
    named += [target for target in shown if not target.is_unnamed]
    pods = _pods(found, others)
    owners = {
        id(pasted.target): str(owner["name"])
        for pasted in found.objects
        for owner in complete_owners(pasted.body.get("metadata"))
    }
    serials: Counter[str] = Counter()
    for index, (target, symptom, detail) in enumerate(_unnamed(found)):
        if index >= _MOST_UNNAMED:
            same = None
        elif target.kind == POD:
            # Two tables of Events, or two descriptions, are of two pods.
            rivals = [pod for pod in pods if not (pod.target.is_unnamed and pod.detail == detail != Detail.MENTION)]
            owner = owners.get(id(target), "")
            same = _pod(target, symptom, [pod for pod in rivals if pod.target.name.startswith(owner)])
        else:
            same = _workload(target, named)
        if same:
            target.name, target.namespace = same.name, target.namespace or same.namespace
        else:
            _number(target, serials)
            pods += [_Candidate(target, symptom, detail)] * (target.kind == POD)
            named.append(target)
    _place_logs(found, pods, _only_workload(named), serials, warn)


def _place_logs(
    found: PasteContents,
    pods: list[_Candidate],
    workload: Target | None,
    serials: Counter[str],
    warn: Callable[[str], None],
) -> None:
    """Gives each nameless log to a pod or to the only workload. It stands alone only if nothing else is amiss."""
    troubled = [event.target for event in found.events if event.body["type"] == "Warning"]
    troubled += [pod.target for pod in pods if pod.symptom not in ("", _ANY)]
    logs = [log for log in found.logs if not log.target.is_unnamed]
    shown = {pod.target.name for pod in pods}
    for log in [log for log in logs if log.target.kind == POD and log.target.name not in shown][:_MOST_UNNAMED]:
        # People shorten the name in a command when they retell it.
        longer = [pod for pod in pods if pod.target.name.startswith(log.target.name)]
        log.target = _pod(log.target, _RAN, longer) or log.target
    alone: dict[str, PastedLog] = {}
    for log in [log for log in found.logs if log.target.is_unnamed][-_MOST_UNNAMED:]:
        same = _pod(log.target, _RAN, pods, log.text if log.error else "")
        if same := same or (None if any(target.kind == POD for target in troubled) else workload):
            log.target = same
            logs.append(log)
        elif not troubled:
            # The logs in one file are taken for one pod's, and the one that says most is kept.
            alone[log.file] = max(alone.get(log.file, log), log, key=lambda log: log.rank)
        elif log.error:
            where = f"{log.file}, line {log.line}"
            warn(f"Left out the log in {where}: nothing shows which pod wrote it. Put kubectl logs POD above it.")
    for log in alone.values():
        _number(log.target, serials)
    found.logs = [*logs, *alone.values()]


def _number(target: Target, serials: Counter[str]) -> None:
    serials[target.kind.kind] += 1
    target.name = placeholder(target.kind, serials[target.kind.kind])


def _unnamed(found: PasteContents) -> list[tuple[Target, str, Detail]]:
    """Returns each nameless target once, with its symptom and how much of it is shown. Quoted messages come last."""
    words: dict[int, list[str]] = defaultdict(list)
    targets: dict[int, tuple[Target, Detail]] = {}
    for pasted in found.objects:
        if pasted.target.is_unnamed:
            targets.setdefault(id(pasted.target), (pasted.target, Detail.DESCRIPTION))
            words[id(pasted.target)] += _status_words(pasted.body)
    for event in sorted(found.events, key=lambda event: event.is_quoted):
        if event.target.is_unnamed:
            targets.setdefault(id(event.target), (event.target, Detail.MENTION if event.is_quoted else Detail.ROW))
            words[id(event.target)] += _event_words(event.body)
    return [(target, _symptom(words[key]), detail) for key, (target, detail) in targets.items()]


def _pods(found: PasteContents, others: Sequence[AnyObject]) -> list[_Candidate]:
    """Returns each named pod with its last symptom. A manifest fits any."""
    pods: dict[str, _Candidate] = {}
    words: dict[str, list[str]] = defaultdict(list)
    for event in found.events:
        if event.target.kind == POD and not event.target.is_unnamed:
            words[event.target.name] += _event_words(event.body)
            pods[event.target.name] = _Candidate(event.target, "")
    for name, pod in pods.items():
        pod.symptom = _symptom(words[name])
    for pasted in found.objects:
        if pasted.target.kind != POD or pasted.target.is_unnamed:
            continue
        known = pods.get(name := pasted.target.name)
        if pasted.detail > Detail.MENTION:
            detail = max(pasted.detail, known.detail) if known else pasted.detail
            pods[name] = _Candidate(pasted.target, _symptom(_status_words(pasted.body)), detail)
        elif known is None:
            pods[name] = _Candidate(pasted.target, _ANY)
    for obj in others:
        if isinstance(obj, Pod):
            shown = [obj.phase, obj.reason, *(container.reason for container in obj.containers)]
            shown += ["exited"] * any(container.exit and container.exit.code for container in obj.containers)
            shown += ["unready"] * (obj.phase == "Running")
            symptom = "" if obj.ready or obj.phase == "Succeeded" else _symptom(shown)
            pods[obj.ref.name] = _Candidate(Target(POD, obj.ref.name, obj.ref.namespace), symptom, Detail.DOCUMENT)
    return list(pods.values())


def _status_words(body: Body) -> list[str]:
    conditions = maps_at(body, "status.conditions")
    phase = get(body, "status.phase")
    is_ready = any((condition.get("type"), condition.get("status")) == ("Ready", "True") for condition in conditions)
    if is_ready or phase == "Succeeded":
        return []
    containers = maps_at(body, "status.initContainerStatuses") + maps_at(body, "status.containerStatuses")
    words = [phase, get(body, "status.reason"), *(get(state, "state.waiting.reason") for state in containers)]
    has_exited = any(get(state, "state.terminated.exitCode") or state.get("restartCount") for state in containers)
    return [*map(str, words), *["exited"] * has_exited, *["unready"] * (phase == "Running")]


def _event_words(body: Body) -> list[str]:
    return (
        [f"{body['reason']}: {body['message'][:300]}"] if body["type"] == "Warning" or "Back" in body["reason"] else []
    )


def _symptom(words: list[str]) -> str:
    return next((symptom for symptom, pattern in _SYMPTOMS if any(map(pattern.search, words))), "")


def _pod(target: Target, symptom: str, pods: list[_Candidate], log: str = "") -> Target | None:
    """Picks the pod that the words above name, or else the only workload's pod that has the same symptom."""
    pods = [pod for pod in pods if target.namespace in ("", pod.target.namespace) or not pod.target.namespace]
    fitting = [pod for pod in pods if symptom and pod.symptom == symptom] or [
        pod for pod in pods if pod.symptom == _ANY
    ]
    if mentioned := _mentioned(target.heading, pods):
        if alike := [pod for pod in mentioned if pod.symptom == symptom]:
            fitting = alike
        elif log and len({pod.stem for pod in mentioned}) == 1 and _is_named_whole(mentioned[0], target.heading):
            return mentioned[0].target
    for narrowed in (fitting, [pod for pod in fitting if pod.detail > Detail.ROW], _mentioned(log[-20_000:], fitting)):
        if len({pod.stem for pod in narrowed}) == 1:
            return max(narrowed, key=lambda pod: pod.detail).target
    return None


def _mentioned(text: str, pods: list[_Candidate]) -> list[_Candidate]:
    """Returns the pods of whose names the text has the longest run of whole words."""
    words = {word.strip("-") for word in _WORD.findall(text.lower())}
    scores = [max(map(len, words.intersection(_runs(pod.target.name))), default=0) for pod in pods] if words else []
    best = max(scores, default=0)
    return [pod for pod, score in zip(pods, scores, strict=False) if score == best > 3]


def _runs(name: str) -> Iterable[str]:
    parts = name.split("-")[:12]
    return ("-".join(parts[start:end]) for end in range(len(parts) + 1) for start in range(end))


def _is_named_whole(pod: _Candidate, text: str) -> bool:
    return pod.stem in text.lower()


def _workload(target: Target, named: list[Target]) -> Target | None:
    """Picks the only object of the kind, or the only name that the pods' names give for one."""
    same = {other.name: other for other in named if other.kind == target.kind}
    if not same and (pattern := _OWNER_IN_NAME.get(target.kind.family)) and target.kind.group != "serving.knative.dev":
        matches = ((pattern.fullmatch(other.name), other) for other in named if other.kind == POD)
        same = {match[1]: Target(target.kind, match[1], other.namespace) for match, other in matches if match}
    return next(iter(same.values())) if len(same) == 1 else None


def _only_workload(named: list[Target]) -> Target | None:
    """Returns the workload after which all the others are named, as an operator names its parts."""
    workloads = [target for target in named if target.kind.role in ("run", "server", "notebook")]
    top = min(workloads, key=lambda target: len(target.name), default=None)
    return top if top and all(target.name.startswith(top.name) for target in workloads) else None

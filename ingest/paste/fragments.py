"""Makes a whole object of a part of one, such as a status, and tells its kind from what only that kind has."""

import json
import re
from collections.abc import Iterator
from typing import Any

from ingest.decode.fields import get
from ingest.files.objects import items, kind_named
from ingest.kind_entry import Kind
from ingest.kinds import EVENT, POD
from ingest.paste.commands import Command
from ingest.paste.model import Body, Detail, PastedObject, Target, maps_at, put
from ingest.paste.names import NAME, Names
from ingest.paste.tables.pod_rows import WAITING, phase_of, readiness_of
from ingest.patterns import lazy

STATUS_KEYS = ["conditions", "phase", "containerStatuses", "initContainerStatuses", "completionTime", "startTime"]
STATUS_KEYS += ["applicationState", "sparkApplicationId", "driverInfo", "replicaStatuses", "modelStatus", "components"]
STATUS_KEYS += ["nodes", "jobDeploymentStatus", "jobStatus"]
CONTAINER_KEYS = ["state", "lastState", "containerID", "waiting", "terminated", "exitCode"]
CONDITION_KEYS = ["lastTransitionTime", "lastProbeTime", "lastUpdateTime", "lastHeartbeatTime", "message", "type"]

_SIGNS = tuple(
    (word, lazy(pattern, re.IGNORECASE))
    for word, pattern in (
        ("", r"\b(pytorch|tf|mpi|xgb|paddle|jax|mx)Replica(?:Specs|Statuses):"),
        ("", r"reason:(\w{2,20}Job|Trial|Experiment|Suggestion)(?:Created|Running|Restarting|Succeeded|Failed)"),
        ("sparkapplication", r"\bapplicationState:"),
        ("rayjob", r"\bjobDeploymentStatus:"),
        ("rayservice", r"\b(?:active|pending)ServiceStatus:"),
        ("raycluster", r"\bheadGroupSpec:|type:HeadPodReady"),
        ("inferenceservice", r"\bmodelStatus:|\bpredictor:|type:Predictor"),
        ("ksvc", r"type:(?:Configurations|Routes)Ready"),
        ("revision", r"type:(?:ContainerHealthy|ResourcesAvailable)"),
        ("workflow", r"\btemplateName:|type:PodRunning"),
        ("workload", r"type:QuotaReserved"),
        ("pod", r"containerStatuses:|type:(?:PodScheduled|ContainersReady)|\bqosClass:|reason:Evicted"),
        ("node", r"\bnodeInfo:|type:MemoryPressure|reason:(?:Kubelet(?:Not)?Ready|NodeStatusUnknown)"),
        ("daemonset", r"\bdesiredNumberScheduled:"),
        ("statefulset", r"\bupdateRevision:"),
        ("deployment", r"reason:(?:MinimumReplicas|NewReplicaSet|ReplicaSetUpdated|ProgressDeadline)"),
        ("replicaset", r"\bfullyLabeledReplicas:|type:ReplicaFailure"),
        ("cronjob", r"\bjobTemplate:"),
        ("job", r"\bbackoffLimit:|reason:(?:BackoffLimit|Deadline)Exceeded|\buncountedTerminatedPods:"),
        ("pvc", r"\baccessModes:"),
    )
)
"""Keys and conditions that show a kind, in text without spaces and quotes. Where no kind is given, the match is it."""
_LISTS = ("conditions", "containerStatuses")
_NOT_COMPARED = str.maketrans("", "", " \"'")
_SNAKE_CASE = {"api_version", "container_statuses", "creation_timestamp", "last_transition_time", "last_state"}
_FREE_KEYS = ("labels", "annotations", "limits", "requests", "node_selector", "match_labels")


def kind_shown(text: str, names: Names) -> Kind | None:
    """Tells the kind from JSON, YAML or a description that does not name it."""
    bare = text.translate(_NOT_COMPARED)
    for word, sign in _SIGNS:
        if match := sign.search(bare):
            found = word or match[1].lower().replace("xgb", "xgboost", match[1].lower() == "xgb")
            if kind := names.find(found) or names.find(f"{found}job"):
                return kind
    return None


def name_shown(kind: Kind, body: Body) -> tuple[str, str]:
    """Returns the namespace and name that a condition's message gives, as in `TFJob ads/wide is running`."""
    said = re.compile(rf"{re.escape(kind.kind)} (?:({NAME})/)?({NAME}) (?:is|has|was|successfully) ")
    matches = (said.match(str(condition.get("message"))) for condition in maps_at(body, "status.conditions"))
    return next(((match[1] or "", match[2]) for match in matches if match), ("", ""))


def pasted_objects(value: Any, command: Command, names: Names) -> Iterator[tuple[PastedObject, bool]]:
    """Yields the objects in a JSON or YAML value whose kind can be told, each with whether it came in a list."""
    is_part = isinstance(value, list) and not any(get(item, "metadata") or get(item, "object") for item in value)
    for item, hints in [(value, {})] if is_part else items(value):
        if hints.get("type") != "DELETED" and (pasted := _object(item, hints, command, names)):
            yield pasted, bool(hints.get("listed"))


def _object(item: Any, hints: Body, command: Command, names: Names) -> PastedObject | None:
    """Reads one object. Its name is empty if nothing gives it."""
    named = kind_named(item, hints) if isinstance(item, dict) else None
    body = item if named else _whole(_camel_case(item) if _is_snake_case(item) else item)
    if body is None:
        return None
    asked = names.find(command.resource) if command.verb == "get" else None
    kind = names.catalog.get(*named) if named else _kind(body, names) or asked
    if kind is None:
        return None
    namespace, name = name_shown(kind, body)
    name = get(body, "metadata.name") or (command.name if kind == asked else "") or name
    namespace = get(body, "metadata.namespace") or command.namespace or namespace
    if not isinstance(name, str) or not isinstance(namespace, str):
        return None
    if kind == POD and not named:
        _complete_pod(body)
    # A manifest, as someone wrote it, has no status and would pass for a Pending pod or a job that never started.
    is_live = kind == EVENT or bool(body.get("status") or (kind != POD and get(body, "metadata.creationTimestamp")))
    if not (is_live or name):
        return None
    detail = Detail.DOCUMENT if is_live else Detail.MENTION
    owner_shown = is_live and bool(named or get(body, "metadata.uid"))
    return PastedObject(Target(kind, name, namespace), body, detail, owner_shown=owner_shown)


def _kind(body: Body, names: Names) -> Kind | None:
    if "involvedObject" in body:
        return EVENT
    if isinstance(word := body.get("kind"), str) and word:
        return names.find(word)
    if maps_at(body, "spec.containers"):
        return POD
    return kind_shown(json.dumps({key: body.get(key) for key in ("spec", "status")}, default=str, skipkeys=True), names)


def _whole(value: Any) -> Body | None:
    """Puts a part of a status where it belongs in an object."""
    if isinstance(value, list):
        statuses = [get(_whole(item), "status") for item in value if isinstance(item, dict)]
        parts = {key: [part for status in statuses for part in maps_at(status, key)] for key in _LISTS}
        return {"status": parts} if any(parts.values()) else None
    if not isinstance(value, dict):
        return None
    if any(isinstance(value.get(key), dict) for key in ("metadata", "spec", "status", "involvedObject")):
        return value
    if "type" in value and "status" in value and not value.keys() & set(STATUS_KEYS):
        return {"status": {"conditions": [value]}}
    if value.keys() & set(STATUS_KEYS):
        return {"status": value}
    if isinstance(value.get("exitCode"), int) and value.keys() & {"reason", "finishedAt"}:
        value = {"terminated": value}
    elif WAITING.fullmatch(str(value.get("reason"))[:200]):
        value = {"waiting": value}
    if any(isinstance(value.get(key), dict) for key in ("waiting", "terminated")):
        value = {"state": value}
    is_container = any(isinstance(value.get(key), dict) for key in ("state", "lastState"))
    return {"status": {"containerStatuses": [value]}} if is_container else None


def _complete_pod(body: Body) -> None:
    """Adds what follows from the containers' states, where a part of a status leaves it out."""
    states = maps_at(body, "status.containerStatuses")
    for state in states + maps_at(body, "status.initContainerStatuses"):
        state.setdefault("name", "")
        if not state.get("state"):
            state["state"] = state.pop("lastState", {})
    if isinstance(status := body.get("status"), dict) and status:
        is_placed = any(get(condition, "type") == "ContainersReady" for condition in maps_at(status, "conditions"))
        status.setdefault("phase", "Running" if is_placed and not states else phase_of(states))
        put(body, "status.conditions", status.get("conditions") or readiness_of(states))


def _is_snake_case(value: Any) -> bool:
    """Tells whether Python's Kubernetes client wrote the value."""
    parts = (value, get(value, "metadata"), get(value, "status"))
    return any(isinstance(part, dict) and part.keys() & _SNAKE_CASE for part in parts)


def _camel_case(value: Any) -> Any:
    if isinstance(value, list):
        return [_camel_case(item) for item in value]
    if not isinstance(value, dict):
        return value
    return {
        re.sub(r"_([a-z])", lambda match: match[1].upper(), str(key)): item if key in _FREE_KEYS else _camel_case(item)
        for key, item in value.items()
        if item is not None
    }

"""Nests a run of keys and values into an object: by indentation, or where that is lost, by order and known shapes.

kubectl sorts each map's keys, so a map has ended where the order starts again. So has an item in a list.
"""

from dataclasses import dataclass, field
from typing import Any

from ingest.decode.fields import get
from ingest.kind_entry import Kind
from ingest.paste.model import Body, number, put

_MOST_DEPTH = 40
_CONDITION = "lastHeartbeatTime lastProbeTime lastTransitionTime lastUpdateTime message observedGeneration reason"
_CONTAINER = "allocatedResources containerID image imageID lastState name ready resources restartCount started state"
_MEMBERS = {
    key: set(members.split())
    for keys, members in {
        "conditions": f"{_CONDITION} severity status transitionID type deploymentState",
        "ownerReferences": "apiVersion blockOwnerDeletion controller kind name uid",
        "parameterAssignments": "name value",
        "applicationState": "errorMessage state",
        "lastFailureInfo": "exitCode location message modelRevisionName reason time",
        "containerStatuses initContainerStatuses": f"{_CONTAINER} user volumeMounts",
        "waiting": "message reason",
        "running": "startedAt",
        "terminated": "containerID exitCode finishedAt message reason signal startedAt",
        "volumeMounts": "mountPath name readOnly recursiveReadOnly",
        "finalizers": "",
    }.items()
    for key in keys.split()
}
_HOLDERS = {"lastFailureInfo": "modelStatus", "waiting": "tate", "running": "tate", "terminated": "tate"}
"""How the name of the map that holds each of these ends."""
_TOP = {"conditions", "ownerReferences", "parameterAssignments", "containerStatuses", "initContainerStatuses"}
_STEP = {"displayName", "finishedAt", "id", "message", "phase", "startedAt", "templateName", "type"}
_LISTS = _TOP | {"containers", "initContainers", "podSets", "metrics", "parameters", "jobsStatus", "replicatedJobs"}
_TEXTS = {"name", "value", "message", "errorMessage", "reason", "resourceVersion", "uid", "namespace", "displayName"}
_DROPPED = ("env", "managedFields")


@dataclass
class Entry:
    key: str
    """Empty for an item in a list of scalars."""
    text: str
    depth: int = 0
    children: list["Entry"] = field(default_factory=list)


def by_depth(entries: list[Entry]) -> Body:
    """Nests the entries by their indentation."""
    stack = [Entry("", "", -1)]
    for entry in entries:
        while stack[-1].depth >= entry.depth:
            stack.pop()
        _place(stack, entry)
    return _map(stack[0])


def by_order(kind: Kind, section: str, entries: list[Entry]) -> Body:
    """Nests the entries of `section` (metadata, spec or status) by the order of their keys."""
    stack = [Entry("", "", -1)]
    for entry in entries:
        del stack[_holder(stack, entry) + 1 :]
        _place(stack, entry)
    body = {section: _map(stack[0])}
    # The order can leave a field one map too deep, so those that are read are also looked for by their last key.
    paths = [kind.phase, kind.ended, *kind.stopped_by, *kind.counts.values(), *kind.details.values()]
    paths += ["metadata.creationTimestamp", "metadata.deletionTimestamp", "status.startTime"]
    paths += ["spec.nodeName", "spec.restartPolicy", "status.phase"] * (kind.role == "core")
    leaves = {entry.key: entry for entry in entries if entry.text}
    for path in paths:
        leaf = leaves.get(path.rpartition(".")[2])
        if leaf and path.startswith(f"{section}.") and get(body, path) is None:
            put(body, path, _value(leaf))
    return body[section]


def _place(stack: list[Entry], entry: Entry) -> None:
    stack[-1].children.append(entry)
    if entry.key and not entry.text and entry.key not in _TEXTS and len(stack) < _MOST_DEPTH:
        stack.append(entry)


def _holder(stack: list[Entry], entry: Entry) -> int:
    """Returns the index, in the stack of open maps, of the map that the entry belongs to."""
    if entry.key in _TOP and not entry.text:
        return 0
    if len(stack) > 2 and stack[1].key == "nodes":
        # Argo's steps are a map of maps, by generated names.
        if not entry.text and "-" in entry.key:
            return 1
        if entry.key in _STEP and _comes_next(stack[2], entry):
            return 2
    return next((index for index in range(len(stack) - 1, 0, -1) if _may_hold(stack[index], entry)), 0)


def _may_hold(parent: Entry, entry: Entry) -> bool:
    if not entry.key:
        return True
    if parent.key in _MEMBERS:
        return entry.key in _MEMBERS[parent.key]
    if entry.key in _HOLDERS and not entry.text:
        return parent.key.endswith(_HOLDERS[entry.key])
    if parent.key == "nodes":
        return not entry.text
    if parent.key in ("lastState", "allocatedResources", "resources", "user") and entry.key in _CONTAINER.split():
        return False
    return _comes_next(parent, entry)


def _comes_next(parent: Entry, entry: Entry) -> bool:
    return not parent.children or "" < parent.children[-1].key.lower() < entry.key.lower()


def _map(root: Entry) -> Body:
    return value if isinstance(value := _value(root), dict) else {}


def _value(entry: Entry) -> Any:
    if not entry.children:
        return _scalar(entry.key, entry.text)
    keyed = [child for child in entry.children if child.key]
    if not keyed:
        return [child.text for child in entry.children]
    is_list = entry.key in _LISTS
    items: list[Body] = [{}]
    previous = ""
    for child in keyed:
        if entry.depth >= 0 and (child.key in items[-1] or (is_list and child.key.lower() < previous)):
            items.append({})
        previous = child.key.lower()
        items[-1].setdefault(child.key, None if child.key in _DROPPED else _value(child))
    items = [{key: value for key, value in item.items() if value is not None} for item in items]
    return items if is_list or len(items) > 1 else items[0]


def _scalar(key: str, text: str) -> Any:
    if text in ("", "<nil>", "null", "{}", "[]"):
        return None
    if key in _TEXTS:
        return text
    amount = number(text)
    return amount if amount is not None else {"true": True, "false": False}.get(text, text)

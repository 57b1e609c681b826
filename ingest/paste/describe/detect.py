"""Finds where a `kubectl describe` starts, and what kind of object it is about."""

from textwrap import dedent

from ingest.decode.fields import get, group_of
from ingest.kind_entry import Kind
from ingest.kinds import ACCESSORIES, AUTOSCALER, CLAIM, NODE, POD
from ingest.paste.commands import Command
from ingest.paste.describe import argo
from ingest.paste.describe.built_in import (
    autoscaler_description,
    claim_description,
    node_description,
    workload_description,
)
from ingest.paste.describe.custom_resources import SECTIONS, outline
from ingest.paste.describe.key_values import METADATA, Fields, metadata, split
from ingest.paste.describe.pod import pod_description
from ingest.paste.fragments import kind_shown, name_shown
from ingest.paste.model import Body, Detail, PastedObject, Target, complete_owners
from ingest.paste.names import NAME, Names
from ingest.paste.normalize import is_elision
from ingest.patterns import lazy

_AFTER_NAME = {"Labels", "Roles", "Role", "Priority", "Node", "Selector", "CreationTimestamp", "StorageClass"}
_AFTER_NAME |= {
    "Service Account",
    "PriorityClassName",
    "Min available",
    "Max unavailable",
    "Start Time",
    "ServiceAccount",
}
_FRAGMENT = lazy(
    r"(?:Init )?Containers:|(?:Last )?State: +(?:Waiting|Running|Terminated)|Controlled By: +\S+|Container ID:.*"
    r"|Status:(?: +(?:Pending|Running|Succeeded|Failed|Terminating.*))?|Conditions:|Metadata:|Spec:|API Version: +\S+"
    r"|Namespace: +\S+|Node: +\S+/\S*|Taints: +\S+|Capacity:|Allocatable:|QoS Class: +\w+|Image: +\S+"
    r"|(?:Application State|Model Status|Components):|Job (?:Deployment )?Status: +\w+|STEP +(?:TEMPLATE +)?PODNAME .*"
    r"|(?:Last (?:Transition|Update|Probe) Time|Message):  .*|Reason: +(?:OOMKilled|Error)"
)
_DISTINCTIVE_KEYS = (
    ("node", {"Roles", "Taints", "Unschedulable", "System Info", "Allocatable", "Non-terminated Pods"}),
    ("pvc", {"Used By", "Mounted By"}),
    ("cronjob", {"Concurrency Policy"}),
    ("job", {"Pods Statuses"}),
    ("daemonset", {"Desired Number of Nodes Scheduled"}),
    ("deployment", {"StrategyType", "NewReplicaSet"}),
    ("statefulset", {"Volume Claims", "Update Strategy"}),
    ("horizontalpodautoscaler", {"Min replicas", "Max replicas"}),
    ("pdb", {"Allowed disruptions"}),
    ("pod", {"QoS Class", "Restart Count", "Last State"}),
)
"""Keys that only one kind's description has."""
_LIKELY_KEYS = (
    ("replicaset", {"Pods Status"}),
    ("pvc", {"Volume"}),
    ("pod", {"Containers", "Init Containers", "State", "Node", "Controlled By", "Container ID", "Start Time", "IP"}),
)
_BUILT_IN = ("", "apps", "batch", "policy")
_POD_PHASE = lazy(r"Status: +(?:Pending|Running|Succeeded|Failed|Terminating)")
_NAME = lazy(NAME)


def starts_named(lines: list[str], index: int) -> bool:
    """Tells whether a description surely starts here. A volume's or template's `Name:` has other keys after it."""
    if not lines[index].lstrip().startswith("Name:"):
        return False
    second, third = (split(line)[0] for line in [*lines[index + 1 : index + 3], "", ""][:2])
    if second == "Namespace":
        return third in _AFTER_NAME or index == 0 or not lines[index - 1]
    return second in ("Roles", "Role", "Labels")


def may_start(line: str) -> bool:
    """Tells whether a description, or a piece of one, can start at this line when none is being read."""
    key, value = split(line)
    return bool(_NAME.fullmatch(value) if key == "Name" else _FRAGMENT.fullmatch(line.strip()[:400]))


def described(lines: list[str], command: Command, names: Names) -> PastedObject | None:
    """Reads a description, if its kind can be told. The name is empty if neither text nor command gives it."""
    lines = dedent("\n".join(lines)).split("\n")
    if split(lines[0])[0] == "Reason" and any(split(line)[0] == "Exit Code" for line in lines[:3]):
        lines.insert(0, "State: Terminated")
    top = next((index for index, line in enumerate(lines) if line.strip()[:-1] in SECTIONS), len(lines))
    head = Fields(lines[:top], (*METADATA, "API Version", "Kind"))
    asked = names.find(command.resource) if command.verb == "describe" else None
    is_argo = argo.is_workflow(lines)
    kind = names.get("workflow") if is_argo else _kind(head, lines, command, asked, names)
    if kind is None and "Namespace" in head and any(_POD_PHASE.match(line.strip()) for line in lines):
        kind = POD
    if kind is None:
        return None
    name = head.value("Name") if split(lines[0])[0] == "Name" else ""
    if not _NAME.fullmatch(name):
        name = command.name if kind == asked else ""
    namespace = head.value("Namespace") if _NAME.fullmatch(head.value("Namespace")) else command.namespace
    whole = not any(map(is_elision, lines))

    body: Body
    if is_argo:
        body = argo.workflow(lines)
    elif kind == POD:
        body = pod_description(lines, names)
    elif kind == NODE:
        body = node_description(lines, names)
    elif kind == CLAIM:
        body = claim_description(lines, names)
    elif kind == AUTOSCALER:
        body = autoscaler_description(lines, names)
    elif kind in ACCESSORIES:
        body = {}  # Selectors and backends are read only from JSON and YAML.
    elif kind.group in _BUILT_IN and "Kind" not in head:
        body = workload_description(kind, lines, names)
    else:
        body = outline(kind, lines[top:] if top < len(lines) else _as_status(lines))
        body["metadata"] = _usable(body.get("metadata", {})) | metadata(head, names)
        if whole and "spec" in body and get(body, "metadata.creationTimestamp") and not command.filtered:
            body.setdefault("status", {})  # That its controller has written none is worth knowing.
    if not name:
        shown, name = name_shown(kind, body)
        namespace = namespace or shown
    owner_shown = whole and "Labels" in head and "status" in body and not command.filtered
    detail = Detail.DESCRIPTION if "status" in body else Detail.MENTION
    return PastedObject(Target(kind, name, namespace), body, detail, owner_shown=owner_shown)


def _as_status(lines: list[str]) -> list[str]:
    """Puts back the headings above a piece that was cut from a status."""
    key = split(lines[0])[0]
    if key in METADATA or key == "API Version":
        return []
    if key.endswith((" Time", "Message")):
        return ["Status:", "Conditions:", *map(str.strip, lines)]
    # A piece is still indented if a message's further lines, which kubectl does not indent, are in it.
    return ["Status:", *(lines if lines[0].startswith(" ") else (f"  {line}" for line in lines))]


def _kind(head: Fields, lines: list[str], command: Command, asked: Kind | None, names: Names) -> Kind | None:
    keys = {split(line)[0] for line in lines}
    if "API Version" in head and head.value("Kind").isalnum():
        group = group_of(head.value("API Version"))
        return names.catalog.get(group, head.value("Kind")) if group else names.get(head.value("Kind"))
    if asked and not keys.isdisjoint(("Spec", "Metadata")):
        return asked
    if word := next((word for word, expected in _DISTINCTIVE_KEYS if not keys.isdisjoint(expected)), None):
        return names.get(word)
    if command.verb == "describe" and command.resource:
        return asked or names.get(command.resource)
    if (shown := kind_shown("\n".join(lines), names)) and shown.group not in _BUILT_IN and "Controlled By" not in keys:
        return shown
    word = next((word for word, expected in _LIKELY_KEYS if not keys.isdisjoint(expected)), None)
    return names.get(word) if word and "Spec" not in keys else None


def _usable(meta: Body) -> Body:
    """Keeps the metadata that is well formed, so that a cut or a lost indent does not cost the whole object."""
    shapes = {"uid": str, "creationTimestamp": str, "deletionTimestamp": str, "generation": int, "finalizers": list}
    kept = {key: meta[key] for key, shape in shapes.items() if isinstance(meta.get(key), shape)}
    owners = complete_owners(meta)
    return kept | ({"ownerReferences": owners} if owners else {})

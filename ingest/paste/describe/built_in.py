"""Reads `kubectl describe` of nodes, claims and the built-in workloads, each of which has a layout of its own."""

from ingest.kind_entry import Kind
from ingest.paste.describe.key_values import METADATA, Fields, metadata
from ingest.paste.model import TAINT_EFFECT, Body, number, put
from ingest.paste.names import Names, api_version
from ingest.paste.times import DATE, parse_time
from ingest.patterns import lazy

_NODE = (
    *METADATA,
    "Roles",
    "Taints",
    "Unschedulable",
    "Lease",
    "RenewTime",
    "Conditions",
    "Addresses",
    "Capacity",
    "Allocatable",
    "System Info",
    "Non-terminated Pods",
    "Allocated resources",
)
_NODE_CONDITION = lazy(rf"(\S++) ++(True|False|Unknown)(?: ++({DATE}) ++({DATE}))?(?: ++(\S++))?(?: ++(.*))?")
_TAINT = lazy(rf"([\w./-]++)(?:=([\w.-]*+))?:({TAINT_EFFECT})")
_CLAIM = (*METADATA, "StorageClass", "Status", "Volume", "Finalizers", "Capacity", "Access Modes")
_AUTOSCALER = (*METADATA, "Reference", "Metrics", "Min replicas", "Max replicas", "Conditions")
_AUTOSCALER_CONDITION = lazy(r"(?P<type>\w++) ++(?P<status>True|False) ++(?P<reason>\w++) *+(?P<message>.*)")
_SINGLE_COUNTS = {
    "Parallelism": "parallel",
    "Desired Number of Nodes Scheduled": "desired",
    "Current Number of Nodes Scheduled": "current",
    "Number of Nodes Scheduled with Available Pods": "ready",
}
_BUDGET = {"Allowed disruptions": "disruptionsAllowed", "Current": "currentHealthy", "Desired": "desiredHealthy"}
_BUDGET |= {"Total": "expectedPods"}
_WORKLOAD = (
    *METADATA,
    *_SINGLE_COUNTS,
    *_BUDGET,
    "Selector",
    "Node-Selector",
    "Replicas",
    "Pods Status",
    "Schedule",
    "Pods Statuses",
    "Start Time",
    "Completed At",
    "Suspend",
    "Last Schedule Time",
    "Concurrency Policy",
    "Pod Template",
    "Conditions",
    "OldReplicaSets",
    "NewReplicaSet",
    "Status",
)
_TALLY = lazy(r"(?<!\d)(\d{1,9}) ([A-Za-z]++)")
_TALLIED = {"desired": "desired", "total": "current", "current": "current", "Active": "current", "available": "ready"}
_TALLIED |= {"Succeeded": "succeeded", "Failed": "failed"}


def node_description(lines: list[str], names: Names) -> Body:
    fields = Fields(lines, _NODE)
    body: Body = {"metadata": metadata(fields, names)}
    matches = filter(None, (_TAINT.fullmatch(text) for line in fields.lines("Taints") for text in line.split(",")))
    taints = [{"key": match[1], "value": match[2] or "", "effect": match[3]} for match in matches]
    put(body, "spec.taints", taints or None)
    put(body, "spec.unschedulable", fields.value("Unschedulable") == "true" if "Unschedulable" in fields else None)
    put(body, "spec.renewTime", parse_time(fields.value("RenewTime")))  # The Lease's, which dates the paste.
    conditions = [
        {
            "type": row[1],
            "status": row[2],
            "lastHeartbeatTime": parse_time(row[3] or ""),
            "lastTransitionTime": parse_time(row[4] or ""),
            "reason": row[5],
            "message": row[6],
        }
        for row in filter(None, map(_NODE_CONDITION.fullmatch, fields.lines("Conditions")))
    ]
    put(body, "status.conditions", conditions or None)
    put(body, "status.capacity", fields.quantities("Capacity") or None)
    put(body, "status.allocatable", fields.quantities("Allocatable") or None)
    return body


def claim_description(lines: list[str], names: Names) -> Body:
    fields = Fields(lines, _CLAIM)
    body: Body = {"metadata": metadata(fields, names)}
    put(body, "metadata.finalizers", fields.value("Finalizers").strip("[]").split() or None)
    put(body, "spec.storageClassName", fields.value("StorageClass") or None)
    put(body, "status.phase", fields.value("Status").partition(" ")[0] or None)
    return body


def autoscaler_description(lines: list[str], names: Names) -> Body:
    fields = Fields(lines, _AUTOSCALER)
    body: Body = {"metadata": metadata(fields, names)}
    word, _, name = fields.value("Reference").partition("/")
    if name:
        kind = names.get(word)
        put(body, "spec.scaleTargetRef", {"apiVersion": api_version(kind), "kind": kind.kind, "name": name})
    rows = filter(None, map(_AUTOSCALER_CONDITION.fullmatch, fields.lines("Conditions")))
    put(body, "status.conditions", [row.groupdict() for row in rows] or None)
    return body


def workload_description(kind: Kind, lines: list[str], names: Names) -> Body:
    fields = Fields(lines, _WORKLOAD)
    body: Body = {"metadata": metadata(fields, names)}
    counts = {name: number(fields.value(key)) for key, name in _SINGLE_COUNTS.items() if key in fields}
    # Only a Deployment says how many pods are ready. Elsewhere, those that run are the most that can be.
    tallied = _TALLIED | {"Running": "current" if "Pods Statuses" in fields else "ready"}
    for key in ("Replicas", "Pods Status", "Pods Statuses"):
        for amount, word in _TALLY.findall(fields.value(key)[:200]):
            counts.setdefault(tallied.get(word, ""), int(amount))
    for name, amount in counts.items():
        put(body, kind.counts.get(name, ""), amount)
    for key, name in _BUDGET.items():
        put(body, f"status.{name}", number(fields.value(key)))
    conditions = fields.conditions()
    if completed := parse_time(fields.value("Completed At")):
        conditions.append({"type": "Complete", "status": "True", "lastTransitionTime": completed})
    put(body, "status.conditions", conditions or None)
    put(body, "status.lastScheduleTime", parse_time(fields.value("Last Schedule Time")))
    put(body, "status.startTime", parse_time(fields.value("Start Time")))
    put(body, "metadata.creationTimestamp", parse_time(fields.value("Start Time")))
    put(body, "spec.selector.matchLabels", fields.labels("Selector") or None)
    put(body, "spec.schedule", fields.value("Schedule") or None)
    put(body, "spec.concurrencyPolicy", fields.value("Concurrency Policy") or None)
    put(body, "spec.suspend", fields.value("Suspend").lower() == "true" or None)
    if "Schedule" in fields:
        body.setdefault("status", {})
    return body

"""Reads `kubectl describe pod`, or any part of it."""

from ingest.paste.describe.key_values import METADATA, Fields, metadata, split
from ingest.paste.model import TAINT_EFFECT, UNKNOWN_CODE, Body, number, put
from ingest.paste.names import Names
from ingest.paste.tables.pod_rows import has_run, phase_of, readiness_of
from ingest.paste.times import parse_time
from ingest.patterns import lazy

_SECTIONS = (
    "Init Containers",
    "Containers",
    "Ephemeral Containers",
    "Readiness Gates",
    "Conditions",
    "Volumes",
    "QoS Class",
    "Node-Selectors",
    "Tolerations",
    "Topology Spread Constraints",
)
_HEAD = (
    *METADATA,
    "Priority",
    "Runtime Class Name",
    "Service Account",
    "Node",
    "Start Time",
    "Status",
    "Reason",
    "Message",
    "IP",
    "IPs",
    "Termination Grace Period",
    "SeccompProfile",
    "Created By",
    "NominatedNodeName",
    "Resources",
)
_OPENING = ("Container ID", "Image", "State", "Last State")
_CONTAINER = (
    *_OPENING,
    "Image ID",
    "Port",
    "Ports",
    "Host Port",
    "Host Ports",
    "SeccompProfile",
    "Command",
    "Args",
    "Ready",
    "Restart Count",
    "Limits",
    "Requests",
    "Liveness",
    "Readiness",
    "Startup",
    "Mounts",
    "Devices",
)
_STATE = ("Reason", "Message", "Exit Code", "Signal", "Started", "Finished")
_PHASES = ("Pending", "Running", "Succeeded", "Failed", "Unknown")
_CONTAINER_NAME = lazy(r"[a-z0-9][a-z0-9-]{0,62}:")
_DELAY = lazy(r" delay=(\d{1,9})s ")
_TOLERATION = lazy(rf"(?:op=Exists|([\w./-]*+)(?:=([\w.-]*+))?(?::({TAINT_EFFECT}))?(?: ++op=Exists)?)(?: for \d++s)?")


def pod_description(lines: list[str], names: Names) -> Body:
    """Builds a pod from its description. The pod has a `status` only if the text shows one."""
    sections = Fields(_without_environment(lines), _SECTIONS)
    # A fragment may start in the middle of a container.
    cut = next((index for index, line in enumerate(sections.head) if split(line)[0] in _OPENING), len(sections.head))
    cut -= 0 < cut < len(sections.head) and _CONTAINER_NAME.fullmatch(sections.head[cut - 1].strip()) is not None
    head = Fields(sections.head[:cut], _HEAD)
    stray = _containers(sections.head[cut:])
    inits, mains = _containers(sections.raw("Init Containers")[1:]), _containers(sections.raw("Containers")[1:])
    (inits if "Containers" in sections else mains).extend(stray)

    body: Body = {"metadata": metadata(head, names)}
    # Creation is not shown, and the kubelet's start follows it by as long as scheduling took.
    put(body, "metadata.creationTimestamp", parse_time(head.value("Start Time")))
    put(body, "spec.nodeName", head.value("Node").partition("/")[0] or None)
    put(body, "spec.runtimeClassName", head.value("Runtime Class Name") or None)
    put(body, "spec.initContainers", [spec for spec, _ in inits] or None)
    put(body, "spec.containers", [spec for spec, _ in mains] or None)
    put(body, "spec.nodeSelector", sections.labels("Node-Selectors") or None)
    put(body, "spec.tolerations", _tolerations(sections.lines("Tolerations")) or None)
    put(body, "spec.volumes", _volumes(sections.lines("Volumes")) or None)
    whole = Fields(head.raw("Resources"), ("Limits", "Requests"))
    put(body, "spec.resources.limits", whole.quantities("Limits") or None)
    put(body, "spec.resources.requests", whole.quantities("Requests") or None)

    init_states, states = ([status for _, status in group if status] for group in (inits, mains))
    if any(map(has_run, states)):
        # Only a sidecar is still going once the main containers have started.
        for spec, status in inits:
            if status and "terminated" not in status["state"]:
                spec["restartPolicy"] = "Always"
    word = head.value("Status").partition(" ")[0]
    if word in (*_PHASES, "Terminating") or init_states or states:
        put(body, "status.phase", word if word in _PHASES else phase_of(states))
        put(body, "status.reason", head.value("Reason") or None)
        put(body, "status.message", "\n".join(head.lines("Message")) or None)
        put(body, "status.nominatedNodeName", head.value("NominatedNodeName") or None)
        put(body, "status.conditions", sections.conditions() or readiness_of(states))
        put(body, "status.initContainerStatuses", init_states or None)
        put(body, "status.containerStatuses", states or None)
    return body


def _volumes(lines: list[str]) -> list[Body]:
    sources = {"ClaimName": ("persistentVolumeClaim", "claimName"), "Reference": ("image", "reference")}
    return [{sources[key][0]: {sources[key][1]: value}} for key, value in map(split, lines) if key in sources]


def _without_environment(lines: list[str]) -> list[str]:
    """Drops environment variables, up to the next certain key: a value may span lines and look like anything."""
    kept, inside = [], False
    for index, line in enumerate(lines):
        key, value = split(line)
        if key in ("Environment", "Environment Variables from"):
            inside = value != "<none>"
            kept.append("Mounts:")
            continue
        inside = inside and not (key == "Mounts" or (key in _SECTIONS and not value) or _starts_container(lines, index))
        if not inside:
            kept.append(line)
    return kept


def _starts_container(lines: list[str], index: int) -> bool:
    following = lines[index + 1] if index + 1 < len(lines) else ""
    return _CONTAINER_NAME.fullmatch(lines[index].strip()) is not None and split(following)[0] in _OPENING


def _containers(lines: list[str]) -> list[tuple[Body, Body | None]]:
    lines = [line for line in lines if line.strip(" .\u2026") or not line]
    groups: list[tuple[str, list[str]]] = []
    has_state = False
    for index, line in enumerate(lines):
        key = split(line)[0]
        if _starts_container(lines, index) or (index == 0 and _CONTAINER_NAME.fullmatch(line.strip())):
            groups.append((key, []))
            has_state = False
            continue
        if (key in _OPENING and not groups) or (key == "State" and has_state):
            groups.append(("", []))  # grep, or a cut, took the name.
        has_state = has_state or key == "State"
        if groups:
            groups[-1][1].append(line)
    return [_container(name, Fields(group, _CONTAINER)) for name, group in groups]


def _container(name: str, fields: Fields) -> tuple[Body, Body | None]:
    spec: Body = {"name": name, "image": fields.value("Image")}
    put(spec, "command", fields.lines("Command") or None)
    put(spec, "args", fields.lines("Args") or None)
    put(spec, "resources.limits", fields.quantities("Limits") or None)
    put(spec, "resources.requests", fields.quantities("Requests") or None)
    for probe in ("Liveness", "Readiness", "Startup"):
        if delay := _DELAY.search(" ".join(fields.lines(probe))):
            spec[f"{probe.lower()}Probe"] = {"initialDelaySeconds": int(delay[1])}
    state, last = _state(fields.raw("State")), _state(fields.raw("Last State"))
    if not state and not last:
        return spec, None
    if not state:
        state, last = last, {}
    restarts = number(fields.value("Restart Count")) or 0
    ready = fields.value("Ready") == "True"
    return spec, {"name": name, "state": state, "lastState": last, "ready": ready, "restartCount": restarts}


def _state(lines: list[str]) -> Body:
    word, fields = lines[0].lower() if lines else "", Fields(lines[1:], _STATE)
    state: Body = {"reason": fields.value("Reason"), "message": "\n".join(fields.raw("Message")).strip()}
    if word == "running":
        state = {"startedAt": parse_time(fields.value("Started"))}
    elif word == "terminated":
        code = number(fields.value("Exit Code"))
        state["exitCode"] = code if code is not None else 0 if state["reason"] == "Completed" else UNKNOWN_CODE
        state |= {"startedAt": parse_time(fields.value("Started")), "finishedAt": parse_time(fields.value("Finished"))}
    return {word: state} if word in ("waiting", "running", "terminated") else {}


def _tolerations(lines: list[str]) -> list[Body]:
    """Parses tolerations. One with no value is taken for `op=Exists`, which kubectl did not print before 1.19."""
    matches = filter(None, map(_TOLERATION.fullmatch, lines))
    return [
        {
            "key": match[1] or "",
            "value": match[2] or "",
            "effect": match[3] or "",
            "operator": "Equal" if match[2] else "Exists",
        }
        for match in matches
        if match[0].strip(".")
    ]

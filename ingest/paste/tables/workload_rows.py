"""Turns the rows of `kubectl get` into objects. A workload's columns go to the paths in its catalog entry."""

import re

from ingest.decode.conventions import may_be_workload
from ingest.kind_entry import Kind
from ingest.kinds import ACCESSORIES, CLAIM, NODE, POD
from ingest.paste.commands import Command
from ingest.paste.model import Body, Detail, PastedObject, Target, number, put
from ingest.paste.names import NAME, Names
from ingest.paste.tables.cells import Header
from ingest.paste.tables.pod_rows import POD_WORDS, pod_row
from ingest.paste.times import AGE, parse_time
from ingest.patterns import lazy

_DISTINCTIVE_COLUMNS = (
    ("pod", {"READY", "STATUS", "RESTARTS"}),
    ("node", {"STATUS", "VERSION"}),
    ("pvc", {"STATUS", "VOLUME", "CAPACITY"}),
    ("daemonset", {"DESIRED", "NODE SELECTOR"}),
    ("deployment", {"UP-TO-DATE", "AVAILABLE"}),
    ("replicaset", {"DESIRED", "CURRENT", "READY"}),
    ("job", {"COMPLETIONS", "DURATION"}),
    ("job", {"DESIRED", "SUCCESSFUL"}),
    ("cronjob", {"SCHEDULE", "SUSPEND", "ACTIVE"}),
    ("inferenceservice", {"URL", "LATESTREADYREVISION"}),
    ("ksvc", {"URL", "LATESTCREATED"}),
    ("revision", {"CONFIG NAME", "GENERATION"}),
    ("rayjob", {"JOB STATUS", "DEPLOYMENT STATUS"}),
    ("sparkapplication", {"STATUS", "ATTEMPTS", "FINISH"}),
    ("workflow", {"STATUS", "AGE", "MESSAGE"}),
)
"""The columns that show a table's kind when no command does. The first match wins."""

_KNATIVE_PART = lazy(r"knative|^(?:all|kpa|pa|sks|rt|king|kingress|routes?|podautoscalers?|serverlessservices?)$")
"""A row does not show that these have an owner, and some are not Ready whenever their model is scaled to zero."""
_STATES = ("DEPLOYMENT STATUS", "TYPE", "STATE", "PHASE", "TERMINALSTATE", "STATUS")
_POD_COLUMNS = "READY STATUS RESTARTS AGE IP NODE"
_UNHEADED = tuple(
    (lazy(rf"(?:({NAME}) ++)??(?:[a-z.\d-]{{1,200}}+/)?{NAME} ++(?:{shape})"), kind, columns)
    for shape, kind, columns in (
        (rf"\d++/\d++ ++[A-Z]\S*+ ++\d++(?: \({AGE} ago\))? ++{AGE}(?: |$)", "pod", _POD_COLUMNS),
        (rf"(?:Not)?Ready\S*+ ++\S++ ++{AGE} ++v\d", "node", "STATUS ROLES AGE VERSION"),
        (rf"\d++/\d++ ++\d++ ++\d++ ++{AGE}(?: |$)", "deployment", "READY UP-TO-DATE AVAILABLE AGE"),
        (
            rf"(?:\d++ ++){{5}}\S++ ++{AGE}(?: |$)",
            "daemonset",
            "DESIRED CURRENT READY UP-TO-DATE AVAILABLE SELECTOR AGE",
        ),
        (rf"(?:\d++ ++){{3}}{AGE}$", "replicaset", "DESIRED CURRENT READY AGE"),
        (rf"(?:[A-Z]\w++ ++)?\d++/\d++ ++{AGE} ++{AGE}$", "job", "STATUS COMPLETIONS DURATION AGE"),
        (rf"\d++/\d++ ++{AGE}$", "", "READY AGE"),
        (rf"[A-Z]\w++ ++(?:True|False) ++{AGE}$", "", "TYPE STATUS AGE"),
        (rf"(?:\S++ ++)?(?:True|False|Unknown) (?:.* )?{AGE}$", "", "URL READY AGE"),
        (rf"[A-Z]\w++ (?:.* )?{AGE}(?: |$)", "", "STATUS AGE MESSAGE"),
    )
)
"""Rows that lost their header to grep. Those with no kind are read only when a command or a prefix gives one."""
_LOOSE_POD = lazy(
    rf"(?:(?P<NAMESPACE>{NAME}) ++)??(?:pod/)?(?P<NAME><?[a-z\d][\w.*-]{{0,252}}+>?) ++(?:[\u25cf\u24bb] ++)?"
    r"(?P<READY>\d{1,3}/\d{1,3})\u0394? ++(?:(?P<BEFORE>\d{1,9}) ++)?"
    rf"(?P<STATUS>(?:Init:)?(?:{POD_WORDS}|\d/\d))\u0394?(?: ++(?P<RESTARTS>\d{{1,9}}(?: \({AGE} ago\))?))?"
    r"(?P<REST> .*)?"
)


def unheaded(line: str, command: Command, names: Names) -> tuple[Header, str] | None:
    """Returns the header that a row without one must have had, and the kind that the row's shape suggests."""
    line = line.strip()[:2000]
    for shape, kind, columns in _UNHEADED:
        if match := shape.match(line):
            named = "/" in "".join(line.split()[:2]).rstrip("/0123456789")
            if kind or named or (command.verb == "get" and names.find(command.resource)):
                return Header(("NAMESPACE",) * bool(match[1]) + ("NAME", *columns.split())), kind
    return None


def loose_pod_cells(line: str) -> dict[str, str] | None:
    """Reads a pod's row that fits no header: one from k9s, one that was cut short, or one with its name hidden."""
    if not (match := _LOOSE_POD.fullmatch(line.strip()[:2000])):
        return None
    cells = {key: text for key, text in match.groupdict().items() if text}
    if not (match["RESTARTS"] or match["BEFORE"] or re.search(r"[-_<]", match["NAME"])):
        return None  # Such as a log's `step 3/7 Running`.
    cells["RESTARTS"] = cells.get("RESTARTS") or cells.get("BEFORE", "0")
    cells["NAME"] = re.sub(r"[_*]", "-", cells["NAME"].strip("<>").lower())
    age = next((word for word in reversed(cells.pop("REST", "").split()) if re.fullmatch(AGE, word)), "")
    return cells | {"AGE": age}


def kind_of(header: Header) -> str:
    return next((kind for kind, columns in _DISTINCTIVE_COLUMNS if columns.issubset(header.columns)), "")


def resolve(cells: dict[str, str], suggested: str, command: Command, names: Names) -> Kind | None:
    """Returns a row's kind: by its name's prefix, else its columns, else the command, which may be an earlier one."""
    prefix = cells["NAME"].rpartition("/")[0]
    asked = command.resource if command.verb == "get" else ""
    if suggested == "deployment" and (named := names.find(asked)) and named.kind == "Rollout":
        suggested = ""  # Its columns are those of an old Deployment.
    if prefix or not suggested or (asked and suggested in ("replicaset", "inferenceservice", "workflow")):
        return names.find(prefix or asked) or _unlisted(prefix or asked, cells, names)
    return names.find(suggested)


def _unlisted(resource: str, cells: dict[str, str], names: Names) -> Kind | None:
    """Returns a custom kind that the catalog lacks, if its group is given or its row shows a Ready condition."""
    kind = names.get(resource)
    has_condition = cells.get("READY") in ("True", "False", "Unknown") and re.fullmatch(NAME, resource)
    is_judged = has_condition or may_be_workload(kind.group, kind.kind)
    return kind if is_judged and not _KNATIVE_PART.search(resource) else None


def row_object(kind: Kind, header: Header, cells: dict[str, str], command: Command) -> PastedObject:
    reader = {POD.kind: pod_row, NODE.kind: _node, CLAIM.kind: _claim}.get(kind.kind)
    shown = reader(cells) if reader else _workload(kind, cells)
    if kind.started and set(_STATES).isdisjoint(header.columns):
        shown = None  # With no column for its state, it would pass for one that its controller has not touched.
    if kind in ACCESSORIES:
        shown = None  # Its row lacks what is judged.
    body = shown or {}
    if kind.started and shown is not None and not shown.get("status"):
        put(body, "metadata.generation", 1)  # Its state is shown and empty, so this is all that the API has.
    put(body, "metadata.creationTimestamp", parse_time(cells.get("AGE", "")))
    pairs = (label.partition("=") for label in cells.get("LABELS", "").split(","))
    put(body, "metadata.labels", command.labels | {key: value for key, sign, value in pairs if sign} or None)
    target = Target(kind, cells["NAME"].rpartition("/")[2], cells.get("NAMESPACE", command.namespace))
    return PastedObject(target, body, Detail.MENTION if shown is None else Detail.ROW)


def _node(cells: dict[str, str]) -> Body | None:
    words = cells.get("STATUS", "").split(",")
    # NotReady stands for both False and Unknown.
    ready = {"Ready": "True", "NotReady": "False", "Unknown": "Unknown"}.get(words[0])
    spec = {"unschedulable": "SchedulingDisabled" in words}
    return {"spec": spec, "status": {"conditions": [{"type": "Ready", "status": ready}]}} if ready else None


def _claim(cells: dict[str, str]) -> Body | None:
    if "STATUS" not in cells:
        return None
    body: Body = {"status": {"phase": cells["STATUS"]}}
    put(body, "spec.storageClassName", cells.get("STORAGECLASS"))
    return body


def _workload(kind: Kind, cells: dict[str, str]) -> Body:
    body: Body = {}
    conditions = []
    ready, slash, desired = cells.get("READY", "").partition("/")
    counts = {"desired": desired or cells.get("DESIRED", ""), "ready": ready or cells.get("AVAILABLE", "")}
    # Where the row does not say how many pods exist, a count of zero would claim that none does.
    counts["current"] = cells.get("CURRENT") or (
        max(ready, cells.get("UP-TO-DATE", desired), key=_size) if slash else ""
    )
    done, _, wanted = cells.get("COMPLETIONS", "").partition("/")
    if "SUCCESSFUL" in cells:
        done, wanted = cells["SUCCESSFUL"], cells.get("DESIRED", "")
    for name, text in (counts | {"succeeded": done}).items():
        put(body, kind.counts.get(name, ""), number(text))

    word = next((cells[column] for column in _STATES if column in cells), "Complete" if done and done == wanted else "")
    if kind.phase:
        put(body, kind.phase, word or None)
        put(body, kind.message, cells.get("MESSAGE"))
    elif word:
        conditions.append({"type": word, "status": cells.get("STATUS", "True") if "TYPE" in cells else "True"})
    if ready in ("True", "False", "Unknown"):
        conditions.append({"type": "Ready", "status": ready, "reason": cells.get("REASON", "")})
    conditions += [
        {"type": column.title(), "status": cells[column]} for column in ("ADMITTED", "FINISHED") if column in cells
    ]
    if cells.get("SUCCEEDED") in ("True", "False"):
        conditions.append({"type": "Succeeded", "status": cells["SUCCEEDED"], "reason": cells.get("REASON", "")})
    put(body, "status.conditions", conditions or None)
    put(body, kind.counts.get("allowed", ""), number(cells.get("ALLOWED DISRUPTIONS", "")))
    put(body, kind.details.get("last_run", ""), parse_time(cells.get("LAST SCHEDULE", "")))
    put(body, kind.details.get("cron", ""), cells.get("SCHEDULE"))
    put(body, kind.details.get("zone", ""), cells.get("TIMEZONE"))
    if word == "Suspended" or cells.get("SUSPEND", cells.get("SUSPENDED", "")).lower() == "true":
        put(body, "spec.suspend", True)
    return body


def _size(text: str) -> int:
    return number(text) or 0

"""Rebuilds a custom resource from the outline that `kubectl describe` prints for any kind it has no layout for.

kubectl turns `lastTransitionTime` into `Last Transition Time`, sorts each map's keys, and prints a list's items one
after another with no mark between them. So an item ends where the order starts again. Where indentation is lost,
that order and the shapes in `_MEMBERS` are all there is to tell where a map ends.
"""

import re
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from ingest.kinds import Kind
from ingest.paste.found import Body, get, number, put
from ingest.paste.keyed import split
from ingest.paste.tidy import indent, is_elision

SECTIONS = ("Metadata", "Spec", "Status")
MOST_DEPTH = 40

_CONDITION = "lastHeartbeatTime lastProbeTime lastTransitionTime lastUpdateTime message observedGeneration reason"
_MEMBERS = {
    key: set(members.split())
    for key, members in {
        "conditions": f"{_CONDITION} severity status transitionID type deploymentState",
        "ownerReferences": "apiVersion blockOwnerDeletion controller kind name uid",
        "parameterAssignments": "name value",
        "applicationState": "errorMessage state",
        "finalizers": "",
    }.items()
}
_LISTS = {"conditions", "ownerReferences", "parameterAssignments", "containers", "initContainers", "podSets", "metrics"}
_LISTS |= {"parameters", "jobsStatus", "replicatedJobs", "replicatedJobsStatus", "tolerations", "volumes", "templates"}
_TEXTS = {"name", "value", "message", "errorMessage", "reason", "resourceVersion", "uid", "namespace", "displayName"}
_DROPPED = ("env", "managedFields")
_TITLE = re.compile(r"[A-Z][\w-]*+(?: [A-Z\d./-][\w.-]*+)*+")
_VERBATIM = re.compile(r"[\w./-]++")


@dataclass
class _Entry:
    key: str
    """Empty for an item in a list of scalars."""
    text: str
    depth: int = 0
    children: list["_Entry"] = field(default_factory=list)


def outline(kind: Kind, lines: list[str]) -> Body:
    """`lines` start at the first of `SECTIONS`."""
    lines = [line for line in lines if not is_elision(line)]
    margin = min((indent(line) for line in lines if line.strip()[:-1] in SECTIONS), default=0)
    indented = any(indent(line) > margin + 1 and split(line)[0] for line in lines[1:4])
    body: Body = {}
    for name, part in _sections(lines, margin, indented):
        entries = list(_entries(part, margin if indented else None))
        root = _Entry(name, "", -1)
        (_nest_by_depth if indented else _nest_by_order)(root, entries)
        body[name] = value if isinstance(value := _value(root), dict) else {}
        if not indented:
            _hoist(body, name, entries, kind)
    return body


def _sections(lines: list[str], margin: int, indented: bool) -> Iterator[tuple[str, list[str]]]:
    """Templates have a Metadata and a Spec of their own, which come after the real ones, and before the real Status."""
    starts: dict[str, int] = {}
    for index, line in enumerate(lines):
        word = line.strip()[:-1]
        is_heading = word in SECTIONS and line.endswith(":") and (not indented or indent(line) <= margin)
        if is_heading and (word == "Status" or starts.keys().isdisjoint((word, "Spec", "Status"))):
            starts[word] = index
    ordered = sorted(starts.items(), key=lambda each: each[1])
    for (word, start), end in zip(ordered, [*(each[1] for each in ordered[1:]), None], strict=False):
        yield word.lower(), lines[start + 1 : end]


def _entries(lines: list[str], margin: int | None) -> Iterator[_Entry]:
    """kubectl does not indent the further lines of a value, so they are whatever is no key after a key with a value."""
    last: _Entry | None = None
    more: list[str] = []
    for line in [*lines, "End:"]:
        label, text = split(line)
        titled = _TITLE.fullmatch(label) is not None
        is_key = titled or _VERBATIM.fullmatch(label) is not None
        if last and last.key and last.text and line != "End:":
            if margin is None:
                spills = not is_key or (last.key.endswith("essage") and not _follows_message(label))
            else:
                spills = not (titled if more else is_key) or not margin < indent(line) <= last.depth
            if spills:
                more.append(line)
                continue
        if last:
            last.text = "\n".join([last.text, *more]).strip() if last.key.endswith("essage") else last.text
            yield last
        more = []
        last = _Entry(camel(label), text, indent(line)) if is_key else _Entry("", line.strip(), indent(line))
        last = last if line.strip() else None


def _follows_message(label: str) -> bool:
    """In a flat outline, `ValueError: ...` inside a message looks like a key. A real key is of plain words."""
    return _TITLE.fullmatch(label) is not None and label.istitle() and label not in ("Error", "Exception", "Warning")


def camel(label: str) -> str:
    """kubectl leaves a key as it is if it has a digit or a dot. Before 1.14 it spaced those out too."""
    if not label[:1].isupper():
        return label
    first, *others = label.split(" ")
    return "".join([first.lower(), *others]).lower() if "-" in label else first.lower() + "".join(others)


def _nest_by_depth(root: _Entry, entries: list[_Entry]) -> None:
    stack = [root]
    for entry in entries:
        while stack[-1].depth >= entry.depth:
            stack.pop()
        stack[-1].children.append(entry)
        if entry.key and not entry.text and len(stack) < MOST_DEPTH:
            stack.append(entry)


def _nest_by_order(root: _Entry, entries: list[_Entry]) -> None:
    stack = [root]
    for entry in entries:
        while len(stack) > 1 and not _may_hold(stack[-1], entry, stack[-2]):
            stack.pop()
        stack[-1].children.append(entry)
        if entry.key and not entry.text and len(stack) < MOST_DEPTH:
            stack.append(entry)


def _may_hold(parent: _Entry, entry: _Entry, grandparent: _Entry) -> bool:
    if not entry.key:
        return True
    if parent.key in _MEMBERS:
        return entry.key in _MEMBERS[parent.key]
    if entry.key in _MEMBERS:
        return False
    # Argo's nodes are a map of maps, by generated names.
    is_node = not entry.text and "-" in entry.key
    if parent.key == "nodes":
        return is_node or not parent.children
    if is_node and grandparent.key == "nodes":
        return False
    return not parent.children or "" < parent.children[-1].key.lower() < entry.key.lower()


def _hoist(body: Body, section: str, entries: list[_Entry], kind: Kind) -> None:
    """The order can leave a field one map too deep. Those that the catalog names are looked for by their last key."""
    paths = [kind.phase, kind.ended, *kind.stopped_by, *kind.counts.values(), "status.startTime"]
    paths += ["metadata.creationTimestamp", "metadata.deletionTimestamp"]
    leaves = {entry.key: entry for entry in entries if entry.text}
    for path in paths:
        leaf = leaves.get(path.rpartition(".")[2])
        if leaf and path.startswith(f"{section}.") and get(body, path) is None:
            put(body, path, _value(leaf))


def _value(entry: _Entry) -> Any:
    if not entry.children:
        return _scalar(entry.key, entry.text)
    keyed = [each for each in entry.children if each.key]
    if not keyed:
        return [each.text for each in entry.children]
    is_list = entry.key in _LISTS
    items: list[Body] = [{}]
    previous = ""
    for each in keyed:
        if entry.depth >= 0 and (each.key in items[-1] or (is_list and each.key.lower() < previous)):
            items.append({})
        previous = each.key.lower()
        items[-1].setdefault(each.key, None if each.key in _DROPPED else _value(each))
    items = [{key: value for key, value in item.items() if value is not None} for item in items]
    return items if is_list or len(items) > 1 else items[0]


def _scalar(key: str, text: str) -> Any:
    if text in ("", "<nil>"):
        return None
    if key in _TEXTS:
        return text
    amount = number(text)
    return amount if amount is not None else {"true": True, "false": False}.get(text, text)

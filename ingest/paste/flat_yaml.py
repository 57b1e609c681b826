"""Reads kubectl's YAML after it has lost its indentation, as it does when pasted into a web page with no fence.

Only what the order of keys gives for sure is kept: Events, and an object's identity, status and the top of its spec.
"""

import re
from collections.abc import Iterator
from itertools import pairwise

from ingest.decode.fields import group_of
from ingest.kinds import POD, Catalog
from ingest.paste.fragments import CONDITION_KEYS, CONTAINER_KEYS
from ingest.paste.model import Body, complete_owners, maps_at, number, put
from ingest.paste.nesting import Entry, by_order
from ingest.paste.normalize import indent, without_elisions
from ingest.patterns import lazy

_KEYED = lazy(r"(?:- )?([\w./-]++):(?: ++(.*))?")
_AFTER_MESSAGE = {"reason", "state", "name", "nodes", "phase", "observedGeneration", "modelRevisionName", "status"}
_AFTER_MESSAGE |= {"metadata", "podIP", "nominatedNodeName"}
_OPENING = lazy(r"apiVersion: \S+\n(?:kind: \w+\nmetadata:$|count: |eventTime: |firstTimestamp: )|action: \S+\napiV")
_EVENT = ("type", "reason", "message", "eventTime", "firstTimestamp", "lastTimestamp")
_MAPS = ("metadata:", "involvedObject:")


def is_flat(lines: list[str], start: int) -> bool:
    near = pairwise(lines[start : start + 10])
    return any(first.strip() in _MAPS and second and indent(second) <= indent(first) for first, second in near)


def objects(lines: list[str], catalog: Catalog) -> Iterator[Body]:
    """Yields the objects in the lines, or raises `ValueError` if there is none."""
    lines = [line.strip() for line in without_elisions(lines) if line.strip()]
    is_list = "items:" in lines[:2]
    starts = [
        index
        for index, line in enumerate(lines)
        if line.startswith("- ") == is_list and _OPENING.match("\n".join(lines[index : index + 3]).removeprefix("- "))
    ]
    if not starts:
        raise ValueError("YAML that has lost its indentation")
    # Outside a list, any further object is a template in the first one's spec.
    for start, end in pairwise([*starts[: None if is_list else 1], len(lines)]):
        own = lines[start:end]
        entries = list(_entries(own[: own.index("kind: List")] if "kind: List" in own[3:] else own))
        yield _event(entries) if "involvedObject:" in own else _object(entries, catalog)


def part(lines: list[str]) -> Body:
    """Reads a piece of a status whose indentation is lost or uneven."""
    entries = list(_entries([line.strip() for line in without_elisions(lines) if line.strip()]))
    first = entries[0].key
    if first in CONDITION_KEYS:
        above = ["conditions"]
    elif first in CONTAINER_KEYS:
        above = ["containerStatuses", *["state"] * (first in ("waiting", "terminated"))]
    else:
        above = []
    return {"status": by_order(POD, "status", [*(Entry(key, "") for key in above), *entries[first == "status" :]])}


def _event(entries: list[Entry]) -> Body:
    keys = [entry.key for entry in entries]
    about = keys.index("involvedObject") if "involvedObject" in keys else 0
    end = next((index for index, entry in enumerate(entries) if (entry.key, entry.text) == ("kind", "Event")), about)
    fields = {entry.key: entry.text for entry in (*entries[:about], *entries[end:]) if entry.text != "null"}
    body: Body = {key: fields[key] for key in _EVENT if key in fields}
    body["involvedObject"] = {entry.key: entry.text for entry in entries[about + 1 : end]}
    put(body, "metadata", {key: fields[key] for key in ("name", "namespace", "creationTimestamp") if key in fields})
    put(body, "series.count" if "lastObservedTime" in fields else "count", number(fields.get("count", "")))
    put(body, "series.lastObservedTime", fields.get("lastObservedTime"))
    return body | {"apiVersion": "v1", "kind": "Event"}


def _object(entries: list[Entry], catalog: Catalog) -> Body:
    version, word = entries[0].text, entries[1].text
    kind = catalog.get(group_of(version), word)
    headings = [(entry.key, index) for index, entry in enumerate(entries) if not entry.text]
    status = max((index for key, index in headings if key == "status"), default=len(entries))
    spec = min((index for key, index in headings if key == "spec" and index < status), default=status)
    body: Body = {"apiVersion": version, "kind": word, "metadata": _metadata(entries[3:spec])}
    body["spec"] = by_order(kind, "spec", entries[spec + 1 : status])
    body["status"] = by_order(kind, "status", entries[status + 1 :])
    if kind == POD:
        body["spec"] = {key: body["spec"][key] for key in ("nodeName", "restartPolicy") if key in body["spec"]}
        for key, source in (("containers", "containerStatuses"), ("initContainers", "initContainerStatuses")):
            states = maps_at(body["status"], source)
            body["spec"][key] = [{"name": state.get("name", ""), "image": state.get("image", "")} for state in states]
    return body


def _entries(lines: list[str]) -> Iterator[Entry]:
    """Yields each key with its value. A message may span lines, and runs until a key that can follow one."""
    groups: list[tuple[str, list[str]]] = []
    for line in lines:
        match = _KEYED.fullmatch(line)
        if groups and groups[-1][0].endswith("essage") and not (match and match[1] in _AFTER_MESSAGE):
            groups[-1][1].append(line)
        else:
            groups.append((match[1], [match[2] or ""]) if match else ("", [line.removeprefix("- ")]))
    for key, parts in groups:
        text = "\n".join(parts[1:]) if parts[0] in ("|", "|-", "|+") else " ".join(parts)
        if len(text) > 1 and text[0] == text[-1] and text[0] in "'\"":
            text = _unquoted(text) or "null"
        yield Entry(key, text)


def _unquoted(text: str) -> str:
    if text[0] == "'":
        return text[1:-1].replace("''", "'")
    return re.sub(r"\\(.)", lambda match: {"n": "\n", "t": " "}.get(match[1], match[1]), text[1:-1])


def _metadata(entries: list[Entry]) -> Body:
    """Rebuilds `metadata`. A label or an owner has a `name` too, so the last before the owners is taken."""
    keys = [entry.key for entry in entries]
    owners = keys.index("ownerReferences") if "ownerReferences" in keys else len(keys)
    name = max((index for index in range(owners) if keys[index] == "name"), default=owners)
    meta: Body = {}
    for entry in (*entries[:name], *entries[name:owners][:2]):
        if entry.key in ("creationTimestamp", "deletionTimestamp", "name", "namespace") and entry.text != "null":
            meta[entry.key] = entry.text
    if "labels" in keys[:name]:
        end = keys.index("managedFields") if "managedFields" in keys[:name] else name
        meta["labels"] = {entry.key: entry.text for entry in entries[keys.index("labels") + 1 : end] if entry.key}
    # The object's own uid comes last, and would pass for the start of one more owner.
    put(meta, "ownerReferences", complete_owners(by_order(POD, "metadata", entries[owners:])) or None)
    put(meta, "generation", number(entries[keys.index("generation")].text) if "generation" in keys else None)
    put(meta, "uid", entries[-1].text if keys[-1:] == ["uid"] else None)
    return meta

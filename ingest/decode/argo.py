"""Reads what went wrong among an Argo Workflow's steps. Its own message only names a child."""

import base64
import zlib
from typing import Any

import msgspec

from ingest.decode.fields import time_of
from ingest.redact import clean
from ingest.signals import WorkflowStep

_MOST = 10
_DEEPEST = 20
_LARGEST = 64 << 20


def steps(nodes: Any, compressed: Any) -> tuple[WorkflowStep, ...]:
    """The pod steps that failed for good, earliest first, and the steps that say why they wait."""
    nodes = nodes or _unpacked(compressed)
    every = [each for each in nodes.values() if isinstance(each, dict)] if isinstance(nodes, dict) else []
    # An attempt under a Retry node has failed for good only once that node has, and so has every step inside it.
    attempts = {
        str(child)
        for each in every
        if each.get("type") == "Retry" and each.get("phase") not in ("Failed", "Error")
        for child in (each["children"] if isinstance(each.get("children"), list) else ())
    }
    inside = {str(each.get("id")): str(each.get("boundaryID")) for each in every}

    def is_excused(node: str | None) -> bool:
        for _ in range(_DEEPEST):
            if node is None or node in attempts:
                break
            node = inside.get(node)
        return node in attempts

    found = []
    for each in sorted(every, key=lambda node: (str(node.get("finishedAt") or "~"), str(node.get("id")))):
        phase, message = each.get("phase"), each.get("message")
        has_failed = phase in ("Failed", "Error") and not is_excused(str(each.get("id")))
        is_paused = each.get("type") == "Suspend" and phase == "Running"
        message = "Suspended" if is_paused else message
        if not isinstance(message, str):
            continue
        is_pod = each.get("type") == "Pod"
        waits = is_paused or (phase == "Pending" and (is_pod or message.startswith("Waiting for ")))
        if waits or (is_pod and has_failed):
            name = clean(str(each.get("displayName") or each.get("name")))
            found.append(
                WorkflowStep(name, clean(message), has_failed, time_of(each.get("startedAt")) if waits else None)
            )
    return tuple(found[:_MOST])


def _unpacked(compressed: Any) -> Any:
    """Past 1 MiB Argo stores the nodes as gzip in base64. Its other codecs, and its database, are not read."""
    if not isinstance(compressed, str):
        return None
    try:
        return msgspec.json.decode(zlib.decompressobj(31).decompress(base64.b64decode(compressed), _LARGEST))
    except (ValueError, zlib.error, msgspec.MsgspecError):
        return None

"""Makes one object of several sightings. The richer wins each field, and of two as rich, the later."""

from functools import reduce
from typing import Any

from ingest.decode.fields import get
from ingest.kinds import POD
from ingest.paste.model import Body, Detail, PastedObject, put

_STARTING = (None, "ContainerCreating", "PodInitializing")
_MOST_ALIKE = 50
"""Of one object's sightings that are as rich as each other. Each costs a pass over all that has been merged so far."""


def merged(sightings: list[PastedObject]) -> PastedObject:
    """Takes them in the order of the text."""
    latest = {index for detail in Detail for index in _positions(sightings, detail)[-_MOST_ALIKE:]}
    return reduce(_pair, (sightings[index] for index in sorted(latest)))


def _positions(sightings: list[PastedObject], detail: Detail) -> list[int]:
    return [index for index, each in enumerate(sightings) if each.detail == detail]


def _pair(earlier: PastedObject, later: PastedObject) -> PastedObject:
    base, top = (later, earlier) if earlier.detail > later.detail else (earlier, later)
    body = _overlay(base.body, top.body)
    if top.target.kind == POD and base.detail > Detail.MENTION:
        body["status"] = _pod_status(earlier, later, top)
    elif earlier.detail > later.detail == Detail.ROW:
        _add_news(body, later.body)
    return PastedObject(top.target, body, top.detail, top.where, earlier.owner_shown or later.owner_shown)


def _overlay(base: Any, top: Any) -> Any:
    if isinstance(base, dict) and isinstance(top, dict):
        return base | {key: _overlay(base.get(key), value) for key, value in top.items()}
    return base if top is None else top


def _add_news(body: Body, row: Body) -> None:
    """A row after a description has the later state, but no reasons. What it agrees on keeps its reasons."""
    for key, value in (row.get("status") or {}).items():
        if key != "conditions":
            put(body, f"status.{key}", _overlay(get(body, f"status.{key}"), value))
    known = get(body, "status.conditions")
    known = [each for each in known if isinstance(each, dict)] if isinstance(known, list) else []
    for news in get(row, "status.conditions") or ():
        if not any((each.get("type"), each.get("status")) == (news["type"], news["status"]) for each in known):
            known = [*(each for each in known if each.get("type") != news["type"]), news]
            put(body, "status.conditions", known)


def _pod_status(earlier: PastedObject, later: PastedObject, top: PastedObject) -> Any:
    """A status is of one moment, so it is taken whole. Mixing two would show a pod both evicted and running."""
    old, new = earlier.body.get("status"), later.body.get("status")
    if later.detail > Detail.ROW:
        return top.body.get("status")
    if earlier.detail > Detail.ROW and _stage(old) == _stage(new):
        return old
    before, after = _containers(old), _containers(new)
    if len(before) == len(after) == 1:
        # How the last run ended shows for a moment in `get -w`, and the CrashLoopBackOff after it does not repeat it.
        ended = get(before[0], "state.terminated") or get(before[0], "lastState.terminated")
        after[0]["name"] = before[0].get("name", "")
        if isinstance(ended, dict) and (after[0].get("restartCount") or "lastState" in after[0]):
            finished = get(after[0], "lastState.terminated.finishedAt")
            after[0]["lastState"] = {"terminated": _overlay(ended, {"finishedAt": finished})}
    return new


def _containers(status: Any) -> list[Body]:
    groups = (get(status, key) for key in ("initContainerStatuses", "containerStatuses"))
    return [each for group in groups if isinstance(group, list) for each in group if isinstance(each, dict)]


def _stage(status: Any) -> str:
    """Coarse, so that the turns of one crash loop are all the same stage."""
    conditions = get(status, "conditions")
    if get(status, "phase") == "Succeeded":
        return "done"
    if isinstance(conditions, list) and any(
        (get(each, "type"), get(each, "status")) == ("Ready", "True") for each in conditions
    ):
        return "ready"
    troubled = any(
        each.get("restartCount")
        or get(each, "state.terminated.exitCode")
        or get(each, "state.waiting.reason") not in _STARTING
        for each in _containers(status)
    )
    return "failing" if troubled or get(status, "phase") == "Failed" else "starting"

"""Decodes every kind that has no decoder of its own, following the paths in its catalog entry.

Custom resources often have open schemas, so a field of the wrong type counts as absent.
"""

from contextlib import suppress
from datetime import datetime
from typing import Any

import msgspec

from ingest import wire
from ingest.fields import condition, identity, seconds
from ingest.kinds import Kind
from ingest.redact import clean
from ingest.signals import Condition, State, Workload


def wire_type(kind: Kind) -> type[wire.Item]:
    """A struct with just the parts of `spec` and `status` that the entry names, so pod templates are skipped."""
    paths = ["spec.selector", "status.conditions", kind.phase, kind.message, kind.ended]
    paths += [*kind.stopped_by, *kind.counts.values()]
    sections: dict[str, set[str]] = {"spec": set(), "status": set()}
    for section, _, rest in (path.partition(".") for path in paths if path):
        sections[section].add(rest.partition(".")[0])
    fields: list[Any] = [
        (section, msgspec.defstruct(section, [(key, Any, None) for key in sorted(keys)]) | None, None)
        for section, keys in sections.items()
    ]
    struct = msgspec.defstruct(kind.kind, fields, bases=(wire.Item,), rename={})
    assert issubclass(struct, wire.Item)
    return struct


def workload(kind: Kind, raw: wire.Item) -> Workload:
    conditions = _conditions(_at(raw, "status.conditions"))
    true = {each.type: each for each in conditions if each.status == "True"}
    if kind.phase:
        word = _text(_at(raw, kind.phase))
        words = {word: Condition(word, "True", "", _text(_at(raw, kind.message)), _time(_at(raw, kind.ended)))}
    else:
        words = true
    state, deciding = _state(kind, words, stopped=any(_at(raw, path) for path in kind.stopped_by))
    counts = {name: value if type(value := _at(raw, path)) is int else 0 for name, path in kind.counts.items()}
    return Workload(
        **identity(kind, raw.metadata),
        state=state,
        reason=deciding.reason if deciding else "",
        message=deciding.message if deciding else "",
        ended=deciding.since if deciding else None,
        counts=counts,
        refusal=true.get("ReplicaFailure"),
        unready=any(each.type == "Ready" and each.status == "False" for each in conditions),
        selector=_selector(_at(raw, "spec.selector")),
        revision=str(raw.metadata.annotations.revision) if raw.metadata.annotations else "",
    )


def _state(kind: Kind, words: dict[str, Condition], *, stopped: bool) -> tuple[State, Condition | None]:
    """Terminal words come first, because operators leave Created and Running true beside them."""
    if done := next((words[word] for word in kind.succeeded if word in words), None):
        return "succeeded", done
    if stopped or any(word in words for word in kind.suspended):
        return "suspended", None
    if failure := next((words[word] for word in kind.failed if word in words), None):
        return "failed", failure
    if kind.started and not any(word in words for word in kind.started):
        return "new", None
    return "active", None


def _at(value: Any, path: str) -> Any:
    for key in path.split("."):
        if isinstance(value, msgspec.Struct):
            value = getattr(value, key, None)
        else:
            value = value.get(key) if isinstance(value, dict) else None
    return value


def _conditions(value: Any) -> list[Condition]:
    found = []
    for each in value if isinstance(value, list) else ():
        with suppress(msgspec.ValidationError):
            found.append(condition(msgspec.convert(each, wire.Condition)))
    return found


def _text(value: Any) -> str:
    return clean(value) if isinstance(value, str) else ""


def _time(value: Any) -> float | None:
    try:
        return seconds(msgspec.convert(value, datetime))
    except msgspec.ValidationError:
        return None


def _selector(value: Any) -> dict[str, str]:
    """A ReplicationController's selector is the bare map that others keep under `matchLabels`."""
    labels = value.get("matchLabels", value) if isinstance(value, dict) else None
    return {key: text for key, text in labels.items() if isinstance(text, str)} if isinstance(labels, dict) else {}

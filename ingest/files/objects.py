"""Finds the Kubernetes objects in a document, and decodes them."""

import json
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import msgspec

from ingest.decode.conventions import may_be_workload
from ingest.decode.fields import current_group_of, get, is_moment, time_of
from ingest.decode.objects import UNREADABLE, Decoder
from ingest.files.packed import Packed
from ingest.kinds import EVENT, TENANTS, Catalog
from ingest.redact import clean
from ingest.signals import Event, Gone, Seen

_NEVER_READ = {("", "Secret"), ("", "ConfigMap")}


class Record(NamedTuple):
    signal: Seen | Gone | Event
    """Its `at` is not set yet."""
    at: float | None
    """The time of receipt, which only a recording has."""
    listed: bool
    """Whether the object came in a list or a watch, and so with all others of its kind and namespace."""


class RecordReader:
    def __init__(self, catalog: Catalog, warn: Callable[[str], None]) -> None:
        self._catalog = catalog
        self._warn = warn
        self._decoders: dict[tuple[str, str], Decoder] = {}

    def records(self, item: Any, hints: dict[str, Any], where: str) -> list[Record]:
        """Decodes one object. Returns nothing if its kind is of no use or, with a warning, if it is unreadable."""
        try:
            return self._records(item, hints)
        except (*UNREADABLE, TypeError, OverflowError) as error:
            self._warn(f"Skipped an object in {where}: {clean(str(error))}")
            return []

    def _records(self, item: Any, hints: dict[str, Any]) -> list[Record]:
        if not isinstance(item, dict):
            raise ValueError("it is not a Kubernetes object")
        key = kind_named(item, hints)
        if key is None:
            raise ValueError("it has no kind and apiVersion")
        if key in _NEVER_READ or not (key in TENANTS or self._catalog.find(*key) or _is_of_use(key, item, hints)):
            return []
        if key not in self._decoders:
            self._decoders[key] = Decoder(self._catalog.get(*key))
        decoder = self._decoders[key]
        signal = decoder.signal(decoder.parse(_encode(item)), 0.0)
        at = None if hints.get("at") is None else _time_of_receipt(hints["at"])
        if hints.get("type") != "DELETED":
            return [Record(signal, at, bool(hints.get("listed")))]
        if type(signal) is not Seen:
            return []
        # A deletion carries the object's last state, which may not have been sent before.
        return [Record(signal, at, True), Record(Gone(0.0, signal.obj.ref, signal.obj.uid), at, True)]


def _is_of_use(key: tuple[str, str], item: dict[str, Any], hints: dict[str, Any]) -> bool:
    """Says whether an object of an unlisted kind is a link in an owner chain, or may be a workload."""
    if get(item, "metadata.ownerReferences") is not None:
        return True
    is_awaited = "type" in hints and may_be_workload(*key)  # In a watch, its status may be yet to come.
    return bool(get(item, "metadata.namespace")) and (is_awaited or has_workload_status(key, item))


def has_workload_status(key: tuple[str, str], item: dict[str, Any]) -> bool:
    """Says whether an object of an unlisted kind has a status to judge. A table's row may not name its group."""
    conditions = get(item, "status.conditions")
    if not key[0] and isinstance(conditions, list):
        return any(get(entry, "type") == "Ready" for entry in conditions)
    return may_be_workload(*key) and bool(item.get("status"))


def kind_named(item: dict[str, Any], hints: dict[str, Any]) -> tuple[str, str] | None:
    """Returns the object's group and kind, or None if neither the object nor its wrapper names them."""
    api_version, kind = item.get("apiVersion", hints.get("apiVersion")), item.get("kind", hints.get("kind"))
    if not isinstance(api_version, str) or not isinstance(kind, str):
        return None
    group = current_group_of(api_version)
    return EVENT.group if group == "events.k8s.io" else group, kind


def items(value: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Yields each object with the hints from its wrapper: a watch line's type and time, or a typed list's kind."""
    if isinstance(value, list | Packed):
        for element in value:
            yield from ((item, hints | {"listed": True}) for item, hints in items(element))
    elif isinstance(value, dict) and "object" in value and "kind" not in value:
        if value.get("type") not in ("BOOKMARK", "ERROR"):
            watched = {"at": value.get("at"), "type": value.get("type"), "listed": True}
            yield from ((item, hints | watched) for item, hints in items(value["object"]))
    elif isinstance(value, dict) and "items" in value and isinstance(value["items"], list | Packed | None):
        kind = str(value.get("kind", "")).removesuffix("List")
        typed = {"kind": kind, "apiVersion": value.get("apiVersion")} if kind else {}
        yield from ((item, typed | {"listed": True}) for item in value["items"] or ())
    else:
        yield value, {}


def _encode(item: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(item)
    except UnicodeEncodeError:  # A lone surrogate, which JSON can spell and UTF-8 cannot.
        return json.dumps(item, ensure_ascii=False, default=str).encode(errors="replace")


def _time_of_receipt(value: Any) -> float:
    at = time_of(value)
    if at is None or not is_moment(at):
        raise ValueError(f"its time {str(value)[:40]!r} is not like 2026-12-25T03:06:38Z")
    return at

"""Finds the Kubernetes objects in a file's documents, and decodes each."""

import json
from collections.abc import Callable, Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from ingest.decode import UNREADABLE, Decoder
from ingest.fields import group_of, seconds
from ingest.files import InputError, documents, label
from ingest.kinds import EVENT, Catalog
from ingest.signals import Event, Gone, Seen

_NEVER_READ = {("", "Secret"), ("", "ConfigMap")}


class Record(NamedTuple):
    signal: Seen | Gone | Event
    """Not yet stamped."""
    at: float | None
    """The time of receipt, which only a recording has."""


class RecordReader:
    def __init__(self, catalog: Catalog, warn: Callable[[str], None]) -> None:
        self._catalog = catalog
        self._warn = warn
        self._decoders: dict[tuple[str, str], Decoder] = {}

    def read(self, path: Path) -> Iterator[Record]:
        """An object that cannot be read is named and skipped. A file with none that can is an error."""
        found = False
        problems: list[str] = []
        for value, where in documents(path):
            for item, hints in _items(value):
                try:
                    record = self._record(item, hints)
                except (*UNREADABLE, TypeError, OverflowError) as error:
                    problems.append(f"{where}: {error}")
                else:
                    found = found or record is not None
                    yield from filter(None, [record])
                if found:
                    for problem in problems:
                        self._warn(f"Skipped an object in {problem}")
                    problems.clear()
        if not found:
            reason = f" ({problems[0]})" if problems else ""
            raise InputError(
                f"{label(path)} holds no workload, Pod, Node or Event that can be read{reason}. "
                "Give a recording, or the output of kubectl get -o json or -o yaml."
            )

    def _record(self, item: Any, hints: dict[str, Any]) -> Record | None:
        if not isinstance(item, dict):
            raise ValueError("it is not a Kubernetes object")
        api_version, kind = item.get("apiVersion", hints.get("apiVersion")), item.get("kind", hints.get("kind"))
        if not isinstance(api_version, str) or not isinstance(kind, str):
            raise ValueError("it has no kind and apiVersion")
        group = EVENT.group if api_version.startswith("events.k8s.io/") else group_of(api_version)
        metadata = item.get("metadata")
        is_owned = isinstance(metadata, dict) and "ownerReferences" in metadata
        if (group, kind) in _NEVER_READ or not (self._catalog.find(group, kind) or is_owned):
            return None  # An object of an unknown kind matters only as a link in an owner chain.
        if (group, kind) not in self._decoders:
            self._decoders[group, kind] = Decoder(self._catalog.get(group, kind))
        decoder = self._decoders[group, kind]
        signal = decoder.signal(decoder.parse(_encode(item)), 0.0)
        at = None if hints.get("at") is None else _time_of_receipt(hints["at"])
        if hints.get("type") != "DELETED":
            return Record(signal, at)
        return Record(Gone(0.0, signal.obj.ref, signal.obj.uid), at) if type(signal) is Seen else None


def _items(value: Any) -> Iterator[tuple[Any, dict[str, Any]]]:
    """Each object, with what its wrapper says of it: a watch line its type and time, a typed list its kind."""
    if isinstance(value, list):
        for each in value:
            yield from _items(each)
    elif isinstance(value, dict) and "object" in value and "kind" not in value:
        if value.get("type") not in ("BOOKMARK", "ERROR"):
            yield from (
                (item, hints | {"at": value.get("at"), "type": value.get("type")})
                for item, hints in _items(value["object"])
            )
    elif isinstance(value, dict) and isinstance(value.get("items"), list):
        kind = str(value.get("kind", "")).removesuffix("List")
        hints = {"kind": kind, "apiVersion": value.get("apiVersion")} if kind else {}
        yield from ((each, hints) for each in value["items"])
    else:
        yield value, {}


def _encode(item: dict[str, Any]) -> bytes:
    try:
        return msgspec.json.encode(item)
    except UnicodeEncodeError:  # A lone surrogate, which JSON can spell and UTF-8 cannot.
        return json.dumps(item, ensure_ascii=False, default=str).encode(errors="replace")


def _time_of_receipt(value: Any) -> float | None:
    try:
        return seconds(msgspec.convert(value, datetime))
    except msgspec.ValidationError:
        raise ValueError(f"its time {str(value)[:40]!r} is not like 2026-12-25T03:06:38Z") from None

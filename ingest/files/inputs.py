"""Sorts the user's files into recorded watch lines, files of `firstfault record`, and the parts of a snapshot."""

import json
from collections.abc import Callable, Iterator
from itertools import chain
from pathlib import Path
from typing import Any, NamedTuple

from ingest.decode.fields import get, is_moment
from ingest.files import recording
from ingest.files.documents import Document, EmptyError, Text, parts
from ingest.files.objects import Record, RecordReader, items
from ingest.files.opening import InputError, Source, label, sources
from ingest.files.snapshot import Snapshot
from ingest.kinds import Catalog
from ingest.signals import Seen, Signal, namespace_shown

MOST_WARNINGS = 50


class Recording(NamedTuple):
    """Holds a file of watch lines that have times of receipt."""

    name: str
    first: Record
    records: Iterator[Record]
    """Includes `first`, and is read lazily."""


class Saved(NamedTuple):
    """Holds a file that `firstfault record` wrote."""

    name: str
    header: dict[str, Any]
    signals: Iterator[Signal]


class Inputs:
    def __init__(self, catalog: Catalog, warn: Callable[[str], None]) -> None:
        self._report = warn
        self._warnings = 0
        self._reader = RecordReader(catalog, self._warn)
        self._pending_warnings: list[str] = []
        """Warnings wait here until something has been read. If nothing is, the first goes into the error."""
        self._found = False
        self.snapshot = Snapshot(catalog, self._reader)
        self.snapshot_name = ""
        """The name of one file in the snapshot, if there is any."""
        self.recordings: list[Recording] = []
        self.saved: list[Saved] = []

    def take(self, paths: list[Path]) -> None:
        """Reads the files. Warns of a file with nothing to judge, and raises `InputError` if all are so."""
        for path in paths:
            for source in sources(path):
                try:
                    self._take(source)
                except InputError as error:
                    if source.member is None and not (isinstance(error, EmptyError) and len(paths) > 1):
                        raise
                    self._warn(f"Skipped a file: {error}")
        if not self._found:
            first = next(iter(self._pending_warnings), None)
            reason = f" ({first.rstrip('.')})" if first and first != _nothing_found_in(label(paths[0])) else ""
            raise InputError(
                f"{', '.join(map(label, paths))} holds no workload, Pod, Node or Event that can be read{reason}. "
                "Give a recording, or the output of kubectl get, describe or events."
            )

    def _warn(self, problem: str) -> None:
        self._warnings += 1
        if self._warnings <= MOST_WARNINGS:
            self._pending_warnings.append(problem)
        elif self._warnings == MOST_WARNINGS + 1:
            self._pending_warnings.append("More could not be read; the rest is not listed.")
        if self._found:
            self._flush_warnings()

    def _flush_warnings(self) -> None:
        self._found = True
        for problem in self._pending_warnings:
            self._report(problem)
        self._pending_warnings.clear()

    def _take(self, source: Source) -> None:
        line = next(source.lines, "")
        if header := _saved_header(line):
            self.saved.append(Saved(source.name, header, recording.read(source.name, header, source.lines, self._warn)))
            self._flush_warnings()
            return
        records = self._records(source._replace(lines=chain([line], source.lines)))
        first = next(records, None)
        if first and first.at is not None:
            self.recordings.append(Recording(source.name, first, chain([first], records)))
            return
        for record in chain(filter(None, [first]), records):
            self.snapshot.add(record)
            self._include(source)

    def _include(self, source: Source) -> None:
        self.snapshot_name = source.name
        if is_moment(source.saved):
            self.snapshot.saved = max(self.snapshot.saved, source.saved)
        self._flush_warnings()

    def _records(self, source: Source) -> Iterator[Record]:
        """Yields the file's objects, and adds its logs and pasted text to the snapshot."""
        recognised = timed = False
        namespace = source.member.parent.name if source.member and source.member.stem == "pods" else ""
        warnings = self._warnings
        for part in parts(source):
            if isinstance(part, Document):
                kind = part.value.get("kind") if isinstance(part.value, dict) else None
                for record in self._decoded(part):
                    recognised, timed = True, timed or record.at is not None
                    namespace = namespace_shown(record.signal) or namespace
                    self._flush_warnings()
                    yield record
                # A dump lists each kind of a namespace in turn, and ends with the pods, even if there are none.
                recognised = recognised or (source.member is not None and isinstance(kind, str))
                if kind == "PodList":
                    self.snapshot.listed.update(filter(None, [namespace]))
                    namespace = ""
            elif timed:
                parse_error = part.parse_error if isinstance(part, Text) else None
                where = f"{source.name}, line {part.first_line}" if isinstance(part, Text) else source.name
                raise parse_error or InputError(f"{where}: this is not valid JSON. Remove what is not the recording.")
            elif isinstance(part, Text):
                useful, problems = self.snapshot.add_text(source.name, part)
                for problem in problems:
                    self._warn(problem)
                if useful:
                    recognised = True
                    self._include(source)
            else:
                recognised = True
                self.snapshot.add_log(part)
        is_log = source.member is not None and source.member.name == "logs.txt"
        if not (recognised or is_log) and warnings == self._warnings:
            self._warn(_nothing_found_in(source.name))

    def _decoded(self, document: Document) -> Iterator[Record]:
        try:
            found = list(items(document.value))
        except RecursionError:
            raise InputError(f"{document.where} is nested too deeply to be Kubernetes objects.") from None
        for item, hints in found:
            match self._reader.records(item, hints, document.where):
                case [Record(signal=Seen(), at=None)] if _is_manifest(item):
                    self._warn(f"Skipped an object in {document.where}: it is a manifest, with no status.")
                case records:
                    yield from records


def _is_manifest(item: dict[str, Any]) -> bool:
    """Tells whether the object was never applied. It would pass for a Pending pod, or for a healthy workload."""
    return not (item.get("status") or any(get(item, f"metadata.{key}") for key in ("uid", "creationTimestamp")))


def _nothing_found_in(name: str) -> str:
    return f"Found no workload, Pod, Node or Event in {name}."


def _saved_header(line: str) -> dict[str, Any] | None:
    if recording.KEY not in line[:200]:
        return None
    try:
        header = json.loads(line)
    except (ValueError, RecursionError):
        return None
    return header if isinstance(header, dict) and recording.KEY in header else None

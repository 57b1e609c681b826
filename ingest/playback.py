"""Plays files as the signals that a watcher would have sent.

A recording has a time of receipt on each line and plays in its own time. Anything else is a snapshot: one moment.
"""

import heapq
import time
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256
from itertools import chain
from pathlib import Path

from msgspec.structs import replace

from ingest.files import InputError, label
from ingest.kinds import Catalog
from ingest.records import Record, RecordReader
from ingest.signals import ANY, Event, Gone, Listed, Node, Pod, Ref, Scope, Seen, Signal, Tick

_TICK = 0.25
_EVENT_LIFE = 3600


class Playback:
    def __init__(self, paths: Sequence[Path], catalog: Catalog, warn: Callable[[str], None]) -> None:
        """Reads the start of each file, and so may raise `InputError`. So may `signals`."""
        reader = RecordReader(catalog, warn)
        self._paths = paths
        self._streams: list[Iterator[Record]] = []
        timed = {}
        openings = sha256()
        for path in paths:
            records = reader.read(path)
            first = next(records)
            self._streams.append(chain([first], records))
            timed[first.at is not None] = path
            openings.update(repr((first.at, _ref(first.signal))).encode())
        if len(timed) > 1:
            raise InputError(
                f"{label(timed[True])} is a recording and {label(timed[False])} is a snapshot. Give them separately."
            )
        self.is_recording = True in timed
        self.name = f"recording-{openings.hexdigest()[:6]}" if self.is_recording else "snapshot"
        """Stands for the cluster's name. It comes from how a recording starts, so renaming the file keeps it."""
        self.now = 0.0
        """The time of the latest signal."""

    def signals(self, until: float | None = None) -> Iterator[Signal]:
        """`until` stops a recording early or runs its clock on, and is the moment of a snapshot."""
        yield from self._recording(until) if self.is_recording else self._snapshot(until)
        yield Tick(self.now)

    def _recording(self, until: float | None) -> Iterator[Signal]:
        listed: set[Scope] = set()
        ticked = None
        for at, signal in heapq.merge(*map(_stamped, self._streams), key=lambda pair: pair[0]):
            if until is not None and at > until:
                if ticked is None:
                    raise InputError("--now is before the recording starts. Give a later time, or leave it out.")
                break
            if ticked is None:
                ticked = at
            elif at >= ticked + _TICK:
                ticked = at
                yield Tick(at)
            self.now = at
            ref = _ref(signal)
            # A namespace is held whole if it has objects; Events alone say nothing of what exists.
            scope = Scope(ANY, ANY, ref.namespace) if ref.namespace else Scope(ref.group, ref.kind)
            if type(signal) is Seen and scope not in listed:
                listed.add(scope)
                yield Listed(at, scope)
            yield replace(signal, at=at)
        self.now = max(self.now, until or 0.0)

    def _snapshot(self, until: float | None) -> Iterator[Signal]:
        signals = [record.signal for stream in self._streams for record in stream]
        self.now = self._moment(signals) if until is None else until
        yield from (replace(signal, at=self.now) for signal in signals)
        # Where pods were listed, an Event about a pod that is not among them is about one that is gone. Nothing else
        # is taken as complete: a missing owner was probably just not asked for.
        refs = (signal.obj.ref for signal in signals if type(signal) is Seen and type(signal.obj) is Pod)
        yield from (Listed(self.now, Scope("", "Pod", each)) for each in sorted({ref.namespace for ref in refs}))

    def _moment(self, signals: list[Seen | Gone | Event]) -> float:
        """When the file was saved, unless its Events show that it was saved well before its date, and then copied."""
        saved = max(time.time() if str(path) == "-" else path.stat().st_mtime for path in self._paths)
        newest = max((moment for signal in signals for moment in _times(signal) if moment), default=0.0)
        copied = saved > newest + _EVENT_LIFE and any(type(signal) is Event for signal in signals)
        return newest if newest and (copied or newest > saved) else saved


def _stamped(records: Iterator[Record]) -> Iterator[tuple[float, Seen | Gone | Event]]:
    latest = 0.0
    for signal, at in records:
        latest = max(latest, at or 0.0)
        yield latest, signal


def _ref(signal: Seen | Gone | Event) -> Ref:
    return signal.obj.ref if isinstance(signal, Seen) else signal.ref if isinstance(signal, Gone) else signal.about


def _times(signal: Seen | Gone | Event) -> Iterator[float | None]:
    if type(signal) is Event:
        yield signal.last
    elif type(signal) is Seen:
        yield signal.obj.created
        if isinstance(signal.obj, Pod | Node):
            yield from (each.since for each in signal.obj.conditions)

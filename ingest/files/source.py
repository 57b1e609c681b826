"""Plays files as a watcher's signals: a recording by its lines' times of receipt, and anything else as one moment."""

import heapq
from collections.abc import Callable, Iterator, Sequence
from hashlib import sha256

from msgspec.structs import replace

from ingest.cluster.options import LogOptions
from ingest.container_output import OutputFilter
from ingest.files.inputs import Inputs, Saved
from ingest.files.objects import Record
from ingest.files.opening import Input, InputError
from ingest.kinds import Catalog
from ingest.signals import Event, Gone, Listed, Scope, Seen, Signal, Tick, ref_of

_TICK = 0.25
_TOO_EARLY = "--now is before the recording starts. Give a later time, or leave it out."


class Playback:
    def __init__(
        self, paths: Sequence[Input], catalog: Catalog, warn: Callable[[str], None], logs: LogOptions | None = None
    ) -> None:
        """Reads snapshots and the start of each recording. This and `signals` may raise `InputError`.

        With `logs`, containers' output is kept only where those settings allow it.
        """
        self._output_filter = logs and OutputFilter(logs, catalog)
        self._inputs = inputs = Inputs(catalog, warn)
        inputs.take(list(paths))
        recordings, saved = inputs.recordings, inputs.saved
        if saved and (len(saved) > 1 or recordings or inputs.snapshot_name):
            raise InputError(
                f"{saved[0].name} was written by firstfault record, and is read alone. Give it separately."
            )
        if recordings and inputs.snapshot_name:
            raise InputError(
                f"{recordings[0].name} is a recording and {inputs.snapshot_name} is a snapshot. Give them separately."
            )
        openings = sha256("".join(repr((file.first.at, ref_of(file.first.signal))) for file in recordings).encode())
        self.is_recording = not saved[0].header.get("snapshot") if saved else bool(recordings)
        self.name = f"recording-{openings.hexdigest()[:6]}" if self.is_recording else "snapshot"
        """Stands for the cluster's name. Derived from a recording's first signal, so renaming the file keeps it."""
        if saved and (cluster := saved[0].header.get("cluster")):
            self.name = str(cluster)
        self.now = 0.0
        """The time of the latest signal."""

    @property
    def is_old(self) -> bool:
        """Tells whether the files are later copies of a snapshot, which is then judged as of its newest date."""
        return self._inputs.snapshot.is_old

    @property
    def has_only_logs(self) -> bool:
        return self._inputs.snapshot.has_only_logs

    def signals(self, until: float | None = None) -> Iterator[Signal]:
        """Yields the signals. `until` stops a recording early or runs its clock on, and is the time of a snapshot."""
        return self._output_filter.stream(self._signals(until)) if self._output_filter else self._signals(until)

    def _signals(self, until: float | None) -> Iterator[Signal]:
        if self._inputs.saved:
            yield from self._saved(self._inputs.saved[0], until)
        elif self.is_recording:
            yield from self._recording(until)
        else:
            self.now, signals = self._inputs.snapshot.signals(until)
            yield from signals
        yield Tick(self.now)

    def _saved(self, file: Saved, until: float | None) -> Iterator[Signal]:
        started = False
        for signal in file.signals:
            if until is not None and not self.is_recording:
                signal = replace(signal, at=until)
            elif until is not None and signal.at > until:
                if not started:
                    raise InputError(_TOO_EARLY)
                break
            started = True
            self.now = max(self.now, signal.at)
            yield signal
        if not started:
            raise InputError(f"{file.name} ends before its first signal. Record it again.")
        self.now = max(self.now, until or 0.0)

    def _recording(self, until: float | None) -> Iterator[Signal]:
        listed: set[Scope] = set()
        ticked = None
        streams = (_stamped(file.records) for file in self._inputs.recordings)
        for at, signal in heapq.merge(*streams, key=lambda pair: pair[0]):
            if until is not None and at > until:
                if ticked is None:
                    raise InputError(_TOO_EARLY)
                break
            if ticked is None:
                ticked = at
            elif at >= ticked + _TICK:
                ticked = at
                yield Tick(at)
            self.now = at
            # A kind counts as completely listed once one of its objects is seen, and so do that namespace's pods. An
            # owner of any other kind was probably not recorded. Events alone say nothing of what exists.
            if type(signal) is Seen:
                ref = signal.obj.ref
                for scope in (
                    Scope(ref.group, ref.kind),
                    *([Scope("", "Pod", ref.namespace)] if ref.namespace else ()),
                ):
                    if scope not in listed:
                        listed.add(scope)
                        yield Listed(at, scope)
            yield replace(signal, at=at)
        self.now = max(self.now, until or 0.0)


def _stamped(records: Iterator[Record]) -> Iterator[tuple[float, Seen | Gone | Event]]:
    """Pairs each record's signal with its time of receipt, made never to decrease."""
    latest = 0.0
    for record in records:
        latest = max(latest, record.at or 0.0)
        yield latest, record.signal

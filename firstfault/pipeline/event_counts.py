"""Measures, from the signals, what the report cannot learn from incidents: Events, namespaces and gaps."""

import math
from collections.abc import Iterable, Iterator
from hashlib import blake2b
from itertools import islice

from firstfault.pipeline.playing import Source
from ingest.signals import Event, Seen, Signal, Tick
from notify.report.coverage import STALL
from storage.history.coverage import Coverage, EventCount, Marks
from storage.history.grouping import QUARTER_HOUR
from storage.store import Store

MOST_MARKS = 100_000
_KEPT = 3 * 3600
"""How long a stored mark outlives its Event's last change. The API server's default for the Event is an hour."""
_LARGEST_COUNT = 2**31


class EventCounter:
    """`feed` touches only memory. `save` may be tried again after it fails, and must not run beside `feed`."""

    def __init__(self, store: Store, cluster: str, *, stall: float = STALL, most: int = MOST_MARKS) -> None:
        self._coverage, self._cluster, self._stall = Coverage(store.database), cluster, stall
        self._resumed = store.watched_until(cluster) or 0.0
        self._judged: float | None = None
        self._began: float | None = None
        self._gaps: list[tuple[float, float]] = []
        self._counts: dict[tuple[float, str], list[int]] = {}
        self._marks = _Marks(self._coverage.marks(cluster), most)
        self._namespaces: set[str] = set()
        self._saved_namespaces: set[str] = set()
        self._latest = 0.0
        self._saved = -math.inf

    def carry_on(self) -> None:
        """The signals go on from the last commit, so that is no gap."""
        self._judged = self._resumed or None

    def feed(self, signals: Iterable[Signal], counted_until: float = -math.inf) -> None:
        for signal in signals:
            if type(signal) is Event and signal.at > counted_until:
                self._count(signal)
            elif type(signal) is Tick:
                self._tick(signal.at)
            elif type(signal) is Seen:
                ref = signal.obj.ref
                self._namespaces.add(ref.name if ref.kind == "Namespace" else ref.namespace)

    def save(self, *, counts_every: float = 0) -> None:
        """Call it before the commit that moves `watched_until`, so that a crash between the two loses no gap.

        Counts may wait for `counts_every` seconds where a new start lists the Events again, and so counts them then.
        """
        if self._began is not None:
            self._coverage.begin(self._cluster, self._began)
            self._began = None
        while self._gaps:
            self._coverage.add_gap(self._cluster, *self._gaps[-1])
            self._gaps.pop()
        self._namespaces.update(namespace for _, namespace in self._counts)
        if len(self._namespaces) > len(self._saved_namespaces):
            self._coverage.add_namespaces(self._cluster, self._namespaces - self._saved_namespaces)
            self._saved_namespaces = self._namespaces.copy()
        if not self._counts or (counts_every and (self._judged or 0) < self._saved + counts_every):
            return
        counts = [EventCount(*where, seen, warnings) for where, (seen, warnings) in self._counts.items()]
        forgotten_until = max(self._marks.forgotten_until, self._latest - _KEPT)
        self._coverage.add_events(self._cluster, counts, Marks(self._marks.changed, forgotten_until, self._latest))
        self._counts, self._marks.changed, self._saved = {}, {}, self._judged or 0

    def _tick(self, at: float) -> None:
        if self._judged is None:
            self._began = at
            if 0 < self._resumed < at:
                self._gaps.append((self._resumed, at))
        elif at - self._judged > self._stall:
            self._gaps.append((self._judged, at))
        self._judged = at

    def _count(self, event: Event) -> None:
        if more := self._marks.increase(event):
            self._latest = event.at
            counts = self._counts.setdefault((event.at // QUARTER_HOUR * QUARTER_HOUR, event.about.namespace), [0, 0])
            counts[0] += more
            counts[1] += more * event.warning


class Metered:
    """A recording that is measured as it plays. A silence in it is no stall, and what was stored is not added again."""

    def __init__(self, source: Source, store: Store, cluster: str) -> None:
        self.name, self.now, self.is_recording = source.name, source.now, source.is_recording
        self.meter = EventCounter(store, cluster, stall=math.inf)
        self._source = source
        self._stored_until = store.watched_until(cluster) or 0.0

    def signals(self, until: float | None = None) -> Iterator[Signal]:
        for signal in self._source.signals(until):
            self.now = self._source.now
            self.meter.feed((signal,), self._stored_until)
            yield signal


class _Marks:
    """Each Event's count so far, in two generations of which the older is dropped whole."""

    def __init__(self, stored: Marks, most: int) -> None:
        self._half = most // 2
        surplus = max(0, len(stored.counts) - most)
        self._young: dict[int, int] = {}
        self._old = dict(islice(stored.counts.items(), surplus, None))
        self._young_until, self._old_until = 0.0, stored.at
        self.forgotten_until = stored.at if surplus else stored.forgotten_until
        self.changed: dict[int, int] = {}

    def increase(self, event: Event) -> int:
        about, count, last = event.about, min(event.count, _LARGEST_COUNT), min(event.last or event.at, event.at)
        series = (
            f"{about.kind}/{about.namespace}/{about.name}/{event.uid}/{event.container}/{event.reason}/{event.first}"
        )
        keys = [_key(f"{series}/{event.message}")]
        counted = self._get(keys[0])
        if count > 1:
            # Similar Events are combined into one whose message changes as its count grows.
            keys.append(_key(series))
            if counted is None and (combined := self._get(keys[1])) is not None and combined < count:
                counted = combined
        if counted is None and last <= self.forgotten_until:
            return 0
        if counted is None:
            counted = count - 1 if (event.first or last) <= self.forgotten_until else 0
        if count <= counted:
            return 0
        self._young_until = max(self._young_until, last)
        for key in keys:
            self._young[key] = self.changed[key] = count
        if len(self._young) >= self._half:
            self.forgotten_until = max(self.forgotten_until, self._old_until)
            self._old, self._old_until, self._young = self._young, self._young_until, {}
            self.changed = {key: count for key, count in self.changed.items() if key in self._old}
        return count - counted

    def _get(self, key: int) -> int | None:
        return self._young.get(key) or self._old.get(key)


def _key(text: str) -> int:
    return int.from_bytes(blake2b(text.encode(errors="replace"), digest_size=8).digest(), signed=True)

"""Plays a file or one listing of a cluster through a correlator of its own."""

from collections.abc import Iterator, Sequence
from typing import Protocol

from correlate.correlator import Correlator
from correlate.incident import Change, Incident
from firstfault.settings import Settings
from ingest.signals import Signal, Tick
from notify import wording


class Source(Protocol):
    name: str
    now: float
    is_recording: bool

    def signals(self, until: float | None = None) -> Iterator[Signal]: ...


def changes_of(
    playback: Source, cluster: str, settings: Settings, until: float | None = None, flags: Sequence[str] = ()
) -> Iterator[list[Change]]:
    """What the correlator makes of the files, tick by tick."""
    return play(playback, correlator_for(playback, cluster, settings, flags), until)


def correlator_for(playback: Source, cluster: str, settings: Settings, flags: Sequence[str] = ()) -> Correlator:
    return Correlator(
        cluster,
        catalog=settings.catalog,
        timing=settings.timing,
        rules=settings.rules,
        kubectl_flags=flags,
        is_snapshot=not playback.is_recording,
    )


def play(playback: Source, correlator: Correlator, until: float | None = None) -> Iterator[list[Change]]:
    batch = []
    for signal in playback.signals(until):
        batch.append(signal)
        if type(signal) is Tick:
            yield from filter(None, [correlator.feed(batch)])
            batch = []
    yield from filter(None, [correlator.flush()])


def diagnose(
    playback: Source, settings: Settings, until: float | None = None, flags: Sequence[str] = ()
) -> list[Incident]:
    """The top-level incidents in their last state, the most urgent first."""
    batches = changes_of(playback, playback.name, settings, until, flags)
    latest = {change.incident.id: change.incident for changes in batches for change in changes}
    return wording.by_urgency(each for each in latest.values() if each.parent is None)

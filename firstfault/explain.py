"""Diagnoses files, or a live cluster as it is now. Stores nothing and sends nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Protocol

from correlate.correlator import Correlator
from correlate.incident import Change, Incident, as_json
from firstfault.output import console, print_json, remark
from firstfault.settings import Settings
from ingest.playback import Playback
from ingest.signals import Signal, Tick
from notify import wording
from notify.terminal import render_incident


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
        as_shown=not playback.is_recording,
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


def explain(paths: Sequence[Path], settings: Settings, until: float | None, *, json: bool) -> None:
    skipped = 0

    def skip(reason: str) -> None:
        nonlocal skipped
        skipped += 1
        remark(reason)

    playback: Source
    if paths:
        playback = Playback(paths, settings.catalog, skip)
        incidents = diagnose(playback, settings, until)
    else:
        from firstfault.live import Listing

        playback = Listing(settings)
        incidents = diagnose(playback, settings, flags=settings.command_flags(playback.context, here=True))
    show(incidents, playback.now, skipped, json=json)


def show(incidents: Sequence[Incident], now: float, skipped: int, *, json: bool) -> None:
    if json:
        print_json({"incidents": [as_json(each, now) for each in incidents]})
        return
    out = console()
    for incident in incidents:
        out.print(render_incident(incident))
        out.print()
    found = wording.counted(len(incidents), "incident") if incidents else "No fault seen"
    unread = f" {wording.counted(skipped, 'part')} of the input could not be read." if skipped else ""
    out.print(f"{found}, as of {wording.moment(now, seconds=True)}.{unread}", soft_wrap=True)

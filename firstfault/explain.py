"""Diagnoses files. Stores nothing and sends nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from correlate.correlator import Correlator
from correlate.incident import Change, Incident, as_json
from correlate.timing import Timing
from firstfault.output import console, print_json, remark
from ingest.kinds import Catalog
from ingest.playback import Playback
from ingest.signals import Tick
from notify import wording
from notify.terminal import render_incident


def changes_of(playback: Playback, cluster: str, timing: Timing, until: float | None = None) -> Iterator[list[Change]]:
    """What the correlator makes of the files, tick by tick."""
    correlator = Correlator(cluster, timing=timing, as_shown=not playback.is_recording)
    batch = []
    for signal in playback.signals(until):
        batch.append(signal)
        if type(signal) is Tick:
            yield from filter(None, [correlator.feed(batch)])
            batch = []
    yield from filter(None, [correlator.flush()])


def diagnose(playback: Playback, timing: Timing, until: float | None = None) -> list[Incident]:
    """The top-level incidents in their last state, the most urgent first."""
    batches = changes_of(playback, playback.name, timing, until)
    latest = {change.incident.id: change.incident for changes in batches for change in changes}
    return wording.by_urgency(each for each in latest.values() if each.parent is None)


def explain(paths: Sequence[Path], timing: Timing, until: float | None, *, json: bool) -> None:
    skipped = 0

    def skip(reason: str) -> None:
        nonlocal skipped
        skipped += 1
        remark(reason)

    playback = Playback(paths, Catalog(), skip)
    incidents = diagnose(playback, timing, until)
    if json:
        print_json({"incidents": [as_json(each, playback.now) for each in incidents]})
        return
    out = console()
    for incident in incidents:
        out.print(render_incident(incident))
        out.print()
    found = wording.counted(len(incidents), "incident") if incidents else "No fault seen"
    unread = f" {wording.counted(skipped, 'object')} could not be read." if skipped else ""
    out.print(f"{found}, as of {wording.moment(playback.now, seconds=True)}.{unread}", soft_wrap=True)

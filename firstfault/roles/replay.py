"""Sends a recording through the whole pipeline, in the recording's own time."""

from collections.abc import Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from correlate.incident import Incident
from correlate.text import count
from firstfault.commands import progress
from firstfault.commands.output import console, remark
from firstfault.errors import UsageError
from firstfault.pipeline import Pipeline
from firstfault.pipeline.event_counts import EventCounter
from firstfault.pipeline.sources import play
from firstfault.runtime import destinations
from firstfault.settings import Settings
from ingest.files.source import Playback
from notify.clock import RecordingClock
from notify.delivery.service import DeliveryService
from notify.errors import NotifyError
from notify.routing.targets import Targets
from notify.sinks import Sinks
from storage.store import IncidentFilter, Store


def replay(paths: Sequence[Path], settings: Settings, *, db: str | None, send: bool) -> None:
    with progress.reading(paths):
        playback = Playback(paths, settings.catalog, remark, settings.logs)
    sinks = sinks_for(settings, send=send)
    with TemporaryDirectory(prefix="firstfault-") as scratch:
        replay_into(playback, playback.name, settings, sinks, db or str(Path(scratch, "replay.db")))


def sinks_for(settings: Settings, *, send: bool) -> Sinks:
    """Returns only the default target: a recording must not page anyone, or write to a namespace's owner."""
    if not send:
        return Sinks(Targets(), {}, console)
    sinks = destinations.only_slack(settings)
    if sinks.targets.default.service == "terminal":
        raise UsageError("--send has nowhere to send to. Set SLACK_BOT_TOKEN and a channel, or SLACK_WEBHOOK_URL.")
    sinks.check()
    return sinks


def replay_into(
    playback: Playback, cluster: str, settings: Settings, sinks: Sinks, url: str
) -> tuple[list[Incident], str]:
    """Stores and delivers the recording's incidents. Returns them, and the database's name without its password."""
    with Store.open(url) as store:
        if (stored_until := store.watched_until(cluster)) is not None:
            remark(f"{store.name} already holds this recording, so what it has announced is not announced again.")
        clock = RecordingClock()
        delivery = DeliveryService(store, cluster, settings.recording_policy(has_page=False), sinks, clock=clock)
        counter = EventCounter(store, cluster, is_recording=True, counted_until=stored_until or 0.0)
        pipeline = Pipeline.start(cluster, settings, counter=counter, is_snapshot=not playback.is_recording)
        is_delivering = True
        with progress.counting("Replaying", playback.signals()) as signals:
            for commit in play(signals, pipeline, only_news=True):
                store.apply(commit)
                clock.at = playback.now
                if is_delivering and any(change.kind != "updated" for change in commit.changes):
                    is_delivering = delivery.drain() == 0
        left = delivery.drain()
        clock.at = max(clock.at, store.cluster_outbox(cluster).last_due())  # A digest's next reply waits its turn.
        if left or delivery.drain():
            where = sinks.targets.default.description
            raise NotifyError(f"Some messages did not reach {where}. Mend what is logged above, and try again.")
        incidents = store.search(IncidentFilter(cluster=cluster))
        still_open = sum(incident.state == "open" for incident in incidents)
        print(f"{count(len(incidents), 'incident')}, {still_open} still open." if incidents else "No incident.")
        return incidents, store.name

"""Plays a file, or one listing of a cluster, through a pipeline."""

from collections.abc import Iterable, Iterator, Sequence
from typing import Protocol

from correlate.incident import Incident
from firstfault.pipeline import Pipeline
from firstfault.settings import Settings
from ingest.signals import Signal, Tick
from notify import wording
from storage.commit import Commit


class Source(Protocol):
    name: str
    now: float
    is_recording: bool

    def signals(self, until: float | None = None) -> Iterator[Signal]: ...


def pipeline_for(source: Source, settings: Settings, flags: Sequence[str] = ()) -> Pipeline:
    return Pipeline.start(source.name, settings, kubectl_flags=flags, is_snapshot=not source.is_recording)


def play(signals: Iterable[Signal], pipeline: Pipeline, *, only_news: bool = False) -> Iterator[Commit]:
    """Yields a commit after each tick that changes an incident, or with `only_news` brings news, and one at the end."""
    batch = []
    for signal in signals:
        batch.append(signal)
        if type(signal) is Tick:
            pipeline.feed(batch)
            batch = []
            if pipeline.has_news if only_news else pipeline.has_changes:
                yield pipeline.pending()
                pipeline.committed()
    pipeline.flush()
    yield pipeline.pending()


def diagnose(
    source: Source, settings: Settings, until: float | None = None, flags: Sequence[str] = ()
) -> list[Incident]:
    """Returns the top-level incidents in their last state, the most urgent first."""
    return incidents_from(source.signals(until), pipeline_for(source, settings, flags))


def incidents_from(signals: Iterable[Signal], pipeline: Pipeline) -> list[Incident]:
    """Does as `diagnose`, with a pipeline that the caller can question afterwards."""
    commits = play(signals, pipeline, only_news=True)
    latest = {change.incident.id: change.incident for commit in commits for change in commit.changes}
    return wording.by_urgency(incident for incident in latest.values() if incident.parent is None)

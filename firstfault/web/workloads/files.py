"""Gives `serve --from` the health of the cluster in some files, as it was at their end."""

import threading
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path

from firstfault.commands.output import remark
from firstfault.oncall.health import Read, reading
from firstfault.pipeline.sources import pipeline_for, play
from firstfault.settings import Settings
from ingest.files.source import Playback
from storage.store import Store


class FileHealth:
    def __init__(self, paths: Sequence[Path], settings: Settings, store: Store, *, fill: bool) -> None:
        """Plays the files, and with `fill` stores what they show. They are taken for a database's only cluster."""
        playback, stored = Playback(paths, settings.catalog, remark, settings.logs), store.clusters()
        playback.name = stored[0] if len(stored) == 1 else settings.cluster or playback.name
        self._pipeline = pipeline_for(playback, settings)
        for commit in play(playback.signals(), self._pipeline):
            if fill:
                store.apply(commit)
        self._lock = threading.Lock()

    def clusters(self, max_age: float = 0) -> list[str]:
        return [self._pipeline.cluster]

    @contextmanager
    def lend(self, cluster: str) -> Iterator[Read]:
        with self._lock:
            yield reading(self._pipeline.correlator)

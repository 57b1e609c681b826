"""Runs `firstfault ingest FILE...`, which sends a recording to Kafka, as a watcher would have."""

import asyncio
from collections.abc import Sequence
from hashlib import sha256
from pathlib import Path

import msgspec

from correlate.text import count
from firstfault.commands import progress
from firstfault.commands.output import remark
from firstfault.errors import UsageError
from firstfault.fleet.producer import Producer, pieces
from firstfault.settings import Settings
from ingest.files.source import Playback
from ingest.kafka.batches import Batch
from ingest.signals import Signal

_GIVE_UP_AFTER = 60


def send_recording(paths: Sequence[Path], cluster: str | None, settings: Settings) -> None:
    """Reads the recording whole first, so a damaged file sends nothing and the same content is the same session."""
    producer = Producer(settings.kafka, _GIVE_UP_AFTER)
    with progress.reading(paths):
        playback = Playback(paths, settings.catalog, remark, settings.logs)
    if not playback.is_recording:
        raise UsageError("This is a snapshot, and ingest sends only recordings. Give it to firstfault explain.")
    cluster = cluster or playback.name
    with progress.showing("Sending", lambda: count(producer.signals, "signal")):
        asyncio.run(_send(producer, cluster, list(pieces(playback.signals()))))
    print(f"Sent {count(producer.signals, 'signal')} of {cluster} to {settings.kafka.topic}.")


async def _send(producer: Producer, cluster: str, parts: list[list[Signal]]) -> None:
    digest, sequence = sha256(), 0
    for signals in parts:
        digest.update(msgspec.json.encode(signals, order="deterministic"))
    session = digest.hexdigest()[:32]
    try:
        for signals in parts:
            last = signals is parts[-1]
            sequence = await producer.send(
                Batch(cluster=cluster, session=session, sequence=sequence, recording=True, last=last, signals=signals)
            )
    finally:
        await producer.close()

"""Encodes and decodes the batches of signals that travel from `ingest` to a worker.

Earlier and later releases must read them, so a batch only gains fields with defaults.
"""

from collections.abc import Callable
from typing import NamedTuple

import msgspec

from ingest.decode.stored import decode_signal
from ingest.log_signals import with_first_errors
from ingest.signals import Signal, Unreadable

VERSION = 1


class Batch(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    cluster: str
    session: str
    """Names one run of a watcher, which begins with a full listing. A new session outdates all earlier ones."""
    sequence: int
    """Counts from 0 within the session, so that a repeat or a gap shows."""
    context: str | None = None
    """The kubeconfig context to name in suggested commands."""
    identity: str = ""
    """In a session's first batch: names the cluster and the namespaces that are watched, whatever `cluster` is."""
    recording: bool = False
    last: bool = False
    """The recording ends here."""
    signals: list[Signal]


class Record(NamedTuple):
    partition: int
    offset: int
    key: bytes | None
    value: bytes


class _Sender(msgspec.Struct):
    cluster: str


class _Version(msgspec.Struct):
    version: int


class _RawBatch(Batch, frozen=True, kw_only=True):
    signals: list[msgspec.Raw]  # type: ignore[assignment]


_batch_decoder = msgspec.json.Decoder(Batch)


def encode(batch: Batch) -> bytes:
    return msgspec.json.encode(batch)


def cluster_of(record: bytes) -> str:
    """Returns the name of a batch's cluster without decoding its signals, or "" if the record has none."""
    try:
        return msgspec.json.decode(record, type=_Sender).cluster
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        return ""


def decode(record: bytes, on_skip: Callable[[], None] = lambda: None) -> Batch:
    """Decodes a batch, and calls `on_skip` for each signal in it that cannot be decoded.

    Raises `ValueError` if the record is no batch. The message never quotes the record.
    """
    try:
        if (version := msgspec.json.decode(record, type=_Version).version) != VERSION:
            raise ValueError(f"it has version {version}, and this firstfault knows {VERSION}")
        try:
            batch = _batch_decoder.decode(record)
        except msgspec.ValidationError:
            batch = _decode_one_by_one(msgspec.json.decode(record, type=_RawBatch), on_skip)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        raise ValueError("it is not a batch of signals") from None
    return msgspec.structs.replace(batch, signals=list(map(with_first_errors, batch.signals)))


def _decode_one_by_one(batch: _RawBatch, on_skip: Callable[[], None]) -> Batch:
    signals: list[Signal] = []
    for data in batch.signals:
        try:
            if signal := decode_signal(data, on_skip):
                signals.append(signal)
        except msgspec.ValidationError:
            on_skip()
            signals.append(Unreadable(signals[-1].at if signals else 0.0))
    fields = msgspec.structs.asdict(batch)
    fields["signals"] = signals
    return Batch(**fields)

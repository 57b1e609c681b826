"""What travels from `ingest` to a worker. Every later release must read it, so it only gains fields with defaults."""

import msgspec

from ingest.signals import Signal

VERSION = 1


class Batch(msgspec.Struct, frozen=True, kw_only=True):
    version: int = VERSION
    cluster: str
    session: str
    """Names one run of a watcher, which begins with a full listing. A new one outdates all that came before."""
    sequence: int
    """Counts from 0 within the session, so that a repeat or a gap shows."""
    context: str | None = None
    """For the commands that are offered."""
    recording: bool = False
    last: bool = False
    """The recording ends here."""
    signals: list[Signal]


class _Envelope(msgspec.Struct):
    version: int


_decoder = msgspec.json.Decoder(Batch)


def encode(batch: Batch) -> bytes:
    return msgspec.json.encode(batch)


def decode(record: bytes) -> Batch:
    """Raises `ValueError`, with words that do not quote the record."""
    try:
        if (version := msgspec.json.decode(record, type=_Envelope).version) != VERSION:
            raise ValueError(f"it has version {version}, and this firstfault knows {VERSION}")
        return _decoder.decode(record)
    except (msgspec.MsgspecError, RecursionError, UnicodeError):
        raise ValueError("it is not a batch of signals") from None

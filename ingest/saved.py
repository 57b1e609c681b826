"""The files that `firstfault record` writes: a header line, then one signal a line.

Signals hold only what diagnosis reads, and their text is already redacted, which is what makes such a file fit to
share. Every later release must read it, so a signal may gain a field with a default, and may not lose or rename one.
"""

from collections.abc import Iterable, Iterator
from typing import Any

import msgspec

from ingest.signals import Signal

KEY = "firstfault_recording"
VERSION = 1

_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Signal] = msgspec.json.Decoder(Signal)


def header(cluster: str, *, snapshot: bool) -> bytes:
    return _encoder.encode({KEY: VERSION, "cluster": cluster, "snapshot": snapshot}) + b"\n"


def encode(signals: Iterable[Signal]) -> bytes:
    return _encoder.encode_lines(signals)


def read(header: dict[str, Any], lines: Iterable[str | bytes]) -> Iterator[Signal]:
    """Raises `ValueError`, with a sentence for the user."""
    if header.get(KEY) != VERSION:
        raise ValueError("it was recorded by a newer firstfault. Upgrade to read it")
    for number, line in enumerate(lines, 2):
        if line.strip():
            try:
                yield _decoder.decode(line)
            except (msgspec.MsgspecError, RecursionError) as error:
                raise ValueError(f"line {number} is damaged ({error}). Record it again, or remove that line") from None

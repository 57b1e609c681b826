"""Writes and reads the files of `firstfault record`: a header line, then one signal a line.

Signals hold only what diagnosis reads, and their text is already redacted, which is what makes such a file fit to
share. Every later release must read it, so a signal may gain a field with a default, and may not lose or rename one.
"""

import re
from collections.abc import Callable, Iterable, Iterator
from typing import Any

import msgspec
from msgspec.structs import replace

from ingest.decode.stored import replacement
from ingest.files.times import is_moment
from ingest.kinds import TENANTS
from ingest.redact.signals import redacted
from ingest.signals import Listed, LostSight, Pod, Seen, Signal, ref_of

KEY = "firstfault_recording"
VERSION = 1

_USER = re.compile(r'User "[^"]*"')
_TIMES = {"since", "created", "deleting", "started", "finished", "ended", "first", "last", "next_run"}
_TIMES |= {"running_since", "cordoned_since"}
_LATEST = 1e12
"""Past any date that a cluster can give."""
_encoder = msgspec.json.Encoder()
_decoder: msgspec.json.Decoder[Signal] = msgspec.json.Decoder(Signal)


def header(cluster: str, *, snapshot: bool) -> bytes:
    return _encoder.encode({KEY: VERSION, "cluster": cluster, "snapshot": snapshot}) + b"\n"


def encode(signals: Iterable[Signal]) -> bytes:
    """Encodes signals as lines, without contacts or the recording user's name, which are personal data."""
    return _encoder.encode_lines(_anonymous(signal) for signal in signals if not _is_of_tenant(signal))


def objects_in(signals: Iterable[Signal]) -> int:
    """Counts the object states that `encode` would keep."""
    return sum(type(signal) is Seen and not _is_of_tenant(signal) for signal in signals)


def _is_of_tenant(signal: Signal) -> bool:
    about = signal.scope if isinstance(signal, Listed | LostSight) else ref_of(signal)
    return about is not None and (about.group, about.kind) in TENANTS


def _anonymous(signal: Signal) -> Signal:
    if type(signal) is LostSight:
        return replace(signal, detail=_USER.sub("this user", signal.detail))
    if type(signal) is not Seen or (obj := signal.obj).address is None:
        return signal
    if isinstance(obj, Pod):
        return Seen(signal.at, replace(obj, spec=replace(obj.spec, address=None)))
    return Seen(signal.at, replace(obj, address=None))


def read(header: dict[str, Any], lines: Iterable[str | bytes], on_skip: Callable[[int], None]) -> Iterator[Signal]:
    """Yields the signals, and calls `on_skip` with the number of each line whose signal this release cannot decode.

    Raises `ValueError`, with a sentence for the user, at a line that is no signal of any release.
    """
    if header.get(KEY) != VERSION:
        raise ValueError("it was recorded by a newer firstfault. Upgrade to read it")
    for number, line in enumerate(lines, 2):
        if not line.strip():
            continue
        try:
            try:
                signal: Signal | None = _decoder.decode(line)
            except msgspec.ValidationError:
                signal = replacement(line)
                on_skip(number)
            if signal is not None:
                yield redacted(_checked(signal))
        except (msgspec.MsgspecError, ValueError, RecursionError) as error:
            remedy = "Record it again, or remove that line"
            raise ValueError(f"line {number} is damaged ({error}). {remedy}") from None


def _checked(signal: Signal) -> Signal:
    """Returns the signal, or raises `ValueError` if a time in it is one that no cluster could give."""
    parts: list[Any] = [signal]
    for part in parts:
        if type(part) is tuple:
            parts += part
        elif isinstance(part, msgspec.Struct):
            for name in part.__struct_fields__:
                value = getattr(part, name)
                if type(value) is tuple or isinstance(value, msgspec.Struct):
                    parts.append(value)
                elif name in _TIMES and value and not 0 < value < _LATEST:
                    raise ValueError(f"`{name}` is not a time in seconds")
    if not is_moment(signal.at):
        raise ValueError("`at` is not a time in seconds")
    return signal

"""Decodes a signal from a Kafka batch or a recording, and replaces one that this release cannot read.

A newer release may add types of signal and values of a field. Skipping such a signal must not let an incident resolve,
so the loss of an object's state, a deletion or a listing is itself reported.
"""

from collections.abc import Callable
from contextlib import suppress

import msgspec
from msgspec import Struct

from ingest.signals import LostSight, Ref, Scope, Signal, Unreadable

_STATE_TAGS = ("Seen", "Gone", "Listed", "LostSight", "Unreadable")


class _Tagged(Struct):
    type: str
    at: float = 0.0


class _Object(Struct):
    ref: Ref


class _Seen(Struct, tag="Seen"):
    at: float
    obj: _Object


class _LostSight(Struct, tag="LostSight"):
    at: float
    scope: Scope
    detail: str = ""


_decoder: msgspec.json.Decoder[Signal] = msgspec.json.Decoder(Signal)
_partial_decoder: msgspec.json.Decoder[_Seen | _LostSight] = msgspec.json.Decoder(_Seen | _LostSight)


def decode_signal(data: str | bytes | msgspec.Raw, on_skip: Callable[[], None]) -> Signal | None:
    """Returns the signal. Failing that, calls `on_skip` and returns its replacement, or None if only evidence is lost.

    Raises `msgspec.ValidationError` if `data` names no type, and so is no signal of any release.
    """
    try:
        return _decoder.decode(data)
    except msgspec.ValidationError:
        tagged = msgspec.json.decode(data, type=_Tagged)
    on_skip()
    if tagged.type not in _STATE_TAGS:
        return None
    with suppress(msgspec.ValidationError):
        partial = _partial_decoder.decode(data)
        if isinstance(partial, _Seen):
            return Unreadable(partial.at, partial.obj.ref)
        return LostSight(partial.at, partial.scope, "api-unreachable", partial.detail)
    return Unreadable(tagged.at)

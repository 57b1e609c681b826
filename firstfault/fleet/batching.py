"""Cuts a stream of signals into the pieces that become batches."""

import asyncio
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from math import inf

import msgspec

from ingest.queue import SignalQueue
from ingest.signals import Signal, Tick

PIECE_BYTES = 256 << 10
"""Before compression. A broker takes 1 MiB by default."""
_IDLE = 2
_ENOUGH = 1000


def pieces(signals: Iterable[Signal]) -> Iterator[list[Signal]]:
    """Groups signals into lists of at most `PIECE_BYTES`. A larger signal gets a list of its own."""
    piece: list[Signal] = []
    size = 0
    for signal in signals:
        length = len(msgspec.json.encode(signal)) + 1
        if piece and size + length > PIECE_BYTES:
            yield piece
            piece, size = [], 0
        piece.append(signal)
        size += length
    if piece:
        yield piece


async def paced(queue: SignalQueue, idle: float = _IDLE) -> AsyncIterator[list[Signal]]:
    """Yields signals with the tick that follows them, or without one if they are many or have waited for `idle`.

    Of ticks with nothing between them, one in `idle` seconds is kept, in a backlog too, so that it is judged alike.
    """
    waiting: list[Signal] = []
    last_tick, has_news = -inf, False
    yielded_at = began = time.monotonic()
    while True:
        try:
            async with asyncio.timeout(idle if waiting else None):
                signals = await queue.get()
        except TimeoutError:
            signals = []
        end, now = 0, time.monotonic()
        began = began if waiting else now
        for signal in signals:
            if type(signal) is not Tick:
                has_news = True
                waiting.append(signal)
            # The signals' time stands still after the clock is set back.
            elif has_news or signal.at >= last_tick + idle or (not end and now >= yielded_at + idle):
                last_tick, has_news = signal.at, False
                waiting.append(signal)
                end = len(waiting)
        if not end and (len(waiting) >= _ENOUGH or not signals or now >= began + idle):
            end = len(waiting)
        if end:
            ready, waiting = waiting[:end], waiting[end:]
            yield ready
            yielded_at = began = time.monotonic()

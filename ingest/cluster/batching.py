"""Lets the kernel collect a busy watch's lines, since waking for each one costs more than decoding it.

A socket's low-water mark says how many bytes make it readable. Linux from 4.18 also wakes the reader when the mark is
lowered. Elsewhere a line might then wait for the next one, so nothing is held.
"""

import asyncio
import platform
import re
import socket
from contextlib import suppress

BATCH_BYTES = 80 << 10
"""This much is read at once in any case, so a backlog is never held up."""
_ONE_POLL = 0.001


class Batching:
    def __init__(self) -> None:
        self._held: set[socket.socket] = set()
        self._is_open = True
        version = [int(number) for number in re.findall(r"\d+", platform.release())]
        self._can_hold = platform.system() == "Linux" and version >= [4, 18]

    def hold(self, watch: socket.socket) -> None:
        """Leaves the next lines in the socket until they fill a batch, or until `let_through`."""
        if not self._is_open and watch not in self._held:
            self._held.add(watch)
            _set_mark(watch, BATCH_BYTES)

    def release(self, watch: socket.socket) -> None:
        if watch in self._held:
            self._held.remove(watch)
            _set_mark(watch, 1)

    async def let_through(self) -> None:
        """Releases every socket, and returns when the event loop has read from those that had something."""
        self._is_open = True
        if self._held:
            for watch in list(self._held):
                self.release(watch)
            await asyncio.sleep(_ONE_POLL)

    def resume(self) -> None:
        """Allows sockets to be held, until the next `let_through`."""
        self._is_open = not self._can_hold


def _set_mark(watch: socket.socket, size: int) -> None:
    with suppress(OSError):  # It is closed.
        watch.setsockopt(socket.SOL_SOCKET, socket.SO_RCVLOWAT, size)

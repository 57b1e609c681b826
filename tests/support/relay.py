"""A TCP relay on loopback, which fails as networks do. TLS passes through it untouched."""

import asyncio
import time
from contextlib import ExitStack, suppress
from dataclasses import dataclass, field
from typing import Self

from tests.support.loop_thread import loop_thread


@dataclass(eq=False)
class _Link:
    writers: list[asyncio.StreamWriter]
    silent: bool = False
    resets: bool = False
    used: float = field(default_factory=time.monotonic)

    def close(self) -> None:
        for writer in self.writers:
            writer.transport.abort()


class Relay:
    def __init__(self, host: str, port: int) -> None:
        self._target = host, port
        self._links: set[_Link] = set()
        self._stack = ExitStack()

    def __enter__(self) -> Self:
        self._run = self._stack.enter_context(loop_thread())
        self._server = self._run(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.port = self._server.sockets[0].getsockname()[1]
        return self

    def __exit__(self, *_exception: object) -> None:
        with self._stack:
            self._run(self._stop())

    def cut(self) -> None:
        """Breaks the present connections."""
        self._do(lambda: [link.close() for link in self._links])

    def go_silent(self, *, idle_for: float = 0, resets: bool = False) -> int:
        """The present connections stay open, but nothing passes, not even their end. Returns how many those are.

        With `resets`, one breaks as soon as its client sends something.
        """

        def silence() -> int:
            chosen = [link for link in self._links if link.used <= time.monotonic() - idle_for]
            for link in chosen:
                link.silent, link.resets = True, resets
            return len(chosen)

        return self._do(silence)

    def _do(self, action):
        async def act():
            return action()

        return self._run(act())

    async def _serve(self, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
        link = _Link([writer])
        with suppress(OSError, asyncio.CancelledError):
            self._links.add(link)
            far_reader, far_writer = await asyncio.open_connection(*self._target)
            link.writers.append(far_writer)
            await asyncio.gather(_pump(link, reader, far_writer), _pump(link, far_reader, writer))
        self._links.discard(link)
        link.close()

    async def _stop(self) -> None:
        self._server.close()
        others = asyncio.all_tasks() - {asyncio.current_task()}
        for task in others:
            task.cancel()
        await asyncio.gather(*others, return_exceptions=True)


async def _pump(link: _Link, reader: asyncio.StreamReader, writer: asyncio.StreamWriter) -> None:
    with suppress(OSError):
        while data := await reader.read(1 << 16):
            if not link.silent:
                link.used = time.monotonic()
                writer.write(data)
                await writer.drain()
            elif link.resets and writer is not link.writers[0]:
                link.close()
    if not link.silent:
        link.close()

"""Keeps track of the tasks that a library starts, so that they can be ended without reaching into it."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_owner: ContextVar[set[asyncio.Task[Any]]] = ContextVar("owner")


class Offspring:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    @contextmanager
    def adopting(self) -> Iterator[None]:
        """Takes the tasks that this block starts, and those that they start in turn, as they inherit its context."""
        asyncio.get_running_loop().set_task_factory(_noted_task)
        token = _owner.set(self._tasks)
        try:
            yield
        finally:
            _owner.reset(token)

    async def cancel(self) -> None:
        """Returns when none is left. One that takes a cancellation for a request to tidy up gets another."""
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)


def _noted_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _owner.get(None)) is not None:
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    return task

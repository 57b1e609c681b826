"""Tracks the asyncio tasks that a library starts, so that they can be cancelled without reaching into the library."""

import asyncio
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any

_owner: ContextVar[set[asyncio.Task[Any]]] = ContextVar("owner")


class ChildTasks:
    def __init__(self) -> None:
        self._tasks: set[asyncio.Task[Any]] = set()

    @contextmanager
    def tracking(self) -> Iterator[None]:
        """Tracks the tasks that this block starts, and those that they start in turn, as they inherit its context."""
        asyncio.get_running_loop().set_task_factory(_tracked_task)
        token = _owner.set(self._tasks)
        try:
            yield
        finally:
            _owner.reset(token)

    async def cancel(self) -> None:
        """Cancels the tasks again and again until all have ended, since some catch a cancellation to tidy up."""
        while self._tasks:
            for task in self._tasks:
                task.cancel()
            await asyncio.wait(self._tasks, timeout=0.1)


def _tracked_task(loop: asyncio.AbstractEventLoop, coroutine: Any, **options: Any) -> asyncio.Task[Any]:
    task = asyncio.Task(coroutine, loop=loop, **options)
    if (tasks := _owner.get(None)) is not None:
        tasks.add(task)
        task.add_done_callback(tasks.discard)
    return task

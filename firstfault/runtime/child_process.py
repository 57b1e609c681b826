"""Does start-up work in a child process, so that the libraries it loads take no memory afterwards."""

import asyncio
import multiprocessing
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

from firstfault.errors import ServiceError
from firstfault.runtime import logs
from ingest.cluster.errors import ClusterError
from storage.errors import StorageError

_Result = TypeVar("_Result")
_CLEAN_UP = 2
"""Seconds that a cancelled child gets to delete its temporary files."""


async def in_child(work: Callable[[], _Result], what: str) -> _Result:
    """Returns the result of `work`, or raises its error. A cancellation ends the child.

    Call it only while no other thread is busy. Where forking fails, or is not safe as on macOS, a thread does the work.
    """
    if sys.platform != "linux":
        return await asyncio.to_thread(work)
    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)
    child = context.Process(target=_send_outcome, args=(work, sending))
    with receiving:
        try:
            with sending:
                child.start()
        except OSError:
            return await asyncio.to_thread(work)
        try:
            await _readable(receiving)
            outcome: _Result | Exception = receiving.recv()
        except EOFError:
            child.join()
            raise ServiceError(f"{what} {_ending(child.exitcode or 0)}") from None
        finally:
            child.terminate()
            child.join(_CLEAN_UP)
            child.kill()
            child.join()
    if isinstance(outcome, Exception):
        raise outcome
    return outcome


async def _readable(pipe: Connection) -> None:
    loop, is_readable = asyncio.get_running_loop(), asyncio.Event()
    loop.add_reader(pipe, is_readable.set)
    try:
        await is_readable.wait()
    finally:
        loop.remove_reader(pipe)


def _ending(exit_code: int) -> str:
    return "was killed. Check the memory limit." if exit_code == -signal.SIGKILL else "did not finish."


def _send_outcome(work: Callable[[], object], sending: Connection) -> None:
    """Sends the result, or an error whose text holds no secret. Any other is a bug, and prints its traceback."""
    signal.set_wakeup_fd(-1)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C reaches the parent too, which then ends the child.
    signal.signal(signal.SIGTERM, _exit_once)
    try:
        outcome = work()
    except (ClusterError, StorageError) as error:
        outcome = error
    finally:
        signal.signal(signal.SIGTERM, signal.SIG_IGN)
        logs.end_progress()
    sending.send(outcome)


def _exit_once(*_: object) -> None:
    """Unwinds the work. A service manager signals the child as well as the parent, which signals it again."""
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    sys.exit(1)

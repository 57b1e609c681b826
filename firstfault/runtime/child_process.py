"""Does start-up work in a child process, so that the libraries it loads take no memory afterwards."""

import multiprocessing
import signal
import sys
from collections.abc import Callable
from multiprocessing.connection import Connection
from typing import TypeVar

_Result = TypeVar("_Result")


def in_child(work: Callable[[], _Result]) -> _Result:
    """Returns the result of `work`, which must be safe to repeat. Call it only while no other thread is busy.

    If the child fails in any way, `work` runs here instead, and so raises its own error. Outside Linux it always
    does, since forking is not safe there.
    """
    if sys.platform != "linux":
        return work()
    context = multiprocessing.get_context("fork")
    receiving, sending = context.Pipe(duplex=False)
    child = context.Process(target=_send_result, args=(work, sending))
    try:
        with sending:
            child.start()
        result: _Result = receiving.recv()
        return result
    except (EOFError, OSError):
        pass
    finally:
        receiving.close()
        if child.pid is not None:
            child.kill()
            child.join()
    return work()


def _send_result(work: Callable[[], object], sending: Connection) -> None:
    signal.set_wakeup_fd(-1)
    for number in (signal.SIGTERM, signal.SIGINT):
        signal.signal(number, signal.SIG_DFL)
    try:
        sending.send(work())
    except Exception:
        sys.exit(1)

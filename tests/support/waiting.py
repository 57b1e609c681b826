"""Polling with a deadline, so that tests wait as long as a slow machine needs and no longer."""

import asyncio
import time
from collections.abc import Callable
from typing import TypeVar

T = TypeVar("T")


def wait_until(probe: Callable[[], T], what: str = "a condition", timeout: float = 60) -> T:
    """Returns the probe's first true value. A probe may be a query or a process, so a long wait asks less often."""
    began = time.monotonic()
    while not (found := probe()):
        waited = time.monotonic() - began
        assert waited < timeout, f"gave up waiting for {what}"
        time.sleep(min(0.02 + waited / 10, 0.25))
    return found


async def eventually(probe: Callable[[], T], what: str = "a condition", timeout: float = 60) -> T:
    """Like `wait_until`, while the event loop runs."""
    deadline = time.monotonic() + timeout
    while not (found := probe()):
        assert time.monotonic() < deadline, f"gave up waiting for {what}"
        await asyncio.sleep(0.01)
    return found

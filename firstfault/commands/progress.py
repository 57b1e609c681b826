"""Shows one line about long work on standard error, if that is a terminal, and removes it when the work ends."""

import sys
import threading
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager, nullcontext
from pathlib import Path
from typing import TypeVar

from firstfault.commands.output import console

_Item = TypeVar("_Item")
DELAY = 1.0
"""Seconds before the line appears, so that quick work does not flicker."""


@contextmanager
def showing(what: str, how_far: Callable[[], str] = str) -> Iterator[None]:
    """Shows `what`, the answer of `how_far` and the time taken. Whatever is printed meanwhile goes above the line."""
    if not sys.stderr.isatty():
        yield
        return
    from rich.live import Live
    from rich.text import Text

    began, shares_screen = time.monotonic(), sys.stdout.isatty()

    def line() -> Text:
        text = f"{': '.join(filter(None, (what, how_far())))} ({time.monotonic() - began:.0f} s)"
        return Text(text, no_wrap=True, overflow="ellipsis")

    def start() -> None:
        live.start(refresh=True)
        screen.show_cursor()  # A process that is killed could not show it again.

    screen = console(stderr=not shares_screen)
    live = Live(console=screen, get_renderable=line, transient=True, redirect_stdout=shares_screen)
    timer = threading.Timer(DELAY, start)
    timer.start()
    try:
        yield
    finally:
        timer.cancel()
        timer.join()
        live.stop()


def reading(paths: Sequence[Path | bytes]) -> AbstractContextManager[None]:
    """Shows that files are being read, unless a person is pasting into the terminal."""
    return nullcontext() if Path("-") in paths and sys.stdin.isatty() else showing("Reading the input")


@contextmanager
def counting(what: str, signals: Iterable[_Item]) -> Iterator[Iterable[_Item]]:
    """Yields the signals to iterate over, and shows how many have been taken."""
    taken = 0

    def counted() -> Iterator[_Item]:
        nonlocal taken
        for taken, signal in enumerate(signals, 1):  # noqa: B007 (the line reads it)
            yield signal

    with showing(what, lambda: f"{taken:,} changes read"):
        yield counted() if sys.stderr.isatty() else signals

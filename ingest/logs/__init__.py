"""Reads a container's log as a structure, and finds the first error that the others follow from.

`lines` separates the streams, `traces` and `messages` find the errors, `ranking` picks one and `quoting` redacts it.
Time is linear in the log: every pattern is anchored or reads a bounded part of a line.
"""

from msgspec import Struct

from ingest.logs.last_words import last_words
from ingest.logs.lines import BAR, Lines
from ingest.logs.messages import NOTICE_RULE
from ingest.logs.quoting import message_of, quote, tail_of
from ingest.logs.ranking import first_error
from ingest.logs.traces import find_traces
from ingest.patterns import lazy
from ingest.signals import FirstError

__all__ = ["NOTICE_RULE", "WINDOW", "Log", "looks_like_log", "read_log"]

WINDOW = 4 << 20
"""How many characters of a log's end are read."""
_MARK = lazy(
    rf".{{0,40}}?\d\d:\d\d:\d\d|(?i:\W{{0,3}}(?:step|epoch|iter\w{{0,5}})\W{{1,3}}\d)"
    rf'| +File "|\s+at \S+\(|{BAR.pattern}'
)
"""A time, a step of training, a frame or a progress bar."""


class Log(Struct, frozen=True):
    """Holds what is kept of a log, redacted and bounded."""

    tail: str
    first_error: FirstError | None
    last_words: str = ""
    """What may be the reason if the run is known to have failed, where the log has no error of the program's own."""


def read_log(text: str) -> Log:
    """Returns the log's last lines, and its first error if anything in it explains a death."""
    lines = Lines(text[-WINDOW:])
    traces = find_traces(lines)
    verdict = first_error(lines, traces)
    error = quote(verdict, lines) if verdict else None
    is_explained = error is not None and error.role == "root"
    words = None if is_explained else last_words(lines, traces, verdict.start if verdict else len(lines))
    return Log(tail_of(lines), error, message_of([words], lines) if words else "")


def looks_like_log(text: str) -> bool:
    """Tells whether a program wrote the text as its log: it ends in a fatal error, or its lines have a log's marks."""
    lines = Lines(text[-WINDOW:])
    last = [line for line in lines.before(len(lines), 200) if line.text]
    marked = sum(bool(line.level or line.stream or _MARK.match(lines.raw[line.number])) for line in last)
    if last and 3 * marked >= len(last):
        return True
    verdict = first_error(lines, find_traces(lines))
    return verdict is not None and verdict.is_fatal

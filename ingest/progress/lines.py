"""Reads the times in a kubelet's answer, and tells what sort of line came before each silence."""

import re
from collections import deque
from collections.abc import Iterator
from datetime import datetime
from itertools import groupby
from typing import Literal, NamedTuple
from zlib import crc32

from ingest.redact import clean_tail

CHUNK = 16 << 10
"""A runtime holds output back until a newline, or until it has this much. Only a line's first chunk gets a time."""
_STAMP = re.compile(rb"(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d) ")
_SECOND = len("2000-01-01T00:00:00")
_COLOUR = re.compile(rb"\x1b\[[0-?]*+[ -/]*+[@-~]")
_WORD = re.compile(rb"[A-Za-z]{3,}")
_SHOWN = 300
_TOGETHER = 5

_NOT_THE_WORK = re.compile(
    rb"\b(?:(?:down|un)?load|tokeni[sz]|compil|extract|pre-?process|prepar|initiali[sz]|cach|fetch|install|unpack"
    rb"|collect|build|index|captur|autotun|warm)(?:ing|ed)\b|\bdownload\b|\bmap(?::| \()|warning\b|nccl info"
    rb"|requirement already|\bsetting up\b"
    # A server or a notebook in a job's pod prints only while it is used.
    rb"|\b(?:get|post) /|avg prompt throughput|(?:server|notebook|lab)app\]"
)
_PHASE = re.compile(
    rb"\b(?:eval|evaluat(?:e|ing|ion)|validat(?:e|ing|ion)|testing|sav(?:e|ed|ing)|checkpoint(?:ing)?"
    rb"|upload(?:ed|ing)?|export(?:ed|ing))\b(?![-/]\w++[:=] ?\d)|\b100%\|"
)
"""In `eval-rmse:0.12`, the word only names a figure."""
_FRACTION = re.compile(rb"(?<![\w./])([1-9]\d{0,11}) ?(?:/|of) *+([1-9]\d{1,11})(?![\w./]| [kmg]i?b)")
_STEP = re.compile(rb"(?:step|iter(?:ation)?|update)s?[ :=|\"'\[(]++\d++(?![\w.])")
_ROUND = re.compile(rb"(?<![\w.])(?:[125]00|250)0*+(?!\w|\.\d)")
_NEARLY_ALL = 0.98
_ERROR = re.compile(rb"\w(?:Error|Exception)\b|\bERROR\b|[Tt]imed? ?out|NCCL WARN")

Sort = Literal["plain", "setup", "phase", "error"]
"""`setup` repeats without being the run's work, as a download does. `phase` begins or ends a part of the work."""


class Line(NamedTuple):
    """Describes a line without its text."""

    second: float
    """By the node's clock."""
    shape: int
    """The same for lines that differ only in their numbers."""
    sort: Sort
    round_numbers: tuple[int, ...] = ()
    """Such as 500. One of them may count the steps, and a run may then evaluate or save with no word."""


def lines_in(answer: bytes, after: float = 0) -> Iterator[Line]:
    """Yields the last line of each second from `after` on. A line with no end yet is part of a progress bar."""
    records = answer.split(b"\n")
    for _, group in groupby(records, key=lambda record: record[:_SECOND]):
        *before, record = deque(group, maxlen=_TOGETHER)
        if (stamp := _STAMP.match(record)) and (second := _second(stamp)) >= after and second:
            # A step's number may be in an earlier row of its table, or in the progress bar that it was drawn over.
            parts = b"\r".join([*before, record[stamp.end() :].rstrip()]).rsplit(b"\r", _TOGETHER)[-_TOGETHER:]
            *drawn, text = (_COLOUR.sub(b"", part[:_SHOWN]) for part in parts)
            whole = b" ".join([*drawn, text])
            sort = "setup" if record is records[-1] else _sort_by_words(text) or _sort_by_numbers(whole)
            yield Line(second, crc32(b" ".join(_WORD.findall(text)[:8])), sort, tuple(map(int, _ROUND.findall(whole))))


def last_stamp(answer: bytes) -> bytes | None:
    """Returns the exact time of the answer's last line, as written, or None if that line has none."""
    stamp = _STAMP.match(answer, answer.rfind(b"\n", 0, -1) + 1)
    return stamp[0] if stamp and _second(stamp) else None


def first_and_last_second(answer: bytes) -> tuple[float, float]:
    """Returns the times of the answer's first and last lines, with 0 for one that has none."""
    first, last = _STAMP.match(answer), _STAMP.match(last_stamp(answer) or b"")
    return _second(first) if first else 0, _second(last) if last else 0


def ends_with_a_short_line(answer: bytes) -> bool:
    """Says whether the time of the answer's last line is also that of its last chunk."""
    return answer.endswith(b"\n") and len(answer) - answer.rfind(b"\n", 0, -1) < CHUNK


def last_text(answer: bytes) -> str:
    """Returns the last line, redacted. The lines before it are read too, since they may mark it as a secret."""
    records = answer[-2 * CHUNK :].split(b"\n")
    bare = b"\n".join(record[stamp.end() :] if (stamp := _STAMP.match(record)) else record for record in records)
    line = clean_tail(bare.decode(errors="replace")).rpartition("\n")[2].strip()
    return line if len(line) <= _SHOWN else line[: _SHOWN - 1] + "…"


def _second(stamp: re.Match[bytes]) -> float:
    try:
        return datetime.fromisoformat((stamp[1] + stamp[2]).decode()).timestamp()
    except ValueError:
        return 0


def _sort_by_words(text: bytes) -> Sort | None:
    lower = text.lower()
    if b"loss" in lower:  # A step's own line may also give the time for loading, or a validation error.
        return None
    if (setup := _NOT_THE_WORK.search(lower)) and not _STEP.search(lower, 0, setup.start()):
        return "setup"
    if _PHASE.search(lower):
        return "phase"
    return "error" if _ERROR.search(text) else None


def _sort_by_numbers(text: bytes) -> Sort:
    total, done = max(((int(total), int(done)) for done, total in _FRACTION.findall(text.lower())), default=(0, -1))
    return "phase" if _NEARLY_ALL * total <= done <= total else "plain"

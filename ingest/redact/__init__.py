"""Masks secrets, removes control characters and bounds the length of cluster text before it leaves `ingest`.

Each module finds one sort of secret and returns where it is. Time is linear in the text: a repeat in a pattern is
bounded, or cannot start again inside its own match.
"""

import re
from collections.abc import Iterator
from functools import lru_cache
from itertools import groupby

from ingest.patterns import lazy
from ingest.redact import commands, conflicts, formats, named_values, random_strings
from ingest.redact.syntax import MASK, Span

__all__ = ["MASK", "MESSAGE_LIMIT", "TAIL_LIMIT", "clean", "clean_between", "clean_lines", "clean_tail", "redact"]

MESSAGE_LIMIT = 2000
TAIL_LIMIT = 4000
_SPARE = 4000
"""How much more than a limit may be shown, since masking shortens the text."""
_CONTEXT = 4000
"""How much is read beyond that and never shown, so that a cut cannot part a secret from what marks it as one."""
_MOST_PASSES = 4

_CONTROL = lazy(
    r"\x1b\[[0-?]*+[ -/]*+[@-~]|[\x00-\x08\x0b-\x1f\x7f-\x9f\u200b\u202a-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)
_CURLY = str.maketrans("\u2018\u2019\u201c\u201d", "''\"\"")
"""Straightens an editor's quotes, which would hide both a secret's name and a message's signature."""
_WORD = lazy(r"[\w+/-]{8,}+")
_FINDERS = (formats, named_values, commands, conflicts)
"""A finder needs one of its `HINTS` in the text's lower case. Most Events hold none, and skip them all."""
# Grouped by their first character, the hints are searched for twice as fast.
_ANY_HINT = lazy(
    "|".join(
        f"{re.escape(first)}(?:{'|'.join(re.escape(hint[1:]) for hint in hints)})"
        for first, hints in groupby(sorted(hint for finder in _FINDERS for hint in finder.HINTS), lambda hint: hint[0])
    )
)


def redact(text: str) -> str:
    """Masks the secrets in a text of any length, and removes its control characters."""
    text = _printable(text)
    # A mask can bring a name and another value together.
    for _ in range(_MOST_PASSES):
        before, text = text, _masked(text, 0, len(text))
        if text == before:
            break
    return text


_short = lru_cache(maxsize=4096)(redact)


def clean(text: str) -> str:
    """Redacts a message, and keeps its start."""
    if len(text) <= 500:
        return _short(text)
    if len(text) > (cut := MESSAGE_LIMIT + _SPARE):
        shown = _printable(text[:cut])
        text = _masked(_printable(text[: cut + _CONTEXT]), 0, len(shown)) + "…"
    text = redact(text)
    return text if len(text) <= MESSAGE_LIMIT else text[: MESSAGE_LIMIT - 1] + "…"


def clean_tail(text: str) -> str:
    """Redacts a program's output, and keeps its end."""
    if len(text) > (cut := TAIL_LIMIT + _SPARE):
        read = _printable(text[-cut - _CONTEXT :])
        text = "…" + _masked(read, len(_printable(text[-cut - _CONTEXT : -cut])), len(read))
    text = redact(text).rstrip()
    return text if len(text) <= TAIL_LIMIT else "…" + text[1 - TAIL_LIMIT :]


def clean_between(before: str, text: str, after: str) -> str:
    """Redacts a part of a program's output, and keeps its start. What surrounds it is read, and never shown."""
    cut = TAIL_LIMIT + _SPARE
    before, shown, after = map(_printable, (before[-_CONTEXT:], text[:cut], (text[cut:] + after)[:_CONTEXT]))
    return redact(_masked(before + shown + after, len(before), len(before) + len(shown)))[:TAIL_LIMIT]


def clean_lines(lines: list[str]) -> list[str]:
    """Redacts lines as one text, and returns one for each. A line that lies within a secret becomes empty."""
    text = "\n".join(_printable(line).replace("\n", " ") for line in lines)
    return _masked(text, 0, len(text), keeps_lines=True).split("\n")


def _printable(text: str) -> str:
    if not text.isprintable():
        # A bare carriage return redraws a progress bar. Dropping it would glue the drawings together.
        text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    return text if text.isascii() else text.translate(_CURLY)


def _masked(text: str, start: int, end: int, *, keeps_lines: bool = False) -> str:
    """Finds the secrets in the whole text, and returns `text[start:end]` without them."""
    lower = text.replace("\u0130", "i").lower()  # The only letter whose lower case is longer.
    spans: list[Span] = []
    if _ANY_HINT.search(lower):
        spans += (span for finder in _FINDERS for span in finder.find(text, lower))
        spans += [*_repeats(text, spans)]
    spans += random_strings.find(text)
    if not spans:
        return text[start:end]
    kept: list[str] = []
    for first, last in sorted(spans):
        if max(first, start) < last and first < end:
            if first > start or not kept:
                kept += [text[start:first], MASK]
            if keeps_lines:
                kept.append("\n" * text.count("\n", max(first, start), last))
            start = last
    return "".join([*kept, text[start:end]])


def _repeats(text: str, spans: list[Span]) -> Iterator[Span]:
    """Finds a secret where it appears again with nothing to mark it, as in the later lines of a shell's trace."""
    values = (text[first:last].rstrip("=") for first, last in spans)
    if known := {value for value in values if _WORD.fullmatch(value) and not random_strings.is_plain(value)}:
        yield from (word.span() for word in _WORD.finditer(text) if word[0] in known)

"""Defines the form of a single value, which both the reader and the JSON Schema go by."""

import re
from collections.abc import Callable, Iterable
from dataclasses import dataclass
from difflib import get_close_matches
from typing import Literal


@dataclass(frozen=True, eq=False)
class Form:
    """Says which texts a setting takes. Patterns must mean the same in Python, Go and JavaScript."""

    words: str
    """Follows "KEY takes" in an error."""
    pattern: str = ""
    never: str = ""
    """Each must fit the whole text, or must not."""
    never_alone: tuple[str, ...] = ()
    """Words that are names in a list, but would read as a keyword in its place."""
    read: Callable[[str], object] | None = None
    """Checks what no pattern can. It raises `ValueError` or returns None for a bad text."""
    names: Callable[[], Iterable[str]] = tuple
    """Returns the valid names, to offer the nearest."""
    is_closed: bool = False
    """Nothing but `names` is valid."""
    kind: Literal["text", "switch", "count", "length", "length with unit"] = "text"
    least: float | None = None
    most: float | None = None
    """The bounds of a count or a length, or of a text that is a whole number."""
    may_be_secret: bool = False
    """People paste secrets here, so even Helm must not quote it."""

    def fits(self, text: str) -> bool:
        if self.is_closed:
            return text in self.names()
        if self.pattern and not re.fullmatch(self.pattern, text, re.ASCII):
            return False
        if self.never and re.fullmatch(self.never, text, re.ASCII):
            return False
        try:
            return self.read is None or self.read(text) is not None
        except ValueError:
            return False

    def holds(self, number: float) -> bool:
        return (self.least is None or number >= self.least) and (self.most is None or number <= self.most)


def nearest(word: str, names: Iterable[str], cutoff: float = 0.72) -> str | None:
    """Returns the name that the word most likely stands for, whatever its case, hyphens and underscores."""

    def plain(text: str) -> str:
        return re.sub(r"[\W_]", "", text.lower())

    by_plain = {plain(name): name for name in names}
    return next((by_plain[near] for near in get_close_matches(plain(word[:100]), by_plain, 1, cutoff)), None)


def any_case(pattern: str) -> str:
    """Makes a pattern without escaped letters or classes of letters fit in any case. No flag for that is portable."""
    return re.sub("[a-z]", lambda letter: f"[{letter[0]}{letter[0].upper()}]", pattern)

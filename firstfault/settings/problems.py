"""Defines what is reported about the settings.

No problem quotes a value from the file, since a secret can be pasted anywhere. Its line and key say where it is.
"""

import re
from collections.abc import Iterable
from typing import NamedTuple


class Place(NamedTuple):
    source: str
    """The file's path, a flag or an environment variable."""
    line: int | None = None
    key: str = ""

    def inside(self, name: str) -> "Place":
        return self._replace(key=f"{self.key}.{shown(name)}".removeprefix("."))


class Problem(NamedTuple):
    place: Place
    text: str
    is_error: bool = True

    def __str__(self) -> str:
        line = f", line {self.place.line}" if self.place.line else ""
        return f"{self.place.source}{line}: {'' if self.is_error else 'warning: '}{self.text}"


def in_order(problems: Iterable[Problem]) -> list[Problem]:
    """Sorts by line, with the flags' problems first, and drops repeats."""
    return sorted(dict.fromkeys(problems), key=lambda problem: problem.place.line or 0)


def shown(key: str) -> str:
    """Returns a key if it is made of plain words. A slip such as `{password:abc1}` makes a key of a secret."""
    is_plain = re.fullmatch(r"\*|(?:[A-Z]?[a-z]{1,15}+[_./ -]?){1,6}|(?:[A-Z]{1,12}+_?){1,4}", key)
    return key if is_plain and not key.startswith(("xox", "xapp", "whsec")) else "(a key)"

"""Keeps apart the words of a finding that come from a container's log or termination message.

Join such text with `+`, and turn it into a string with `shown` or `withheld`. Any other way raises TypeError, since
the string would reach those who have set `logs: false`.
"""

from typing import NamedTuple, NoReturn

from msgspec import Struct


class Quote(NamedTuple):
    text: str
    instead: str
    """Takes its place where logs may not be shown."""


class QuotedText(Struct, frozen=True):
    """Holds a sequence of parts, some of them quotes."""

    parts: tuple[str | Quote, ...]

    def __add__(self, other: "Text") -> "QuotedText":
        return QuotedText(self.parts + ((other,) if isinstance(other, str) else other.parts))

    def __radd__(self, other: str) -> "QuotedText":
        return QuotedText((other, *self.parts))

    def __str__(self) -> NoReturn:
        raise TypeError("This text quotes a container's output. Join it with +, or pass it to shown() or withheld().")

    def __repr__(self) -> str:
        return f"<QuotedText {withheld(self)!r}>"


Text = str | QuotedText


def quoted(text: Text, instead: str = "") -> QuotedText:
    """Marks `text` as a container's output. `instead` takes its place where logs may not be shown."""
    return QuotedText((Quote(shown(text), instead),))


def shown(text: Text) -> str:
    """Returns the text with its quotes."""
    if isinstance(text, str):
        return text
    return "".join(part if isinstance(part, str) else part.text for part in text.parts)


def withheld(text: Text) -> str:
    """Returns the text without its quotes."""
    if isinstance(text, str):
        return text
    return "".join(part if isinstance(part, str) else part.instead for part in text.parts).strip()

"""Keeps a sentence's time apart from its words, so that each reader can see it in their own zone.

A row whose `until` is set has `{until}` in its words where that time belongs, and every other brace is doubled.
"""

from string import Formatter

Phrase = tuple[str | float, ...]
"""Text, and times in seconds since the epoch, in reading order."""


def packed(phrase: Phrase) -> tuple[str, float | None]:
    """Returns the words and the time to store. The phrase may have one time at most."""
    times = [part for part in phrase if not isinstance(part, str)]
    if not times:
        return "".join(map(str, phrase)), None
    (until,) = times
    words = (part.replace("{", "{{").replace("}", "}}") if isinstance(part, str) else "{until}" for part in phrase)
    return "".join(words), until


def unpacked(words: str, until: float | None) -> Phrase:
    """Returns the phrase that was stored as these words and this time."""
    if until is None:
        return (words,)
    parts: list[str | float] = [""]
    for literal, field, _, _ in Formatter().parse(words):
        parts[-1] = f"{parts[-1]}{literal}"
        if field is not None:
            parts += [until, ""]
    return tuple(parts)

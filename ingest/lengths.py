"""Parses lengths of time, for annotations and for `notify.times`."""

import re

_NUMBER = r"(?:[0-9]{1,7}(?:\.[0-9]{1,6})?|\.[0-9]{1,6})"
_TERM = re.compile(rf"(?:,? and |, ?| )?({_NUMBER}) ?([a-zA-Z]{{1,8}})")
_ARTICLE = re.compile(r"(half )?(?:an?|one) (?=(?:minute|hour|day|week|month|year)\b)", re.IGNORECASE)
_LONGEST_TEXT = 100


def length(text: str) -> float | None:
    """Returns the seconds in `90s`, `30 min`, `1d 12h`, `1.5h` or `an hour`, and None for anything else."""
    found = terms(text)
    return sum(number * unit for number, unit in found) if found else None


def seconds(text: str) -> float | None:
    """Reads a length of time where a bare number is seconds."""
    return float(text) if re.fullmatch(r"[0-9]{1,10}(?:\.[0-9]{1,9})?", text.strip()) else length(text)


def terms(text: str) -> list[tuple[float, float]]:
    """Returns each number with its unit in seconds, or nothing unless the whole text is a length of time."""
    text = " ".join(text.split())
    if article := _ARTICLE.match(text):
        text = f"{0.5 if article[1] else 1} {text[article.end() :]}"
    found, position = [], 0
    while position < len(text) <= _LONGEST_TEXT and text[0] in ".0123456789":
        term = _TERM.match(text, position)
        if term is None or (unit := _unit(term[2])) is None:
            return []
        found.append((float(term[1]), unit))
        position = term.end()
    return found


def _unit(word: str) -> float | None:
    from pytimeparse2 import parse

    # M is months to some and minutes to others, and the library takes `mon` and `most` for months.
    if word == "M" or re.match(r"mo(?!s?$|nths?$)", word.lower()):
        return None
    unit = parse("1 " + re.sub(r"(?i)^([hdwy])s$", r"\1", word))
    # A fraction is milliseconds, which no setting needs and many a reason starts with.
    return unit if isinstance(unit, int) else None

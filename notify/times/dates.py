"""Reads a day, a time of day and a zone. Whether they lie ahead or behind is for the caller to say."""

import re
from contextlib import suppress
from datetime import date, datetime, time, timedelta
from typing import NamedTuple

from notify.times.zones import ZONE

DAY, WEEK = timedelta(days=1), timedelta(days=7)

_WEEKDAYS = ("mon", "tue", "wed", "thu", "fri", "sat", "sun")
WEEKDAY = r"(?:(?:mon|fri|sun)(?:day)?|tue(?:s|sday)?|wed(?:s|nesday)?|thu(?:rs?|rsday)?|sat(?:urday)?)"
_MONTH = (
    r"(?:jan(?:uary)?|feb(?:ruary)?|mar(?:ch)?|apr(?:il)?|may|june?|july?|aug(?:ust)?|sep(?:t|tember)?"
    r"|oct(?:ober)?|(?:nov|dec)(?:ember)?)"
)
_YEAR, _NTH = r"(?:19|2\d)\d\d", r"\d\d?(?:st|nd|rd|th)?"
# With slashes, only a form that starts with the year means the same everywhere.
_DATE = (
    rf"{_YEAR}(?:-\d\d?-\d\d?|/\d\d?/\d\d?|\d{{4}})|\d\d?\.\d\d?\.{_YEAR}"
    rf"|(?:{_NTH} (?:of )?{_MONTH}|{_MONTH} {_NTH})(?: {_YEAR})?"
)
_WHOLE_MONTH = rf"{_YEAR}-\d\d?|{_MONTH}(?: {_YEAR})?"
_ISO_WEEK = rf"({_YEAR})-?w(\d\d?)"
_DAY = (
    rf"(?:{WEEKDAY} )?(?:{_DATE})|(?:(?:this|next|last) )?{WEEKDAY}|today|tomorrow|yesterday"
    rf"|(?:this|next|last) (?:week|month)|{_ISO_WEEK}|{_WHOLE_MONTH}"
)
CLOCK = r"\d\d?(?::\d\d){0,2} ?[ap]\.?m\.?|\d\d?(?::\d\d){1,2}|noon|midnight"
_AT_CLOCK, _IN_ZONE = rf"(?:at )?(?P<clock>{CLOCK})", rf"(?: (?:in )?(?P<zone>{ZONE}))?"
_FORMS = (
    rf"(?:on )?(?P<day>{_DAY})(?: {_AT_CLOCK})?{_IN_ZONE}",
    rf"{_AT_CLOCK}{_IN_ZONE}(?: (?:on )?(?P<day>{_DAY}))?",
    rf"{_AT_CLOCK} (?:on )?(?P<day>{_DAY}){_IN_ZONE}",
)


class Written(NamedTuple):
    """The parts of a time, as text. The day is in lower case."""

    day: str | None
    clock: str | None
    zone: str | None


def read(text: str) -> Written | None:
    """Splits a time into its parts, or returns None unless the whole text has the form of one."""
    text = " ".join(re.sub(r"[,()]", " ", text).split())
    # A minus is not split off, since 14:00-16:00 is a range.
    text = re.sub(r"(?i)(?<=\d)(z|utc|\+\d\d:\d\d)$", lambda zone: f" {zone[1].upper()}", text)
    for form in _FORMS:
        if found := re.fullmatch(form, text, re.IGNORECASE | re.ASCII):
            return Written(found["day"] and found["day"].lower(), found["clock"], found["zone"])
    return None


def split_zone(text: str) -> tuple[str, str | None]:
    """Splits off the zone that the text ends with, if any."""
    found = re.fullmatch(rf"(.+?) ({ZONE})", text, re.IGNORECASE | re.ASCII)
    return (found[1], found[2]) if found else (text, None)


def refuse_slashes(text: str) -> None:
    """Refuses a text that starts with a date such as 01/02, whose month is the first number only in some countries."""
    if found := re.match(r"\d\d?/\d\d?(?:/\d{2,4})?\b", text):
        raise ValueError(f"{found[0]} has its month first in some countries. Give a date like 2027-01-05 or 5 Jan.")


def iso(text: str) -> datetime | None:
    """Reads ISO 8601."""
    with suppress(ValueError):
        return datetime.fromisoformat(text.strip().upper())
    return None


def clock(text: str) -> time | None:
    """Reads a time of day, such as `22:00`, `9:30`, `9am` or `noon`."""
    text = text.strip().lower()
    if not re.fullmatch(CLOCK, text, re.ASCII):
        return None
    with suppress(ValueError):
        # The default settings hold only this form, so loading them imports no parser.
        return time.fromisoformat({"noon": "12:00", "midnight": "00:00"}.get(text, text))
    found = _parsed(re.sub(r"^((?:1[3-9]|2[0-3])[0-9:]*) ?pm$", r"\1", text) if ":" in text else text)
    return found.time() if found else None


def weekday(word: str) -> int | None:
    """Reads the name of a day, with Monday as 0."""
    name = word.strip().lower()
    return _WEEKDAYS.index(name[:3]) if re.fullmatch(WEEKDAY, name) else None


def is_one_day(day: str) -> bool:
    """Tells a day from a week or a month."""
    return not re.fullmatch(rf"\w+ (?:week|month)|{_ISO_WEEK}|{_WHOLE_MONTH}", day)


def spans(day: str, today: date | None) -> list[tuple[date, date]]:
    """Returns what `Written.day` can mean around today, earliest first, each as its first day and the day after it.

    `monday` and `5 Jan` have several meanings, `31 Feb` has none, and without `today` nor has any that needs one.
    """
    day = re.sub(rf"^{WEEKDAY} ", "", day)
    if week := re.fullmatch(_ISO_WEEK, day):
        with suppress(ValueError):
            return [(monday := date.fromisocalendar(int(week[1]), int(week[2]), 1), monday + WEEK)]
        return []
    if not re.fullmatch(f"{_DATE}|{_WHOLE_MONTH}", day):
        return _relative(day, today) if today else []
    texts = [day]
    if not re.search(_YEAR, day):
        texts = [f"{day} {today.year + shift}" for shift in (-1, 0, 1)] if today else []
    firsts = [found.date() for text in texts if (found := _parsed(text))]
    return [(first, first + DAY) if is_one_day(day) else _month(first) for first in firsts]


def _relative(day: str, today: date) -> list[tuple[date, date]]:
    which, _, name = day.rpartition(" ")
    shift = {"last": -1, "next": 1}.get(which, 0)
    if name == "week":
        return [(monday := today - today.weekday() * DAY + shift * WEEK, monday + WEEK)]
    if name == "month":
        return [_month((today.replace(day=15) + 30 * shift * DAY).replace(day=1))]
    if (number := weekday(name)) is None:
        firsts = [today + {"yesterday": -1, "today": 0, "tomorrow": 1}[name] * DAY]
    else:
        near = [first for distance in range(-7, 8) if (first := today + distance * DAY).weekday() == number]
        firsts = {"last": near[:1], "next": near[-1:]}.get(which, near)
    return [(first, first + DAY) for first in firsts]


def _month(first: date) -> tuple[date, date]:
    return first, (first + 32 * DAY).replace(day=1)


def _parsed(text: str) -> datetime | None:
    from dateutil.parser import parse

    # The library would rather swap a day and a month than refuse 2027-13-01 or 1.13.2027.
    if dotted := re.fullmatch(r"(\d+)\.(\d+)\.(\d+)", text):
        text = "-".join(reversed(dotted.groups()))
    if (month := re.match(r"\d{4}[-/]?(\d\d)", text)) and int(month[1]) > 12:
        return None
    with suppress(ValueError, OverflowError):
        return parse(text, default=datetime.combine(date(2000, 1, 1), time()))
    return None

"""Works out the period that a report covers. Weeks are ISO weeks in the local time zone."""

import re
from datetime import date, datetime, time, timedelta
from zoneinfo import ZoneInfo

from msgspec import Struct

_WEEK = timedelta(days=7)
_LONGEST = 732 * 86400


class Period(Struct, frozen=True, kw_only=True):
    week: str | None
    """Such as 2026-W52, or None for a range."""
    timezone: str
    start: float
    end: float
    """Not included. For a week in progress, the present."""
    previous_start: float
    previous_end: float
    in_progress: bool = False
    previous_week: str | None = None
    next_week: str | None = None
    """None also where it has not begun."""

    def local(self, at: float) -> datetime:
        return datetime.fromtimestamp(at, ZoneInfo(self.timezone))

    def cuts(self, *, previous: bool = False) -> list[float]:
        """Returns the start of each day, or of each seventh day in a period longer than a month."""
        start, end = (self.previous_start, self.previous_end) if previous else (self.start, self.end)
        step = timedelta(days=7 if self.end - self.start > 32 * 86400 else 1)
        found, day = [start], self.local(start).date()
        while (at := _midnight(day := day + step, ZoneInfo(self.timezone))) < end:
            found.append(at)
        return found


def week_named(name: str, zone: ZoneInfo, now: float) -> Period:
    """Returns the week named `2026-W52`, `this` or `last`. Raises `ValueError` with a message for the user."""
    word = name.strip().lower()
    today = datetime.fromtimestamp(now, zone).date()
    this = today - timedelta(days=today.weekday())
    monday = {"this": this, "last": this - _WEEK}.get(word) or _monday(name)
    if monday > this:
        raise ValueError(f"The week {_name(monday)} has not begun. This one is {_name(this)}.")
    start, in_progress = _midnight(monday, zone), monday == this
    return Period(
        week=_name(monday),
        timezone=zone.key,
        start=start,
        end=now if in_progress else _midnight(monday + _WEEK, zone),
        previous_start=_midnight(monday - _WEEK, zone),
        previous_end=(datetime.fromtimestamp(now, zone) - _WEEK).timestamp() if in_progress else start,
        in_progress=in_progress,
        previous_week=_name(monday - _WEEK),
        next_week=None if in_progress else _name(monday + _WEEK),
    )


def between(start: float, end: float, zone: ZoneInfo, now: float) -> Period:
    """Returns a range, which is compared with as long a time just before. Raises `ValueError` for the user."""
    if start >= now:
        raise ValueError("The range has not begun. Give an earlier --since.")
    if start >= end:
        raise ValueError("The range ends before it begins. Give an --until that is later than --since.")
    end = min(end, now)
    if end - start > _LONGEST:
        raise ValueError("A report covers two years at most. Give a later --since.")
    first, last = datetime.fromtimestamp(start, zone), datetime.fromtimestamp(end, zone)
    before = (first - (last - first)).timestamp() if first.time() == last.time() and last > first else 2 * start - end
    return Period(week=None, timezone=zone.key, start=start, end=end, previous_start=before, previous_end=start)


def latest_due(weekday: int, at: time, zone: ZoneInfo, now: float) -> Period:
    """Returns the last whole week as of the latest scheduled time that has come."""
    today = datetime.fromtimestamp(now, zone).date()
    day = today - timedelta(days=(today.weekday() - weekday) % 7)
    if datetime.combine(day, at, zone).timestamp() > now:
        day -= _WEEK
    return week_named(_name(day - _WEEK), zone, now)


def _monday(name: str) -> date:
    found = re.fullmatch(r"((?:19[89]|2[0-9]{2})[0-9])-?w([0-9]{1,2})", name.strip().lower())
    if found is None:
        raise ValueError(f"{name[:40]!r} is not a week. Give one like 2026-W52, or this, or last.")
    year, number = int(found[1]), int(found[2])
    weeks = date(year, 12, 28).isocalendar().week
    if not 1 <= number <= weeks:
        raise ValueError(f"There is no week {number} in {year}. Give one from 1 to {weeks}.")
    return date.fromisocalendar(year, number, 1)


def _name(day: date) -> str:
    year, week, _ = day.isocalendar()
    return f"{year}-W{week:02}"


def _midnight(day: date, zone: ZoneInfo) -> float:
    return datetime.combine(day, time(), zone).timestamp()

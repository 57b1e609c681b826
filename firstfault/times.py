"""Times as people type them."""

import re
from contextlib import suppress
from datetime import UTC, date, datetime, time, timedelta, tzinfo

from firstfault.errors import UsageError
from notify.times import length

_WEEKDAYS = ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday")
_AGE = re.compile(r"(?:last |past )?(?:(\d{1,6}) ?|an? |(?<=[lp]ast )(?=hour|day))([a-z]+?)s?(?: ago)?")
_UNITS = {"s sec second": 1, "m min minute": 60, "h hr hour": 3600, "d day": 86400, "w week": 7 * 86400}
_UNITS |= {"mo month": 30 * 86400, "y year": 365 * 86400}
_SECONDS = {name: length for names, length in _UNITS.items() for name in names.split()}
_CLOCK = re.compile(r"(?:^| )(?:at )?(\d{1,2})(?::(\d\d)|(?=\s?[ap]m))(?::(\d\d))? ?([ap]m)?$")
# With slashes, only a form that starts with the year means the same everywhere.
_DATES = ("%Y-%m-%d", "%Y/%m/%d", "%Y%m%d", "%d.%m.%Y", "%d %b %Y", "%d %B %Y", "%b %d %Y", "%B %d %Y")
_MONTHS = ("%Y-%m", "%b %Y", "%B %Y")


def seconds(text: str, flag: str) -> float:
    found = length(text)
    if found is None:
        raise UsageError(f"{flag} {text!r} is not a length of time. Give one like 90s, 10m or 2h.")
    return found


def moment(text: str, flag: str, now: float | None = None, *, zone: tzinfo = UTC, end: bool = False) -> float:
    """An ISO 8601 time, in `zone` unless it says otherwise. With `now`, also an age, or a date in words.

    A day, a week or a month stands for its start, or with `end`, for its end.
    """
    found = None
    with suppress(ValueError, OverflowError):
        if (plain := re.sub(r"(?i) (UTC|GMT)$", "", text.strip())) != text.strip():
            return moment(plain, flag, now, end=end)
        if now is not None:
            if (age := _age(text)) is not None:
                return max(0.0, now - age)
            found = _in_words(text, datetime.fromtimestamp(now, zone), end)
        found = found or datetime.fromisoformat(text.strip())
    if found is None or not 1971 <= found.year < 3000:
        examples = "2026-12-25T03:15:00Z" + (', 2026-12-21, "21 Dec", yesterday or 7d' if now is not None else "")
        raise UsageError(f"{flag} {text!r} is not a time. Give one like {examples}.")
    return (found if found.tzinfo else found.replace(tzinfo=zone)).timestamp()


def _age(text: str) -> float | None:
    words = " ".join(text.lower().split())
    if re.search(r"\dM\b", text):
        raise ValueError("months to some, and minutes to others")
    if (found := _AGE.fullmatch(words)) and found[2] in _SECONDS:
        return _SECONDS[found[2]] * int(found[1] or 1)
    return 0 if words == "now" else length(words)


def _in_words(text: str, now: datetime, end: bool) -> datetime | None:
    words = re.sub(r"(?<=\d)(st|nd|rd|th)\b", "", " ".join(text.lower().replace(",", " ").split()))
    words = re.sub(r"^(mon|tue|wed|thu|fri|sat|sun)[a-z]* (?=\d+ [a-z]{3}|[a-z]{3,} \d|\d{4}-)", "", words)
    clock = _CLOCK.search(words)
    span = _span(words[: clock.start()] or "today" if clock else words, now.date())
    if span is None:
        return None
    if clock is None:
        return datetime.combine(span[end], time())
    hour = int(clock[1]) % 12 + 12 * (clock[4] == "pm") if clock[4] and int(clock[1]) <= 12 else int(clock[1])
    found = datetime.combine(span[0], time(hour, int(clock[2] or 0), int(clock[3] or 0)))
    # At three in the morning, 22:00 is last night.
    back = 1 if clock.start() == 0 else 7 if words[:3] in (name[:3] for name in _WEEKDAYS) else 0
    return found - timedelta(days=back) if found > now.replace(tzinfo=None) else found


def _span(words: str, today: date) -> tuple[date, date] | None:
    """Its first day, and the day after its last. What has no year is the latest such that has begun."""
    day, week = timedelta(days=1), timedelta(days=7)
    monday, first = today - today.weekday() * day, today.replace(day=1)
    named = {
        "today": (today, today + day),
        "yesterday": (today - day, today),
        "this week": (monday, monday + week),
        "last week": (monday - week, monday),
        "this month": _month(first),
        "last month": _month((first - day).replace(day=1)),
    }
    for number, name in enumerate(_WEEKDAYS):
        latest = today - (today.weekday() - number) % 7 * day
        before = latest - week if latest == today else latest
        for form in (name, name[:3]):
            named |= {form: (latest, latest + day), f"last {form}": (before, before + day)}
    if words in named:
        return named[words]
    if iso := re.fullmatch(r"(\d{4})-?w(\d{1,2})", words):
        return (start := date.fromisocalendar(int(iso[1]), int(iso[2]), 1)), start + week
    for year in ("", f" {today.year}", f" {today.year - 1}"):
        for form in _DATES + _MONTHS:
            with suppress(ValueError):
                if form == "%Y%m%d" and len(words) != 8:
                    continue
                start = datetime.strptime(words + year, form).replace(tzinfo=UTC).date()
                if not year or start <= today:
                    return _month(start) if form in _MONTHS else (start, start + day)
    return None


def _month(first: date) -> tuple[date, date]:
    return first, (first + timedelta(days=32)).replace(day=1)

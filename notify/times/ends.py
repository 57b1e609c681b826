"""Reads the end of a silence or a snooze, and tells it from the reason that follows."""

import re
from collections.abc import Sequence
from datetime import datetime, time, timedelta, tzinfo
from itertools import pairwise
from zoneinfo import ZoneInfo

from ingest import lengths
from notify.times import dates
from notify.times.zones import check_season, is_place, written_zone

_MORNING = time(9)
_MOST_WORDS = 10
_EXAMPLES = "Give one like 2h, 30 min, 9am, tomorrow 14:00, monday or 2027-01-05 09:00."
# At the start of a reason, these are more likely a part of the end that was not understood.
_BEFORE_A_CLOCK = r"(?:at|until|till|to|by|around|about|before|[-@]) |[@~]"
_AFTER_ANY_END = rf"(?:{_BEFORE_A_CLOCK})?(?:{dates.CLOCK}|\d\d?:\d\d\S*)|(?:at )?\d\d?$|(?:and )?a half"
_AFTER_A_DATE = (
    r"at \d\S*|\d\d?[.h]\d[05]|\d\S*[ap]m|0\d{1,3}|(?:1\d|2[0-3])[03]0|\d{3,4}$|\d\d? o.?clock|[ap]\.?m\.?"
    r"|\d\d?/\d\d?(?:/\d+|$)|\d\d/\d\d"
    r"|(?:in the |at )?(?:afternoon|evening|night|tonight|lunch|lunchtime|midday|eod|cob)|end of (?:the )?day"
    r"|(?:the )?\d\d?(?:st|nd|rd|th)$|week$"
    r"|(?:the )?day after(?: tomorrow)?"
)
# A small number is the hour or the minutes, unless it counts something: `2 disks`.
_UNCOUNTED_NUMBER = r"(?!1 )[0-5]?\d(?! \S+s\b)"
_AFTER_A_CLOCK = r"[pecm]t|pacific|eastern|central|mountain"


def next_morning(now: float, where: tzinfo) -> float:
    """Returns the next 09:00 that is at least an hour away. To someone woken at three, that is "tomorrow"."""
    soonest = datetime.fromtimestamp(now + 3600, where)
    day = soonest.date() + timedelta(days=soonest.time() > _MORNING)
    return datetime.combine(day, _MORNING, where).timestamp()


def split_end(words: Sequence[str], now: float, zone: ZoneInfo) -> tuple[float, list[str]]:
    """Reads an end from the front of the words, and returns it with the words that remain.

    A time is in `zone` unless it names another. Raises `ValueError` with a sentence for the user.
    """
    words = [word for word in words if word.strip()]
    while words and (first := words[0].split())[0].lower() in ("for", "until", "till", "in"):
        words = [*first[1:], *words[1:]]
    if not words:
        raise ValueError(f"The end is missing. {_EXAMPLES}")
    # A later word with spaces in it was quoted, so the end takes all of it or none.
    words = [*words[0].split(), *words[1:]]
    for count in range(min(len(words), _MOST_WORDS), 0, -1):
        text, reason = " ".join(words[:count]).rstrip(",;:."), words[count:]
        if (seconds := _length(text)) is not None:
            until = now + seconds
        elif (found := _time(text, now, zone, has_reason=bool(reason))) is not None:
            until = found
        else:
            continue
        _check_reason(text, reason, after_length=seconds is not None)
        if until <= now:
            raise ValueError(f"{text} must end in the future.")
        return until, reason
    dates.refuse_slashes(words[0])
    if re.fullmatch(r"[0-9]{1,4}", number := words[0]):
        raise ValueError(f"{number} does not say for how long, as it has no unit. Give {number}m, {number}h or a time.")
    raise ValueError(f"{words[0][:40]!r} does not say for how long. {_EXAMPLES}")


def _length(text: str) -> float | None:
    terms = lengths.terms(text)
    # In `2h 3 days of work lost` and `2h 30 second timeouts`, the second length belongs to the reason.
    rising = any(earlier[1] <= later[1] for earlier, later in pairwise(terms))
    adjective = len(terms) > 1 and re.search(r"(?i)(?<!\b1) (?:second|minute|hour|day|week)$", text)
    return None if " " in text and (rising or adjective) else lengths.length(text)


def _time(text: str, now: float, own: tzinfo, *, has_reason: bool) -> float | None:
    stamp, named = dates.split_zone(text)
    if (hours := re.search(r" (\d\d:\d\d)-(\d\d:\d\d)$", stamp)) and hours[1] < hours[2]:
        return None  # It is more likely a range than an offset.
    # ISO 8601 lets any character stand before the hour, but `2027-01-05 12 disks` names no hour.
    if re.fullmatch(r"\S+(?: \d\d:\S+)?", stamp) and (found := dates.iso(stamp)):
        if found.tzinfo and named:
            return None
        found = found.replace(tzinfo=found.tzinfo or written_zone(named, own))
        check_season(named, found)
        return found.timestamp()
    written = dates.read(re.sub(r"(?i)(?<=[a-z]) morning\b", "", text))
    if written is None or (written.day and not dates.is_one_day(written.day)):
        return None
    if has_reason and written.clock and (word := re.search(r"(?i)(?<! on) (mon|sat|sun|wed|\d+ may)$", text)):
        raise ValueError(
            f"{word[1]!r} may be a day or the start of the reason. Put the day before the time, or reword it."
        )
    zone = written_zone(written.zone, own)
    if written.day == "tomorrow" and not written.clock:
        return next_morning(now, zone)
    found = _soonest(written, now, zone)
    check_season(written.zone, found)
    return found.timestamp()


def _soonest(written: dates.Written, now: float, zone: tzinfo) -> datetime:
    """Picks the first meaning that lies ahead. A time that the clocks skip is moved on by as much as they are."""
    clock = dates.clock(written.clock) if written.clock else _MORNING
    if clock is None:
        raise ValueError(f"{written.clock} is not a time of day. Give one like 14:00 or 2pm.")
    if written.day and (written.clock or "").lower() == "midnight":
        raise ValueError("A day has a midnight at each end. Give 00:00 or 23:59.")
    today = datetime.fromtimestamp(now, zone).date()
    names = [written.day] if written.day else ["today", "tomorrow"]
    days = [first for name in names for first, _ in dates.spans(name, today)]
    if not days:
        raise ValueError(f"There is no such day as {written.day}.")
    # An hour that the clocks repeat comes twice.
    meanings = [datetime.combine(day, clock.replace(fold=fold), zone) for day in days for fold in (0, 1)]
    found = next((meaning for meaning in meanings if meaning.timestamp() > now), meanings[-1])
    if dates.weekday(name := names[0].split()[0]) not in (None, found.weekday()):
        raise ValueError(f"{found:%Y-%m-%d} is a {found:%A}, not {name}. Give the day or the date.")
    return found


def _check_reason(end: str, reason: Sequence[str], *, after_length: bool) -> None:
    """Refuses a reason that starts like a time, since the end would then not be the one that was meant."""
    words = " ".join(reason[:_MOST_WORDS]).split()[:_MOST_WORDS]
    pattern = _AFTER_ANY_END if after_length else f"{_AFTER_ANY_END}|{_AFTER_A_DATE}"
    # `2h "3 days of work lost"` is plain enough.
    is_quoted = bool(reason) and " " in reason[0]
    ends_in_clock = re.search(rf"(?i)(?:{dates.CLOCK})$", end) is not None
    if not is_quoted:
        pattern += f"|{_AFTER_A_CLOCK if ends_in_clock else _UNCOUNTED_NUMBER}"
    if end.lower().endswith(("utc", "gmt")):
        pattern += r"|[+-]\d\S*"
    found = re.match(rf"(?:{pattern})(?=[,;.]?(?: |$))", " ".join(words), re.IGNORECASE)
    starts = [" ".join(words[:count]) for count in range(len(words), 0, -1)]
    piece = found[0] if found else None
    if ends_in_clock and words and not is_quoted and words[0].istitle() and is_place(words[0]):
        piece = words[0]
    for start in [] if is_quoted else starts:
        if _is_time(start, after_length=after_length, is_all=start == starts[0]):
            piece = piece or start
    if piece:
        raise ValueError(
            f"{piece[:40]!r} looks like a time, but cannot be read together with {end}. "
            "Give one end, like 1d 12h or tomorrow 14:00 UTC, and start the reason with another word."
        )


def _is_time(text: str, *, after_length: bool, is_all: bool) -> bool:
    plain = re.sub(r"(?i)^(?:and|plus|\+|for|until|till|from|to) ", "", text)
    if lengths.length(plain) is not None:
        return True
    written = dates.read(plain)
    if written and (written.clock or ((is_all or not after_length) and _is_surely_a_day(written.day or ""))):
        return True
    place = re.fullmatch(r"(?i)(?:in )?(\w+)( time)?", text)
    return bool(not after_length and place and (place[2] or is_all) and is_place(place[1]))


def _is_surely_a_day(day: str) -> bool:
    """Tells `monday` and `next week` from `sat`, `may` and `2 may`, which are words too."""
    return len(day) > 5 or day == "today"

"""Reads a time that bounds a search or a report, and so lies in the past unless it says otherwise."""

import re
from datetime import datetime, time, tzinfo

from ingest.lengths import length
from notify.times import dates
from notify.times.zones import check_season, written_zone

_LONGEST_TEXT = 100


def moment(text: str, now: float | None, zone: tzinfo, *, end: bool = False) -> float:
    """Reads a time, in `zone` unless it names another. Ages and such as `yesterday` need `now`.

    A day, a week or a month stands for its start, or with `end`, for its end. Raises `ValueError`, with a sentence
    if there is more to say than that this is no time.
    """
    text = " ".join(text.split())
    if len(text) > _LONGEST_TEXT:
        raise ValueError
    if now is not None and (age := _age(text)) is not None:
        return max(0.0, now - age)
    dates.refuse_slashes(text)
    written = dates.read(text)
    if written is None:
        stamp, named = dates.split_zone(text)
        found = dates.iso(stamp)
        found = found and found.replace(tzinfo=found.tzinfo or written_zone(named, zone))
    else:
        named = written.zone
        found = _latest(written, now, written_zone(named, zone), end=end)
    if found is None or not 1971 <= found.year < 3000:
        raise ValueError
    check_season(named, found)
    return found.timestamp()


def _age(text: str) -> float | None:
    text, _ = dates.split_zone(text)
    if text.lower() == "now":
        return 0
    text = re.sub(r"(?i)^(?:[lp]ast )?an? |^[lp]ast (?=(?:hour|day)s?\b)", "1 ", text)
    return length(re.sub(r"(?i)^[lp]ast | ago$", "", text))


def _latest(written: dates.Written, now: float | None, zone: tzinfo, *, end: bool) -> datetime | None:
    """Picks the latest meaning that has begun: at three in the morning, 22:00 is last night."""
    today = None if now is None else datetime.fromtimestamp(now, zone).date()
    spans = [
        span for day in ([written.day] if written.day else ["yesterday", "today"]) for span in dates.spans(day, today)
    ]
    clock = dates.clock(written.clock) if written.clock else time()
    if clock is None or not spans:
        return None
    # On 5 January, `5 Jan 22:00` is that evening, and not a year ago.
    since = clock if written.day is None or dates.weekday(written.day) is not None else time()
    begun = [span for span in spans if now is None or datetime.combine(span[0], since, zone).timestamp() <= now]
    first, after = begun[-1] if begun else spans[0]
    return datetime.combine(after if end and not written.clock else first, clock, zone)

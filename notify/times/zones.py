"""Reads time zones."""

import re
from datetime import UTC, datetime, timedelta, timezone, tzinfo
from functools import cache
from zoneinfo import ZoneInfo

_PLACES = {
    "Europe/Berlin": "cet cest",
    "Europe/Athens": "eet eest",
    "Europe/Moscow": "msk",
    "America/New_York": "et est edt",
    "America/Chicago": "cdt",
    "America/Denver": "mst mdt",
    "America/Los_Angeles": "pt pst pdt",
    "Asia/Tokyo": "jst",
    "Asia/Seoul": "kst",
    "Asia/Hong_Kong": "hkt",
    "Australia/Sydney": "aest aedt",
    "Pacific/Auckland": "nzst nzdt",
}
_ABBREVIATIONS = {name: place for place, names in _PLACES.items() for name in names.split()}
# These stand for several zones or are seldom used. They are listed so that they are refused, and not overlooked.
_OTHERS = "ist cst bst ast adt gst idt sgt brt hst akst akdt acst acdt awst sast pkt wib nst ndt"
_AREAS = "africa|america|antarctica|arctic|asia|atlantic|australia|europe|indian|pacific|etc|us|canada"
_OFFSET = r"(?:utc|gmt)[+-][0-9]{1,2}(?::?[0-9]{2})?|[+-][0-9]{2}:?[0-9]{2}"

# Abbreviations that are also words count only in capitals.
ZONE = "|".join(
    [
        rf"{_OFFSET}|utc|gmt|(?:{_AREAS})/[\w/+-]+|(?-i:Z|[PECM]T|WES?T|[CEW]AT)",
        *(name for name in (*_ABBREVIATIONS, *_OTHERS.split()) if len(name) > 2),
    ]
)


def zone(name: str) -> ZoneInfo:
    """Returns the zone of this name in the tz database."""
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None


@cache
def zone_names() -> tuple[str, ...]:
    """Returns the names in the tzdata package, which are the same on every machine."""
    from importlib.resources import files

    return tuple(sorted(files("tzdata").joinpath("zones").read_text().split()))


def zone_meant(word: str) -> str | None:
    """Returns the zone that an abbreviation or a city stands for."""
    name = word.lower().replace(" ", "_")
    in_city = (known for lower, known in sorted(_names().items()) if lower.endswith(f"/{name}"))
    return _ABBREVIATIONS.get(name) or ("UTC" if name == "utc" else next(in_city, None))


def written_zone(word: str | None, own: tzinfo) -> tzinfo:
    """Returns the zone that follows a time, or the reader's own if none does. `word` fits `ZONE`."""
    if word is None:
        return own
    name = word.lower()
    if name in ("utc", "gmt", "z"):
        return UTC
    if offset := re.fullmatch(r"(?:utc|gmt)?([+-])([01]?[0-9]):?([0-5][0-9])?", name):
        return timezone(int(f"{offset[1]}1") * timedelta(hours=int(offset[2]), minutes=int(offset[3] or 0)))
    if name.upper() in (datetime(2025, month, 1, tzinfo=own).tzname() for month in (1, 7)):
        return own
    if place := _ABBREVIATIONS.get(name) or _names().get(name):
        return ZoneInfo(place)
    problem = "is not a time zone" if "/" in name else "does not name one time zone"
    raise ValueError(f"{word} {problem}. Give one like Europe/Berlin, UTC or +05:30.")


def check_season(word: str | None, moment: datetime) -> None:
    """Refuses CET in July, which is 09:00 in Berlin to some and 10:00 to others."""
    name, actual = (word or "").upper(), moment.tzname()
    if name.isalpha() and len(name) > 2 and name not in ("UTC", "GMT", actual):
        raise ValueError(f"{moment.tzinfo} is on {actual} that day, not {name}. Give {actual}, or an offset from UTC.")


def is_place(word: str) -> bool:
    """Tells whether people name a zone by this word, as in `Berlin time`."""
    name = word.lower()
    return any(known.endswith(f"/{name}") for known in _names())


@cache
def _names() -> dict[str, str]:
    return {name.lower(): name for name in zone_names() if "/" in name}

"""Lengths of time and time zones, as people write them."""

import re
from datetime import datetime, time, timedelta
from zoneinfo import ZoneInfo

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}
_MORNING = time(9)


def length(text: str) -> float | None:
    """Seconds in `90s`, `2h` or `1h30m`."""
    if not re.fullmatch(r"(?:[0-9]{1,6}[smhdw]){1,3}", text.strip()):
        return None
    return sum(int(number) * _UNITS[unit] for number, unit in re.findall(r"([0-9]+)(\w)", text))


def zone(name: str) -> ZoneInfo:
    try:
        return ZoneInfo(name)
    except (KeyError, ValueError, OSError):
        raise ValueError(f"{name!r} is not a time zone such as Europe/Berlin") from None


def next_morning(now: float, where: ZoneInfo) -> float:
    """The next 09:00 that is at least an hour away. To someone woken at three, that is "tomorrow"."""
    soonest = datetime.fromtimestamp(now + 3600, where)
    day = soonest.date() + timedelta(days=soonest.time() > _MORNING)
    return datetime.combine(day, _MORNING, where).timestamp()

"""Times as people type them on the command line."""

import re
from datetime import UTC, datetime

from firstfault.errors import UsageError

_LENGTH = re.compile(r"(\d{1,6})([smhdw])")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def seconds(text: str, flag: str) -> float:
    length = _LENGTH.fullmatch(text.strip())
    if length is None:
        raise UsageError(f"{flag} {text!r} is not a length of time. Give one like 90s, 10m or 2h.")
    return int(length[1]) * _UNITS[length[2]]


def moment(text: str, flag: str, now: float | None = None) -> float:
    """An ISO 8601 time, in UTC unless it says otherwise. With `now`, also an age such as `7d`."""
    if now is not None and _LENGTH.fullmatch(text.strip()):
        return max(0.0, now - seconds(text, flag))
    try:
        parsed = datetime.fromisoformat(text.strip())
        if not 1971 <= parsed.year < 3000:
            raise ValueError(text)
    except ValueError:
        examples = "2026-12-25T03:15:00Z" + (", a date, or an age such as 12h or 7d" if now is not None else "")
        raise UsageError(f"{flag} {text!r} is not a time. Give one like {examples}.") from None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()

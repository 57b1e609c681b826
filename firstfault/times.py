"""Times as people type them on the command line."""

import re
from datetime import UTC, datetime

from firstfault.errors import UsageError

_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400, "w": 604800}


def moment(text: str, flag: str, now: float | None = None) -> float:
    """An ISO 8601 time, in UTC unless it says otherwise. With `now`, also an age such as `7d`."""
    age = re.fullmatch(r"(\d{1,6})([smhdw])", text.strip())
    if age and now is not None:
        return max(0.0, now - int(age[1]) * _UNITS[age[2]])
    try:
        parsed = datetime.fromisoformat(text.strip())
        if not 1971 <= parsed.year < 3000:
            raise ValueError(text)
    except ValueError:
        examples = "2026-12-25T03:15:00Z" + (", a date, or an age such as 12h or 7d" if now is not None else "")
        raise UsageError(f"{flag} {text!r} is not a time. Give one like {examples}.") from None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()

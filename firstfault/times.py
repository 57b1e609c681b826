"""Times as people type them on the command line."""

from datetime import UTC, datetime

from firstfault.errors import UsageError
from notify.times import length


def seconds(text: str, flag: str) -> float:
    found = length(text)
    if found is None:
        raise UsageError(f"{flag} {text!r} is not a length of time. Give one like 90s, 10m or 2h.")
    return found


def moment(text: str, flag: str, now: float | None = None) -> float:
    """An ISO 8601 time, in UTC unless it says otherwise. With `now`, also an age such as `7d`."""
    if now is not None and length(text) is not None:
        return max(0.0, now - seconds(text, flag))
    try:
        parsed = datetime.fromisoformat(text.strip())
        if not 1971 <= parsed.year < 3000:
            raise ValueError(text)
    except ValueError:
        examples = "2026-12-25T03:15:00Z" + (", a date, or an age such as 12h or 7d" if now is not None else "")
        raise UsageError(f"{flag} {text!r} is not a time. Give one like {examples}.") from None
    return (parsed if parsed.tzinfo else parsed.replace(tzinfo=UTC)).timestamp()

"""Words the errors of `notify.times` for the flag or the field that held the text."""

from datetime import UTC, tzinfo

from firstfault.errors import UsageError
from notify import times


def seconds(text: str, flag: str) -> float:
    """Reads a length of time."""
    found = times.length(text)
    if found is None:
        raise UsageError(f"{flag} {text!r} is not a length of time. Give one like 10m, 2 hours or 1d 12h.")
    return found


def moment(text: str, flag: str, now: float | None = None, *, zone: tzinfo = UTC, end: bool = False) -> float:
    """Reads a time as `notify.times.moment` does."""
    try:
        return times.moment(text, now, zone, end=end)
    except ValueError as error:
        examples = "2026-12-25T03:15:00Z" + (', 2026-12-21, "21 Dec", yesterday or 7d' if now is not None else "")
        raise UsageError(f"{flag} {text!r} is not a time. {str(error) or f'Give one like {examples}.'}") from None

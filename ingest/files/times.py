"""Checks that a time read from a file is plausible."""

_FIRST = 365 * 86400.0
"""The start of 1971. Earlier times are how programs say "never"."""
_LAST = 221_845_392_000.0
"""The start of the year 9000, which leaves room for any deadline before `datetime` ends."""


def is_moment(at: float) -> bool:
    """Tells whether the time lies between 1971 and 9000. Far beyond, a float no longer changes by a second."""
    return _FIRST <= at < _LAST

"""Which of the times in a file can be believed."""

_FIRST = 365 * 86400.0
"""The start of 1971. Earlier times are how programs say "never"."""
_LAST = 221_845_392_000.0
"""The start of the year 9000, which leaves room for any deadline before `datetime` ends."""


def is_moment(at: float) -> bool:
    """Whether a clock can be set to it. Far beyond, a float no longer changes when seconds are added."""
    return _FIRST <= at < _LAST

"""Finds the values that Kubeflow's PodDefaults webhook prints when it refuses a pod. They may be anything."""

import re
from collections.abc import Iterator

from ingest.patterns import lazy
from ingest.redact.syntax import MASK, Span

HINTS = ("conflict on ", "v1.envvar{")

_OPENING = lazy(r"merging (?:[\w ]{1,20} for \S{1,253} has a|has) conflict on [^\n]{0,330}?:(?: |(?=\n|\\n))")
_CLOSING = lazy(rf'(?:(?<=[}}"])|(?<={re.escape(MASK)}))(?:\s|\\n){{1,40}}in (?:container|pod)(?![ \w])')
_BETWEEN = "does not match"
_VARIABLE = lazy(r'v1\.EnvVar\{Name:\\?"[^"\n]{0,300}", Value:(.+)')


def find(text: str, lower: str) -> Iterator[Span]:
    """Yields all that follows the key of each conflict. Where the message is cut short, that is the rest of it."""
    if not any(hint in lower for hint in HINTS):
        return
    openings = list(_OPENING.finditer(text))
    for opening, limit in zip(openings, [*(each.start() for each in openings[1:]), len(text)], strict=False):
        second = opening.end() if text.startswith(MASK, opening.end()) else text.rfind(_BETWEEN, opening.end(), limit)
        closing = _CLOSING.search(text, second, limit) if second >= 0 else None
        yield opening.end(), closing.start() if closing else limit
    # A line that is quoted without the one before it.
    yield from (
        variable.span(1) for variable in _VARIABLE.finditer(text, 0, openings[0].start() if openings else len(text))
    )

"""Marks the parts of a finding's words that come from a container's log or termination message.

The marks travel inside the text, so a sentence that is built from a marked one is marked too. They are control
characters, which `ingest` removes from what it reads. Marked text may be joined, but never cut.
"""

import re

_MARKS = dict.fromkeys((1, 2, 3))
_QUOTE = re.compile("\x01([^\x01-\x03]*)\x02([^\x01-\x03]*)\x03")


def quoted(text: str, instead: str = "") -> str:
    """`instead` takes its place where logs may not be shown."""
    return f"\x01{shown(text).translate(_MARKS)}\x02{instead.translate(_MARKS)}\x03"


def shown(text: str) -> str:
    return _QUOTE.sub(r"\1", text) if "\x01" in text else text


def withheld(text: str) -> str:
    return _QUOTE.sub(r"\2", text).strip() if "\x01" in text else text

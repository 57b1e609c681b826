"""Keeps cluster text from acting as markup in whatever shows an alert.

Alertmanager's templates paste labels and annotations into Slack markup, Markdown and HTML, often unescaped. No one
escape suits them all, so what could mention, link or close a code block becomes a look-alike.
"""

import re

from correlate.incident import Command
from notify import wording

_OPEN, _CLOSE, _JOINER = "\u2039", "\u203a", "\u2060"
_BRACKETED = re.compile(r"<([^<>\n]*)>")
_MENTION_OR_LINK = re.compile(r"(?<![^\W_])@(?=\w)|\](?=\()")
_PLACEHOLDER = re.compile(r"<[A-Z][A-Z_-]*>")


def defused(text: str) -> str:
    """Replaces the characters that could mention, link or close a code block with look-alikes."""
    text = _BRACKETED.sub(rf"{_OPEN}\1{_CLOSE}", text).replace("<", _OPEN).replace("`", "'")
    return _MENTION_OR_LINK.sub(rf"\g<0>{_JOINER}", text)


def is_harmless(command: Command) -> bool:
    """Returns whether a command is safe to show unchanged. A `<PLACEHOLDER>` in it counts as safe."""
    text = _PLACEHOLDER.sub("_", f"{wording.purpose(command)}\n{command.command}")
    return wording.can_show(command) and defused(text) == text

"""Finds where a value ends, in the notations that programs print."""

import re
from collections.abc import Iterator
from functools import lru_cache

from ingest.patterns import lazy

MASK = "[redacted]"
Span = tuple[int, int]

QUOTE = r"""(?:\\{0,15}+["']|&quot;|&#3[49];|&#x27;|%22)"""
"""A quotation mark, also when it is escaped up to four times, or for HTML or a URL."""
OPENING = rf"""(?:(?:[bruf$]|br|rb)?(?P<quote>\"{{3}}|'{{3}}|{QUOTE}|`))"""
NEWLINE = r"(?:\n|(?:\\{1,8}+r)?\\{1,8}+n)"
SPACE = rf"(?:[ \t]|{NEWLINE})"

CLOSING = r"""["'`][)\]}"'\\]{0,20}+(?:[,;:.]?(?:\s|\Z)|,[\\"'{\[]|/?>|(?<=\\)n)"""
"""A quotation mark that ends the string around a word. Any other is one of the word's characters."""
PLACEHOLDER = lazy(
    r"\*+|%[sv]|\.{3}|(?:<(?:[\w/|.: -]|[^\x00-\x7f])++>)++|\$[A-Z_][A-Z0-9_]*|\$[a-z_]+"
    r"|\$?\{(?:[a-z0-9_.]*|[A-Z0-9_]*|[\w.]*\}\W*)"
    r"|(?:\$[({]{1,2}|\{\{)(?:[ .-]{0,3}(?:[A-Za-z][a-z_]{2}|[A-Z_]{2}).*|\w?[)}]?)"
)
"""What a program, a shell or a template shows in a secret's place."""

# The next setting has a name made of words, or a short name and a simple value.
_SETTING = (
    r"(?:[A-Za-z][a-z]{2}|[A-Z_]{3}|X-)[\w.-]{0,40}+(?:(?<!\d) \w{1,20}+=|[=:])"
    r"""|[A-Za-z_][\w.-]{0,40}+[=:][\w.%/:+-]{0,200}+[)\]}]{0,9}+(?:[\s"'\\]|[&;,][\w\s]|\Z)"""
)
_AFTER_SEPARATOR = rf"""{_SETTING}|\\*+["']\w++\\*+["']|\s|\Z|{CLOSING}"""
_BARE = lazy(rf"(?:(?!\\{{0,15}}+{CLOSING}|\\{{1,15}}+[nr]|[&;,](?:{_AFTER_SEPARATOR}))\S)*+")
_NEWLINE = lazy(NEWLINE)
_LINE = lazy(r"[^\n]*+")
_ESCAPED_LINE = lazy(r"""(?:[^\n\\"']|\\++(?![nr]))*+""")
_DIGITS = str.maketrans("123456789", "0" * 9)
_LONGEST_PREFIX = 200


def value_end(text: str, start: int, quote: str | None, limit: int) -> int:
    """Finds the end of a value: its closing quote, the end of its line or, with no quote, the end of its word."""
    found = (_inside(quote) if quote else _BARE).match(text, start, limit)
    assert found
    if quote:
        return found.end()
    value = found[0].removesuffix("):").rstrip(")]}")
    return start + len(value) + value.endswith(MASK[:-1])


@lru_cache(maxsize=64)
def _inside(quote: str) -> re.Pattern[str]:
    if quote in ('"""', "'''"):
        return re.compile(rf"(?s)(?:(?!{quote}).)*+")
    if len(quote) == 1:
        return re.compile(rf"(?:\\.|{quote}{quote}(?=\w)|[^\n\\{quote}])*+")
    return re.compile(rf"(?:(?!{re.escape(quote)})(?:\\++.?|.))*+")


def lines_below(text: str, key: int, end: int) -> Iterator[Span]:
    """Yields the lines that belong to the YAML key at `key`, whose own line ends at `end`, without their indentation.

    A logger may have put a time or a rank before each line, and the line breaks may be escaped.
    """
    prefix = _NEWLINE.split(text[max(key - _LONGEST_PREFIX, 0) : key])[-1]
    escaped = text.startswith("\\", end)
    # In an escaped text, the first line begins after a quote.
    prefix = re.split("[\"']", prefix)[-1] if escaped else prefix
    margins = (re.sub(r"- $", "  ", prefix).translate(_DIGITS), " " * len(prefix))
    while newline := _NEWLINE.match(text, end):
        found = (_ESCAPED_LINE if escaped else _LINE).match(text, newline.end())
        assert found
        line, end = found[0], found.end()
        if not line.strip():
            continue
        if line[: len(prefix)].translate(_DIGITS) in margins and line.startswith((" ", "\t", "- "), len(prefix)):
            yield end - len(line[len(prefix) :].lstrip()), end
        # A logger that prefixes only the first line of a message leaves the others at the left edge.
        elif prefix.strip(" -") and line.startswith(" ") and len(line.split()) == 1:
            yield end - len(line.lstrip()), end
        else:
            return

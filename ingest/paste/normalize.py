"""Undoes what terminals, mail, chat and web pages do to text."""

import html
import re
from collections.abc import Iterator

from ingest.patterns import lazy

OPEN, CLOSE = "\0open", "\0close"
"""The lines that stand for a Markdown fence. No other line holds a NUL."""

_ESCAPES = lazy(r"(?:\x1b|\^\[|\u241b)\[[0-?]{0,40}[ -/]?[@-~]|\x1b\][^\x07\x1b\n]{0,400}(?:\x07|\x1b\\)|\x1b[(=>]B?")
_CHARACTERS = {
    **dict.fromkeys([*range(9), 11, 12, *range(14, 32), 127, 0xAD, 0x200B, 0x200C, 0x200D, 0x200E, 0x2060, 0xFEFF]),
    **dict.fromkeys([0xA0, *range(0x2000, 0x200B), 0x202F, 0x3000], " "),
    **dict.fromkeys([0x201C, 0x201D, 0x201E], '"'),
    **dict.fromkeys([0x2018, 0x2019], "'"),
    **dict.fromkeys([0x2010, 0x2011, 0x2212], "-"),
    **dict.fromkeys([0x85, 0x2028, 0x2029], "\n"),
}
_ENTITY = lazy(r"&(?:lt|gt|quot|amp|nbsp|#39|#34|#x27);")
_ESCAPED = lazy(r"&lt;(?:none|nil|unknown)&gt;|&quot;|&nbsp;|^&gt; ", re.MULTILINE)
_QUOTING = lazy(r"(?: {0,3}+> ?+)++")
_MARKED = lazy(r"\*\*([^*]++)\*\* *| *+``?+([^`]++)``?+ *| *+`([^`]++(?<= )`[^`]++`[^`]++)` *")
_FENCE = lazy(r"(?:`{3,}+|~{3,}+)(?: ?[\w+-]{1,20}$)?|`{1,2}$|\{(?:code|noformat)[^}]{0,40}\}|</?pre>(?:<code>)?")
_ELISION = lazy(r"[\[(<]?(?:\.{2,}+|…++|snip|truncated|omitted)[\])>]?", re.IGNORECASE)


def lines_of(text: str, first: int = 1) -> list[tuple[int, str]]:
    """Returns each line of the text, cleaned, with its number in the file."""
    if _ESCAPED.search(text):
        text = _ENTITY.sub(lambda match: html.unescape(match[0]), text)
    text = _ESCAPES.sub("", text).replace("\r\n", "\n").replace("\r", "\n").translate(_CHARACTERS)
    lines = [(number, _plain(line)) for number, line in enumerate(text.split("\n"), first)]
    if len(lines) > 4 and any(not any(line for _, line in lines[start::2]) for start in (0, 1)):
        # A CRLF that is converted twice doubles the spacing.
        lines = [(number, line) for number, line in lines if line]
    return list(_fenced(lines))


def is_elision(line: str) -> bool:
    """Tells whether the line is someone's mark for lines left out, such as `...` or `[snip]`."""
    return _ELISION.fullmatch(line.strip()) is not None


def without_elisions(lines: list[str]) -> list[str]:
    return [line for line in lines if not is_elision(line)]


def indent(line: str) -> int:
    return len(line) - len(line.lstrip())


def _plain(line: str) -> str:
    """Removes a line's quoting and its marks for bold or code, and expands its tabs."""
    if quoting := _QUOTING.match(line):
        line = line[quoting.end() :]
    if marked := _MARKED.fullmatch(line):
        line = marked[1] or marked[2] or marked[3]
    if "\t" in line:
        # To the next tab stop, but by two spaces at least, so that it still reads as a gap between columns.
        *cells, last = line.split("\t")
        line = "".join(cell + " " * (2 + (-len(cell) - 2) % 8) for cell in cells) + last
    return line.rstrip()


def _fenced(lines: list[tuple[int, str]]) -> Iterator[tuple[int, str]]:
    """Turns each code fence into an `OPEN` or `CLOSE` line, also where the fence shares a line with text."""
    inside = False
    for number, line in lines:
        bare = line.lstrip()
        before = after = False
        if fence := _FENCE.match(bare):
            # Python underlines the failing part of a line with tildes and carets.
            if before := not (bare[0] == "~" and (fence.end() < len(bare) or indent(line) > 3)):
                line = bare[fence.end() :]
        elif bare.startswith("`") and bare.count("`") == 1 and not inside:
            before, line = True, bare[1:]
        if line.endswith("```") or (line.endswith("`") and line.count("`") == 1 and inside != before):
            after, line = True, line.rstrip("`").rstrip()
        if before:
            inside = not inside
            yield number, OPEN if inside else CLOSE
        if line or not (before or after):
            yield number, line
        if after:
            inside = not inside
            yield number, OPEN if inside else CLOSE

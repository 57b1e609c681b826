"""Parses the settings file, and refuses what YAML would drop without a word."""

import json
import re
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.reader import ReaderError

from firstfault.settings.problems import Place, Problem, shown

NULL, BOOL, MERGE = (f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "merge"))

_CHANNEL_KEYS = ("channel", "channels", "to", "mention", "receiver")
_CHANNEL = r"(#[\w*?][\w.*?-]{0,79})"
_CURLY_QUOTED = r"[\u2018\u201c\u201e]\S+[\u2019\u201c\u201d]"
_NO_MORE_WORDS = r"(?=[ \t]*(?:[,\]}#\r\n\0]))"
_STRAYS: dict[str, tuple[str, Callable[[str], str]]] = {
    r"^[ \t]*\t|(?<=[:-])\t|\t+(?=\s*(?:#|$))": ("a tab. Use spaces", lambda old: old.expandtabs(2)),
    r"^[ \xa0]*\xa0|(?<=[:-])\xa0": ("a no-break space. Use plain spaces", lambda old: " " * len(old)),
    r"^```[a-z]*": ("the fence of a code block. Delete it", lambda old: ""),
    r"^[ \t]*(?:- )?[a-z_]+:(?=[A-Za-z\"'\[{])": ("no space after its key's colon. Add one", lambda old: f"{old} "),
}
"""What breaks a line, which the parser may notice only on a later one."""
_MOST_REPAIRS = 50


class _Misread(NamedTuple):
    line: int
    text: str
    start: int = 0
    end: int = 0
    repair: str | None = None
    """What the writer meant in place of the text from `start` to `end`."""


def parse(data: bytes, source: str) -> tuple[Node | None, list[Problem]]:
    """Returns the file's document, if it has any, and its errors.

    Where it is clear what was meant, such as a value without its quotes, the document has that, so that the errors
    further down are found in the same run.
    """
    found: list[_Misread] = []
    text, documents = _decoded(data), []
    for _ in range(_MOST_REPAIRS):
        try:
            documents = [node for node in yaml.compose_all(text, yaml.SafeLoader) if node.tag != NULL]
            misreads = list(_misreads(documents))
        except yaml.MarkedYAMLError as error:
            documents, misreads = [], list(_strays(text)) or [_explained(error)]
            if misreads[0].repair is None and any(0 <= misreads[0].line - known.line <= 1 for known in found):
                break  # The repair was not what was meant, as when a tab stood for four spaces.
        except ReaderError as error:
            line = text.count("\n", 0, error.position) + 1
            documents, misreads = [], [_Misread(line, "is not plain text in UTF-8. Save it as that.")]
        found += misreads
        repairs = {misread.start: misread for misread in misreads if misread.repair is not None}
        if not repairs:
            break
        for _, misread in sorted(repairs.items(), reverse=True):
            text = f"{text[: misread.start]}{misread.repair}{text[misread.end :]}"
    return next(iter(documents), None), [Problem(Place(source, misread.line), misread.text) for misread in found]


def _decoded(data: bytes) -> str:
    try:
        if b"\0" not in data:
            return data.decode("utf-8-sig")
    except UnicodeDecodeError:
        pass
    from ingest.files.opening import encoding_of

    return data.decode(encoding_of(data), "replace")


def _at(mark: Any, text: str, old: str = "", repair: str | None = None) -> _Misread:
    return _Misread(mark.line + 1, text, mark.pointer, mark.pointer + len(old), repair)


def _misreads(documents: list[Node]) -> Iterator[_Misread]:
    if len(documents) > 1:
        yield _at(documents[1].start_mark, "starts a second YAML document. Delete the --- before it.")
    for node in _nodes(documents[:1]):
        if re.match(r"!(?!!)", _after(node.start_mark)):
            yield _quoted(node.start_mark, 'has a value that starts with !. Put it in quotes, as in "!kube-system".')
        if isinstance(node, ScalarNode) and not node.style and re.fullmatch(_CURLY_QUOTED, node.value):
            text = "has curly quotes, which YAML takes as part of the value. Use straight ones."
            yield _at(node.start_mark, text, node.value, json.dumps(node.value[1:-1]))
        if isinstance(node, MappingNode):
            yield from _check_keys(node)


def _nodes(roots: list[Node]) -> Iterator[Node]:
    """Yields each node once, however many aliases it has."""
    waiting, seen = list(roots), set()
    while waiting:
        if (node := waiting.pop()) not in seen:
            seen.add(node)
            yield node
            if isinstance(node, SequenceNode):
                waiting += reversed(node.value)
            elif isinstance(node, MappingNode):
                waiting += (value for _, value in reversed(node.value))


def _check_keys(mapping: MappingNode) -> Iterator[_Misread]:
    lines: dict[str, int] = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            yield _at(key.start_mark, "has a list or braces for a key. Put the text in quotes.")
            continue
        if key.value in lines and key.tag != MERGE:
            text = f"repeats the key {shown(key.value)} of line {lines[key.value]}. Join the two, or delete one."
            yield _at(key.start_mark, text)
        lines[key.value] = key.start_mark.line + 1
        if key.value in _CHANNEL_KEYS:
            yield from _check_channels(value)


def _check_channels(value: Node) -> Iterator[_Misread]:
    """Refuses a `#channel` that stands where a value belongs, and so became a comment."""
    items: list[Node] = value.value if isinstance(value, SequenceNode) else [value]
    places = []
    if isinstance(value, SequenceNode) and value.flow_style:
        places.append((value.start_mark, rf"\[\s*{_CHANNEL}{_NO_MORE_WORDS}"))
        places += [(item.end_mark, rf"\s*,\s*{_CHANNEL}{_NO_MORE_WORDS}") for item in items]
    for item in items:
        if item.value == "" and item.tag == NULL:
            places += [(item.end_mark, rf"[ \t]*{_CHANNEL}"), (item.end_mark, rf"\s* {_CHANNEL}{_NO_MORE_WORDS}")]
        elif isinstance(item, ScalarNode) and item.value.endswith(","):
            places.append((item.end_mark, rf"[ \t]*{_CHANNEL}"))
    for mark, pattern in places:
        if found := re.match(pattern, _after(mark)):
            misread = _unquoted(str(mark.buffer), mark.pointer + found.start(1), found[1])
            # After `default,` the quotes would become a part of the value.
            is_apart = isinstance(value, SequenceNode) or value.value == ""
            yield misread if is_apart else misread._replace(repair=None)


def _strays(text: str) -> Iterator[_Misread]:
    start = 0
    for number, line in enumerate(text.split("\n"), 1):
        for pattern, (name, meant) in _STRAYS.items():
            if found := re.search(pattern, line):
                problem = f"is not valid YAML, as it has {name}."
                yield _Misread(number, problem, start + found.start(), start + found.end(), meant(found[0]))
                break
        start += len(line) + 1


def _explained(error: yaml.MarkedYAMLError) -> _Misread:
    """Words the error anew, since the parser's own message quotes the line, which may hold a database password."""
    mark: Any = error.problem_mark
    if (found := re.match(r"@[\w.-]{1,80}", _after(mark))) and not _before(mark).endswith("*"):
        return _unquoted(mark.buffer, mark.pointer, found[0])
    # A comment that swallows a closing bracket is noticed only further down.
    swallowing = rf"(?m)^[^#\n]*(?:\"#[^#\n]*)*(?<![^\s\[,]){_CHANNEL}[ \t]*(?:[\]}}]|,.*[\]}}])"
    if found := re.search(swallowing, _before(mark)):
        return _unquoted(mark.buffer, found.start(1), found[1])
    for place in (error.context_mark or mark, mark):
        if (first := _after(place)[:1]) in ("*", "!", "%"):
            return _quoted(place, f"has a value that starts with {first}. Put it in quotes.")
    if "escape" in f"{error.problem}":
        return _at(mark, "has a \\ between double quotes. Use single quotes.", "", "\\")
    opening = error.context_mark
    if opening and re.search("quoted|flow|simple key", f"{error.context}"):
        return _at(
            opening,
            "is not valid YAML. Close its quotes and brackets, and put a space after its colon.",
        )
    return _at(mark, "is not valid YAML. Check its indentation, and put a value that holds a colon in quotes.")


def _quoted(mark: Any, text: str) -> _Misread:
    """Reports the value that starts at the mark, and puts it in quotes."""
    value = re.split(r"[,\]}\r\n\0]| #", _after(mark))[0].rstrip()
    return _at(mark, text, value, json.dumps(value))


def _unquoted(text: str, start: int, word: str) -> _Misread:
    """Says to quote the word, which starts with # or @."""
    why = "a # starts a comment" if word.startswith("#") else "YAML refuses an @"
    problem = f'has a value that starts with {word[0]}, but {why}. Put it in quotes, as in "{word[0]}name".'
    return _Misread(text.count("\n", 0, start) + 1, problem, start, start + len(word), f'"{word}"')


def _before(mark: Any) -> str:
    return str(mark.buffer[: mark.pointer])


def _after(mark: Any) -> str:
    return str(mark.buffer[mark.pointer : mark.pointer + 2000])

"""Parses the settings file, and refuses what YAML would drop without a word."""

import re
from collections.abc import Iterator
from typing import Any

import yaml
from yaml import MappingNode, Node, ScalarNode, SequenceNode

NULL, BOOL, MERGE = (f"tag:yaml.org,2002:{name}" for name in ("null", "bool", "merge"))

_CHANNEL_KEYS = ("channel", "channels", "to", "mention")
_CHANNEL = r"(#[\w*?][\w.*?-]{0,79})"
_CURLY_QUOTED = r"[\u2018\u201c\u201e]\S+[\u2019\u201c\u201d]"
_NO_MORE_WORDS = r"(?=[ \t]*(?:[,\]}#\r\n\0]))"
_STRAYS = {
    "\t": "a tab. Use spaces",
    "\xa0": "a no-break space. Use plain spaces",
    "```": "the fence of a code block. Delete it",
}


class Misread(Exception):
    """Says what is wrong on a line. It quotes no value that could be a password."""

    def __init__(self, mark: Any, problem: str, *, lines_on: int = 0) -> None:
        super().__init__(f"line {mark.line + lines_on + 1}, {problem}")


def parse(data: bytes) -> Node | None:
    """Returns the file's one document, if it has any. Raises `Misread`, or `yaml.YAMLError` with no line."""
    try:
        documents = [node for node in yaml.compose_all(data, yaml.SafeLoader) if node.tag != NULL]
    except yaml.MarkedYAMLError as error:
        raise _explained(error) from None
    if len(documents) > 1:
        raise Misread(documents[1].start_mark, "starts a second YAML document. Delete the --- before it.")
    for node in _nodes(documents):
        if re.match(r"!(?!!)", _after(node.start_mark)):
            raise Misread(node.start_mark, 'has a value that starts with !. Put it in quotes, as in "!kube-system".')
        if isinstance(node, ScalarNode) and not node.style and re.fullmatch(_CURLY_QUOTED, node.value):
            raise Misread(
                node.start_mark, "has curly quotes, which YAML takes as part of the value. Use straight ones."
            )
        if isinstance(node, MappingNode):
            _check_keys(node)
    return documents[0] if documents else None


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


def _check_keys(mapping: MappingNode) -> None:
    lines: dict[str, int] = {}
    for key, value in mapping.value:
        if not isinstance(key, ScalarNode):
            raise Misread(key.start_mark, "has a list or braces for a key. Put the text in quotes.")
        if key.value in lines and key.tag != MERGE:
            problem = f"repeats the key {key.value[:80]} of line {lines[key.value]}. Join the two, or delete one."
            raise Misread(key.start_mark, problem)
        lines[key.value] = key.start_mark.line + 1
        if key.value in _CHANNEL_KEYS:
            _check_channels(value)


def _check_channels(value: Node) -> None:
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
            raise _unquoted(mark, found)


def _explained(error: yaml.MarkedYAMLError) -> Misread:
    """Words the error anew, since the parser's own message quotes the line, which may hold a database password."""
    mark: Any = error.problem_mark
    if found := re.match(r"(@[\w.-]{1,80})", _after(mark)):
        return _unquoted(mark, found)
    # A comment that swallows a closing bracket is noticed only further down.
    before = _before(mark)
    if found := re.search(rf"(?m)^[^#\n]*(?:\"#[^#\n]*)*(?<![^\s\[,]){_CHANNEL}[ \t]*(?:[\]}}]|,.*[\]}}])", before):
        return _unquoted(mark, found, lines_on=-before.count("\n"))
    for place in (error.context_mark or mark, mark):
        if (first := _after(place)[:1]) in ("*", "!", "%"):
            return Misread(place, f"has a value that starts with {first}. Put it in quotes.")
        line = _before(place).rpartition("\n")[2] + _after(place).partition("\n")[0]
        if stray := next((name for text, name in _STRAYS.items() if text in line), None):
            return Misread(place, f"is not valid YAML, as it has {stray}.")
    return Misread(mark, "is not valid YAML. Check its indentation and quotes.")


def _unquoted(mark: Any, found: re.Match[str], *, lines_on: int = 0) -> Misread:
    """Says to quote the first group of `found`, whose text starts `lines_on` lines after the mark."""
    lines_on += found.string.count("\n", 0, found.start(1))
    why = "a # starts a comment" if found[1].startswith("#") else "YAML refuses an @"
    line = mark.buffer.split("\n")[mark.line + lines_on :][:1]
    if not re.search(rf"\b(?:{'|'.join(_CHANNEL_KEYS)}):|^[^:]*$", "".join(line)):
        # Under another key, the word may be a password.
        return Misread(mark, f"has a value that starts with {found[1][0]}. Put it in quotes.", lines_on=lines_on)
    return Misread(mark, f'has {found[1]}, but {why}. Put it in quotes: "{found[1]}".', lines_on=lines_on)


def _before(mark: Any) -> str:
    return str(mark.buffer[: mark.pointer])


def _after(mark: Any) -> str:
    return str(mark.buffer[mark.pointer : mark.pointer + 2000])

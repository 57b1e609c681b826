"""Cuts a watch's bytes into lines, and takes apart the JSON that the fast decoders refuse."""

import re
from io import BytesIO
from typing import TypeVar

import msgspec

T = TypeVar("T")

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_DEEPEST = 64


class Lines:
    """A line over the limit comes out cut short, so it is unreadable, and its neighbours are unharmed."""

    def __init__(self, limit: int) -> None:
        self._limit = limit
        self._pending = bytearray()

    def feed(self, chunk: bytes) -> list[bytes]:
        """The lines that it completes, with their line ends."""
        lines = BytesIO(chunk).readlines()  # several times faster than `split`
        rest = lines.pop() if lines and not chunk.endswith(b"\n") else b""
        if lines and self._pending:
            self._keep(lines[0])
            lines[0] = bytes(self._pending)
            self._pending.clear()
        if rest:
            self._keep(rest)
        return lines

    def _keep(self, part: bytes) -> None:
        self._pending += part[: self._limit - len(self._pending)]


def decode_leniently(data: bytes | bytearray | msgspec.Raw, shape: type[T]) -> T:
    """Bears invalid UTF-8, and the nesting that an open schema allows but Python's recursion limit does not."""
    repaired = bytes(data).decode(errors="replace").encode()
    try:
        return msgspec.json.decode(repaired, type=shape)
    except RecursionError:
        return msgspec.json.decode(_prune(repaired), type=shape)


def _prune(data: bytes) -> bytes:
    """Replaces whatever lies deeper than any field that is read with null."""
    kept, start, depth = [], 0, 0
    for token in _TOKEN.finditer(data):
        if token[0] in (b"{", b"["):
            depth += 1
            if depth == _DEEPEST:
                kept += [data[start : token.start()], b"null"]
                start = len(data)
        elif token[0] in (b"}", b"]"):
            if depth == _DEEPEST:
                start = token.end()
            depth -= 1
    return b"".join([*kept, data[start:]])

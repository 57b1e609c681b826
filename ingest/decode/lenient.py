"""Decodes the JSON that msgspec's fast decoders refuse."""

import re
from typing import TypeVar

import msgspec

T = TypeVar("T")

_TOKEN = re.compile(rb'"(?:[^"\\]++|\\.)*+"?|[\[\]{}]', re.DOTALL)
_DEEPEST = 64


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

"""Moves through a long text of which only a small part is unpacked at a time."""

import re
from collections.abc import Iterable

from ingest.files import limits
from ingest.files.packed import Packed

_NEAR = 1000


def packed_text(name: str, blocks: Iterable[str]) -> Packed[str]:
    """Takes in the rest of a file. Nothing is parsed yet, so one that is too long is refused in seconds."""
    text, size = Packed[str](), 0
    for block in blocks:
        size += len(block) if block.isascii() else len(block.encode())
        if size > limits.MOST_BYTES:
            raise limits.too_many_bytes(name)
        text.append(block, len(block))
    return text


class Cursor:
    def __init__(self, name: str, blocks: Iterable[str], line: int) -> None:
        self.name = name
        self._blocks = iter(blocks)
        self.text = ""
        """The unpacked part. It ends with a whole line, unless that line is very long."""
        self.position = 0
        """The place in `text` up to which it has been read."""
        self._dropped = 0
        self._line, self._counted = line, 0

    @property
    def offset(self) -> int:
        """The number of characters that have been read."""
        return self._dropped + self.position

    @property
    def line(self) -> int:
        self._line += self.text.count("\n", self._counted, self.position)
        self._counted = self.position
        return self._line

    def extend(self) -> bool:
        """Drops what has been read, and at least doubles what has not. Returns False at the end of the text."""
        line, unread = self.line, self.text[self.position :]
        if len(unread) > limits.MOST_AT_ONCE:
            raise limits.too_long_an_object(f"{self.name}, line {line}")
        more, wanted = [], min(len(unread), limits.MOST_AT_ONCE - len(unread))
        for block in self._blocks:
            more.append(block)
            if (wanted := wanted - len(block)) < 0:
                break
        if more:
            self.text, self._dropped, self.position, self._counted = "".join([unread, *more]), self.offset, 0, 0
        return bool(more)

    def skip_to(self, pattern: re.Pattern[str]) -> str:
        """Moves to the next match, which lies within one line, and returns it. Returns "" at the end of the text."""
        while not (found := pattern.search(self.text, self.position)):
            self.position = len(self.text)
            if not self.extend():
                return ""
        self.position = found.start()
        return found[0]

    def match(self, pattern: re.Pattern[str]) -> re.Match[str] | None:
        """Matches the next few lines, without moving."""
        if len(self.text) - self.position < _NEAR:
            self.extend()
        return pattern.match(self.text, self.position)

    def read_through(self, pattern: re.Pattern[str]) -> str:
        """Returns the text up to the end of the next match, or all that is left."""
        while not (found := pattern.search(self.text, self.position)) and self.extend():
            pass
        start, self.position = self.position, found.end() if found else len(self.text)
        return self.text[start : self.position]

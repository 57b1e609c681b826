"""Recognises the frames of stack traces, and tells the user's own code from libraries."""

import re

from msgspec import Struct

from ingest.patterns import lazy

PYTHON = lazy(r'[ >] File "(?P<file>[^"]{1,500})", line (?P<line>\d{1,9})(?:(?P<comma>,)? in (?P<name>[^\\]{1,200}))?$')
_RICH = lazy(r" *│ (?P<file>[^\s:]{1,500}):(?P<line>\d{1,9}) in\b ?(?P<name>[^\s│]{0,200})")
_INNERMOST_FIRST = tuple(
    map(
        lazy,
        (
            r"\s*at (?:[\w.@-]{1,80}/+)?(?P<name>[\w.$<>/]{1,300})\((?P<file>[^():]{1,200})(?::(?P<line>\d{1,9}))?\)",
            r"\s+at (?:(?P<name>[^()]{1,200}) \()?(?P<file>[^()\s]{1,500}?):(?P<line>\d{1,9}):\d",
            r"\s+(?P<file>\S{1,500}\.(?:go|s)):(?P<line>\d{1,9})(?P<name>)(?: |$)",
        ),
    )
)
"""The frames of the JVM, of Node and Rust, and of Go."""
_OTHER = lazy(
    r"\s+at \S|\s*\.\.\. \d+ (?:more|common frames)|frame #\d+: |goroutine \d+ .{0,100}\[|created by \S|\s*#\d+ +0x"
    r"|[\w./*()\[\]-]{1,300}\((?:0x|\{|\.\.\.|\)$).{0,400}$|Exception raised from |stack backtrace:|\s*\d+: +\S+::"
    r"|(?:Current thread|Thread) 0x|Stack trace:|\s*\[bt\] |\s*@ +0x|Extension modules: |Driver stacktrace:"
)
_LIBRARY_FILE = lazy(
    r"/lib(?:64)?/python\d|^<|\.zip/|\.pyx$"
    r"|\.pxi$|node_modules/|^node:|^internal/|/go/src/(?!.*\.\w+/)"
    r"|/pkg/mod/|/rustc/|\.cargo/|/(?:conda|venv|\.venv|env|local|usr|envs/[^/]+)/bin/|/spark/python/|^(?:\./)?library/"
)
_LIBRARY_CLASS = lazy(
    r"(?:javax?|jdk|sun|com\.sun|scala|kotlin|py4j|io\.(?:netty|grpc|fabric8)|com\.(?:google|amazonaws|fasterxml)"
    r"|org\.(?:apache|springframework|sparkproject|eclipse|postgresql|hibernate)|software\.amazon|okhttp3|akka)\."
)


class Frame(Struct, frozen=True, gc=False):
    file: str = ""
    line: str = ""
    name: str = ""

    @property
    def own_place(self) -> str:
        """Returns where the frame is, or nothing if it is in a library."""
        if (
            not self.line
            or "-packages/" in self.file
            or _LIBRARY_FILE.search(self.file)
            or _LIBRARY_CLASS.match(self.name)
        ):
            return ""
        return f"{self.file}:{self.line}" + (f" in {self.name}" if self.name else "")


def frame_of(match: re.Match[str]) -> Frame:
    return Frame(match["file"], match["line"] or "", (match["name"] or "").rstrip(" *"))


def boxed_frame(text: str) -> Frame | None:
    """Returns the frame in a line of a traceback that rich drew."""
    return frame_of(match) if (match := _RICH.match(text)) else None


def trailing_frame(text: str) -> Frame | None:
    """Returns the frame in a line of a stack that follows its error, as in Java, Node, Go, Rust and C++."""
    for pattern in _INNERMOST_FIRST:
        if match := pattern.match(text):
            return frame_of(match)
    return Frame() if _OTHER.match(text) else None

"""Finds the errors that come with a stack: exceptions in Python, Java and Node, panics, and native crashes.

One pass follows each stream's trace, and skips the lines between traces without parsing them.
"""

import re
from itertools import accumulate

from ingest.logs import frames, phrases
from ingest.logs.lines import BAR, Line, Lines
from ingest.logs.model import Error, Link, Strength
from ingest.logs.signals import signal_named
from ingest.patterns import lazy

_HINTS = ("Error", "Exception", "Traceback", 'File \\"', "panic", "fatal error", "Fatal", "terminate called", "what():")
_MOST_HINTS = 8000
_MESSAGE_LINES = 12
_PATIENCE = 2000
"""For how many lines of other streams a trace stays open."""

_OPENING = lazy(r"Traceback \((?:most recent call|innermost) last\)")
_CHAINED = lazy(r"(?P<context>During handling of the above exception)|The above exception was the direct cause")
_CAUSED = lazy(r"\s*(?:Caused by: |\[cause\]: |---> )")
_KIND = r"(?:Error|Exception|Throwable|ExceptionGroup|Interrupt)"
_NAMED = lazy(
    r"\s*(?:: |Uncaught |Unhandled exception\. )?"
    rf"(?P<head>(?P<type>(?:[\w$]{{1,80}}\.){{0,12}}(?=[A-Z_])[\w$]{{0,100}}?{_KIND})"
    r"(?:\([\w.]{1,100}\)| \[\w{1,60}\])?(?::(?: .*)?)?)$"
)
"""An exception that its name gives away."""
_RAISED = lazy(
    r"(?P<head>(?P<type>(?:[\w<>]{1,80}\.){0,12}(?:_*[A-Z]\w{0,100}|(?<=\.)\w{1,60}))(?:\(\w+\))?(?::(?: .*)?)?)$"
)
"""Any class, where a traceback's frames have just ended."""
_QUALIFIED = lazy(
    rf"(?<![\w.])(?P<head>(?P<type>(?:[a-z]\w{{0,40}}\.){{2,12}}[A-Z][\w$]{{0,100}}?{_KIND})(?:: .*|:?$))"
)
_THREAD = lazy(r'Exception in thread "[^"]{0,200}" (?P<head>(?P<type>[\w.$]{1,300}).*)')
_CRASH = lazy(
    r"(?:panic|fatal error|Fatal Python error): "
    r"|thread '[^']{0,100}'(?: \(\d+\))? (?:panicked at (?P<place>\S+:\d+(?=:\d))?|has overflowed)"
    r"|terminate called (?:after throwing an instance of '(?P<type>[^']{1,200})'|without)| *what\(\): "
)
_MARKS = lazy(r'File "|: |│|Traceback')
_METRIC = lazy(r"\w+: +-?\d+\.\d+")
_ENTRY = ("<module>", "_run_module_as_main", "_bootstrap", "_bootstrap_inner", "spawn_main")
_ONE_LINE = lazy(r"(?:Key|Index|Name|Attribute|ModuleNotFound|ZeroDivision|Syntax|Indentation)Error: |\w+: \[Errno ")
_RULE = lazy(r"\W*[-=*#_─]{10}|\s*(?:\"\"\"|\}|\{)$|Process [\w:-]+:$|Exception in thread ")
_LOWER_CASE = lazy(r"(?!(?:while|when|because|but|and|or|which|you|with|in|at|for|to|got|expected) )[a-z]+:? ")
"""A line of its own, and not the rest of a sentence or a note on the exception."""
_GRAPH_STACK = "defined at (most recent call last):"
_DIGIT = str.maketrans("123456789", "000000000")


class _Trace:
    """Collects one stream's trace."""

    def __init__(self, line: Line, strength: Strength) -> None:
        self.error = Error(line.stream, strength, [], [])
        self.margin = ""
        """What a logger puts before each line of the traceback, with every digit as 0."""
        self.frame = ""
        self.frames = 0
        self.awaits_exception = self.is_chained = self.takes_message = self.is_interrupted = False
        self.is_boxed = self.is_in_graph = False
        self.link: Link | None = None

    def without_margin(self, line: Line) -> str | None:
        """Returns the line's text within the traceback, or None if another logger wrote it."""
        if self.margin and line.text[: len(self.margin)].translate(_DIGIT).rstrip() == self.margin.rstrip():
            return line.text[len(self.margin) :]
        return None if line.level else line.text

    def add(self, line: Line, kind: str, text: str, *, is_cause: bool = False) -> None:
        self.link = Link(kind, [text], line.number, self.frame)
        self.error.links.insert(0 if is_cause else len(self.error.links), self.link)
        self.frame, self.awaits_exception, self.is_chained = "", False, False
        self.takes_message = not _ONE_LINE.match(text)


class _Scanner:
    def __init__(self, lines: Lines) -> None:
        self._lines = lines
        self._open: dict[str, _Trace] = {}
        self.errors: list[Error] = []

    def scan(self) -> None:
        raw = self._lines.raw
        hinted = _hinted(raw)
        number = 0
        for start in sorted(hinted):
            number = max(number, start)
            while number < len(raw) and (number == start or self._open):
                for line in self._lines.at(number):
                    if number in hinted or line.stream in self._open:
                        self._read(line)
                number += 1
                if number % _PATIENCE == 0:
                    self._open = {key: at for key, at in self._open.items() if number - at.error.last < _PATIENCE}

    def _read(self, line: Line) -> None:
        trace = self._open.get(line.stream)
        if trace and trace.awaits_exception and line.text[:4] == "    " and not _MARKS.search(line.text):
            trace.error.lines.append(line)  # Source code, which is half of all the lines.
        elif taken := self._python(line, trace) or self._head(line, trace) or (trace and self._rest(line, trace)):
            taken.error.lines.append(line)
            taken.is_interrupted = False
        elif trace:
            trace.takes_message, trace.is_interrupted = False, True
            # A stray line does not end a trace: its other frames, or the exception chained to it, may still come.
            if line.number - trace.error.last > (40 if trace.awaits_exception else 6):
                del self._open[line.stream]

    def _begin(self, line: Line, strength: Strength) -> _Trace:
        trace = self._open[line.stream] = _Trace(line, strength)
        self.errors.append(trace.error)
        return trace

    def _python(self, line: Line, trace: _Trace | None) -> _Trace | None:
        """Reads a traceback's first line or one of its frames."""
        text = line.text
        if 'File "' in text and (match := frames.PYTHON.search(f"  {text}" if text.startswith("File") else text)):
            if trace and trace.link and match["name"] and not match["comma"]:  # The fault handler's, innermost first.
                trace.link.frame = trace.link.frame or frames.frame_of(match).own_place
                trace.takes_message = False
                return trace
            if trace and trace.is_in_graph:
                return trace
            trace = self._traceback(line, trace)
            trace.margin = text[: match.start()].translate(_DIGIT)
            if trace.frames and "-packages/" in text:  # Most frames, which can be neither the first nor the user's.
                return trace
            return self._frame(trace, frames.frame_of(match))
        if "Traceback" in text and _OPENING.search(text):
            if _NAMED.match(line.body) and (carrier := self._head(line, trace)):
                carrier.error.lines.append(line)
            return self._traceback(line, self._open.get(line.stream))
        if trace and trace.awaits_exception and (frame := frames.boxed_frame(text)):
            trace.is_boxed = True
            return self._frame(trace, frame)
        return None

    def _traceback(self, line: Line, trace: _Trace | None) -> _Trace:
        if not (trace and (trace.awaits_exception or trace.is_chained)):
            trace = self._begin(line, Strength.SERIOUS)
        trace.awaits_exception, trace.takes_message = True, False
        return trace

    def _frame(self, trace: _Trace, frame: frames.Frame) -> _Trace:
        if frame.name in _ENTRY and not trace.frames:
            trace.error.strength = Strength.FATAL
            trace.error.script = frame.file if frame.name == "<module>" else ""
        trace.frames += 1
        trace.frame = frame.own_place or trace.frame
        return trace

    def _head(self, line: Line, trace: _Trace | None) -> _Trace | None:
        """Reads the line that names an error."""
        inner = trace.without_margin(line) if trace else None
        text = line.body if inner is None else inner
        if trace and trace.awaits_exception:
            if text.startswith(("  ", "│")) and not (": " in text and _NAMED.match(text)):
                return None
            if match := _NAMED.match(text) or (inner and trace.frames and _RAISED.match(inner)):
                trace.add(line, match["type"], match["head"])
                return trace
        if (caused := _CAUSED.match(text)) and (
            match := _RAISED.match(text, caused.end()) or _NAMED.match(text, caused.end())
        ):
            trace = trace if trace and trace.link else self._begin(line, Strength.SERIOUS)
            trace.add(line, match["type"], match["head"], is_cause=True)
            return trace
        if crash := _CRASH.match(text):
            return self._crash(line, trace, text, crash)
        if "Error" not in text and "Exception" not in text:
            return None
        thread = _THREAD.match(text)
        match = thread or _NAMED.match(text) or (_QUALIFIED.search(text, 0, 2000) if line.level else None)
        if not match or _METRIC.match(match["head"]):
            return None
        if trace and inner and not thread and _is_announced_by(trace, match["type"]):
            return None
        trace = self._begin(line, Strength.FATAL if thread else Strength.SERIOUS)
        trace.add(line, match["type"], match["head"])
        return trace

    def _crash(self, line: Line, trace: _Trace | None, text: str, crash: re.Match[str]) -> _Trace:
        link = trace.link if trace and crash[0].endswith("what(): ") else None
        if trace and link and link.lines[0].startswith("terminate called"):
            link.lines = [": ".join(filter(None, (link.type, text[crash.end() :].strip()))) or link.lines[0]]
            link.number, trace.takes_message = line.number, True
            return trace
        trace = self._begin(line, Strength.FATAL)
        trace.frame = frames.Frame(*(crash["place"] or "").rpartition(":")[::2]).own_place
        trace.add(line, crash["type"] or "", text.strip())
        if text.startswith("Fatal Python"):
            trace.error.signal = signal_named(text)
        return trace

    def _rest(self, line: Line, trace: _Trace) -> _Trace | None:
        """Reads what follows a frame or an error: source code, more frames, or more of the message."""
        text = trace.without_margin(line)
        if text is None:
            return None
        if trace.awaits_exception:
            return trace if not text or text[0] in " \t│╰╭" else None
        if trace.link is None:
            return None
        if "above exception" in text and (chained := _CHAINED.search(text)):
            trace.link.is_context, trace.is_chained, trace.takes_message = bool(chained["context"]), True, False
            trace.frames = 0
            return trace
        # TensorFlow prints the stack that built the graph within its message, before the reason.
        if text.endswith(_GRAPH_STACK) or (trace.is_in_graph and text[:1] in ("", " ")):
            trace.is_in_graph = True
            return trace
        trace.is_in_graph = False
        if frame := frames.trailing_frame(text):
            trace.link.frame = trace.link.frame or frame.own_place
            trace.takes_message = False
            return trace
        if text.startswith("Node.js v"):
            trace.error.strength = Strength.FATAL
        is_banner = trace.link.lines == [f"{trace.link.type}:"] and not any(map(str.isalnum, text))
        if not text.strip() or is_banner or phrases.is_advice(text):
            return trace if not trace.is_interrupted and trace.error.lines[-1].text + text else None
        if trace.takes_message and len(trace.link.lines) < _MESSAGE_LINES and _continues(trace, line, text):
            trace.link.lines.append(text.strip() if trace.is_boxed else text)
            return trace
        trace.takes_message = False
        return trace if text[0] in " \t" and not trace.is_interrupted else None


def _hinted(raw: list[str]) -> set[int]:
    """Returns the lines at which a trace may begin: every frame, and the last of those that may name an error."""
    named = sorted({number for hint in _HINTS for number, text in enumerate(raw) if hint in text}, reverse=True)
    sizes = accumulate(1 + raw[number].count("\\n") // 4 for number in named)
    kept = {number for number, size in zip(named, sizes, strict=True) if size <= _MOST_HINTS or number == named[0]}
    return kept | {number for number, text in enumerate(raw) if 'File "' in text}


def _is_announced_by(trace: _Trace, kind: str) -> bool:
    """Tells whether what looks like a new exception is more of this trace's message."""
    link = trace.link if trace.takes_message else None
    return bool(link and kind != link.type and link.lines[-1].endswith(":") and not phrases.is_wrapper(link.lines[0]))


def _continues(trace: _Trace, line: Line, text: str) -> bool:
    """Tells whether a line is more of an exception's message, and not the next thing that was printed."""
    assert trace.link is not None
    if _RULE.match(text) or BAR.match(text) or (len(trace.margin) > 1 and text == line.text):
        return False
    is_announced = trace.link.lines[-1].rstrip().endswith((":", ",")) or text.startswith((" ", "\t", "nccl"))
    if _LOWER_CASE.match(text) and not (is_announced or trace.is_boxed):
        return False
    return is_announced or not (
        phrases.is_work(text)
        or phrases.is_harmless(text)
        or phrases.is_wrapper(text)
        or signal_named(text)
        or (phrases.is_shutdown(text) and len(text) < 100)
        or (phrases.says_it_goes_on(text) and len(text) < 100)
    )


def find_traces(lines: Lines) -> list[Error]:
    """Returns the traces in the order in which they begin. One that was cut short has no links."""
    scanner = _Scanner(lines)
    scanner.scan()
    return scanner.errors

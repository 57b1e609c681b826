"""Splits a log into lines, and each line into its writer, its logger's header and its message."""

import re
from collections.abc import Iterator
from datetime import UTC, datetime
from enum import IntEnum
from itertools import islice

import msgspec
from msgspec import Struct

from ingest.patterns import lazy

MOST_LINES = 60_000
_RECORD_LINES = 400
_NEAR = 16
"""How many lines of other streams may part two lines of one."""
_LONGEST_LINE = 10_000
"""Far more than is ever shown of a line, so that a secret is masked before it is cut."""


class Level(IntEnum):
    NONE = 0
    INFO = 1
    WARNING = 2
    ERROR = 3
    FATAL = 4


class Line(Struct, frozen=True, gc=False):
    number: int
    """Its place in the log. The lines that one JSON record holds share a number."""
    stream: str
    """Its writer, as a launcher's prefix names it."""
    text: str
    """What follows that prefix."""
    level: Level
    body: str
    """What follows the logger's header."""


_LEVELS = {
    **dict.fromkeys(("i", "d", "trace", "debug", "info", "notice", "success", "log", "inf", "dbg"), Level.INFO),
    **dict.fromkeys(("w", "warn", "warning", "wrn"), Level.WARNING),
    **dict.fromkeys(("e", "error", "err", "erro", "severe", "exception", "50"), Level.ERROR),
    **dict.fromkeys(("f", "c", "fatal", "fata", "ftl", "critical", "crit", "panic", "emerg", "60"), Level.FATAL),
}
_ESCAPE = lazy(r"\x1b\[[0-?]{0,40}+[ -/]{0,4}+[@-~]|\x1b\][^\x07\x1b\n]{0,500}+(?:\x07|\x1b\\)|[\x00\x08\ufeff]")
_DATE_TIME = r"\d{4}-\d\d-\d\d[T _]\d\d:\d\d:\d\d(?:[.,]\d{1,9})?(?:Z| ?[+-]\d\d:?\d\d)?"
_TIME = lazy(_DATE_TIME)
_KUBECTL = lazy(
    r"(?:\[pod/(?P<pod>[\w.-]{1,253})/[\w.-]{1,63}\](?: |$))?"
    r"(?:(?P<stamp>\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d(?:\.\d{1,9})?(?:Z|[+-]\d\d:\d\d))(?: std(?:out|err) [FP])?(?: |$))?"
)
_RELAY = lazy(r"I\d{4} [\d:.]{15} +\d+ main\.go:\d+\](?: |$)")
"""What Katib's collector puts before each line of the trial's output."""
_JOURNAL = lazy(r"[A-Z][a-z]{2} [ \d]\d \d\d:\d\d:\d\d \S{1,100} [\w.@-]{1,100}\[\d{1,9}\]:(?: |$)")
_INDENTED_WRITER = lazy(r"\s{1,16}+(?=\([^()]{0,100}?pid=\d|\[rank\d)")
"""A runner that relays a log may indent it."""
_WRITER = lazy(
    r"\[(?:rank|default|trainer)(?P<torch>\d{1,6})\]: ?"
    r"|\[(?:[\w.@-]{1,100},)?(?P<mpi>\d{1,6})\](?:\[[\w.:-]{1,100}\])?<std(?:out|err)>:"
    r"|\[(?P<mpich>\d{1,4})\] (?!\d|[-+] )| {0,3}(?P<slurm>\d{1,4}):(?: |$)(?! *0x)"
    r"|\((?P<process>[^()]{0,100}?pid=\d{1,9})(?:, [^()]{1,80})?\)(?: |$)"
    r"|\((?P<service>raylet|autoscaler|gcs_server)[^()]{0,60}\) "
    r"|(?P<host>[a-z][a-z\d.-]{0,62}-\d{1,4}|\d{1,3}(?:\.\d{1,3}){3})(?::| {1,30}\|)(?: |$)"
)
"""The prefixes of torchrun, mpirun, srun, Ray, vLLM and pdsh."""
_CHILD = lazy(r"\S{1,30}(?: [\d:.,]{8,16})? \[\w{4,5} ?\] (W-\S{1,200})-std(?:out|err) \S{1,100} -(?: |$)")
"""TorchServe logs each line of a worker's output as a record of its own, whatever it says."""
_RANKS = ("torch", "mpi", "mpich", "slurm")
BAR = lazy(
    r"[^|]{0,100}?\d%\|[^|]{0,300}\|[^\[]{0,60}\[[^\]]{0,300}\] *"
    r"|[^\[]{0,100}\[[\d:]+[<,][^\]]{0,60}(?:/s|s/it)[^\]]{0,200}\] *"
    r"|\[Stage \d+:[=> ]*+\([\d +]+\) / \d+\] *"
)
"""One drawing of a progress bar. It has no line end, so the next message is printed right behind it."""
_WORDS = "TRACE|DEBUG|INFO|NOTICE|SUCCESS|WARNING|WARN|ERROR|ERRO|ERR|SEVERE|CRITICAL|CRIT|FATAL|FATA|PANIC|INF|WRN|FTL"
_GLOG = lazy(
    rf"(?:{_DATE_TIME}: |\[)?(?P<glog>[IWEF])(?:\d{{3,8}} [\d:.]{{8,26}} ++(?:\d++ ++)?| )[^\s\]]{{1,200}}:\d+\] ?"
    rf"|\[(?:{_DATE_TIME} (?P<ray>[DIWEFC]) \d+ \d+|(?P<letter>[DIWEC]) \d[^\]]{{7,60}})\] ?"
    r"|[\w.-]{1,100}:\d{1,9}:\d{1,9} \[\d{1,3}\] (?=NCCL (?P<nccl>INFO) )"
)
"""The header of glog, and of its relatives in TensorFlow, PyTorch, Ray, Optuna and NCCL, whose WARN may be an error."""
_LEVEL = lazy(
    rf"(?:\b(?P<word>{_WORDS})\b(?![=.])(?: ERROR)?!?(?:/[\w-]{{1,40}})?(?: {{0,8}}\])?"
    rf"|[\[\t](?P<lower>(?i:{_WORDS}|emerg)) {{0,8}}[\]\t])"
)
_BEFORE_LEVEL = lazy(
    r"(?:\[[^\]]*+\]|[\d(<{+][^\s\[]*+|(?:[A-Z][a-z]{2}(?= +[\dA-Z])|[AP]M|UTC)\b|[-|:\s])*+"
    r"(?:[\w.$/:-]++(?:\[[^\]]*+\]|[-|:\s\d])*+)?+\[? ?"
)
"""Times, fields in brackets and one name. After other words, a level is only part of a message."""
_AFTER_LEVEL = lazy(
    r"(?::[\w.]{1,80}:(?! )| {0,8}(?:\[[^\]]{0,100}\]|[\d:.,/-]{5,30}(?= )|--?(?= )|[|:]"
    r"|[\w.<>:/-]{1,100}:\d+[\]:]?(?= ))){0,7}+ ?"
)
_STAMP = lazy(rf"(?:\d{{4}}/\d\d/\d\d \d\d:\d\d:\d\d(?:\.\d{{1,9}})?|{_DATE_TIME}|\[{_DATE_TIME}\]) (?=[A-Za-z])")
"""A header with no level, such as Go's own."""
_LOGFMT_LEVEL = lazy(r'(?:^| )(?:level|lvl|severity)="?(\w{1,10})')
_LOGFMT = lazy(r'\b(msg|message|err|error)=(?:"((?:[^"\\]|\\.)*+)"|(\S+))')
_LEVEL_KEYS = ("level", "levelname", "severity", "log.level", "lvl", "log_level")
_MESSAGE_KEYS = ("message", "msg", "event", "log", "text")
_ERROR_KEYS = ("error", "err", "error.message", "reason")
_TRACE_KEYS = ("exc_info", "exception", "traceback", "stack_trace", "stack", "stacktrace", "error.stack_trace")
_SPREAD_RECORD = lazy(r"^\{((?:\n[ \t].*+){2,60}+)(?:\n(\})$|\Z)", re.MULTILINE)
"""A JSON object as `jq` prints it. The last may be cut short."""
_MEMBER = lazy(r'\n\s++("[^"]++": ?(?:"(?:[^"\\\n]|\\.)*+"|[\w.-]++)),?$', re.MULTILINE)


class Lines:
    """Holds a log's lines, and parses one only when it is asked for. Most never are."""

    def __init__(self, text: str) -> None:
        if "\x1b" in text or "\x00" in text or "\x08" in text or "\ufeff" in text:
            text = _ESCAPE.sub("", text)
        text = text.replace("\r\n", "\n").replace("\r", "\n").rstrip()
        if "{\n" in text:
            text = _SPREAD_RECORD.sub(_on_one_line, text)
        self.raw = text.rsplit("\n", MOST_LINES)[-MOST_LINES:]
        self._parsed: dict[int, list[Line]] = {}

    def __len__(self) -> int:
        return len(self.raw)

    def at(self, number: int) -> list[Line]:
        """Returns the line, or the several lines of a structured record."""
        if (found := self._parsed.get(number)) is None:
            found = self._parsed[number] = _parse(number, self.raw[number])
        return found

    def before(self, number: int, most: int) -> Iterator[Line]:
        """Yields the lines before this one, nearest first."""
        return islice((line for earlier in range(number - 1, -1, -1) for line in reversed(self.at(earlier))), most)

    def after(self, number: int, most: int) -> Iterator[Line]:
        return islice((line for later in range(number + 1, len(self.raw)) for line in self.at(later)), most)

    def previous(self, line: Line) -> Line | None:
        """Returns the line before this one in its stream, if that is near."""
        return next((each for each in self.before(line.number, _NEAR) if each.stream == line.stream), None)

    def following(self, line: Line, most: int) -> Iterator[Line]:
        """Yields the next lines of this one's stream, as far as they are near."""
        return islice((each for each in self.after(line.number, most + _NEAR) if each.stream == line.stream), most)

    def unstamped(self, number: int) -> str:
        """Returns the line as the container wrote it, without what kubectl or the kubelet put before it."""
        added = _KUBECTL.match(raw := self.raw[number])
        return raw[added.end() :] if added else raw

    def written(self, number: int) -> tuple[str, str, str]:
        """Returns the line's stream, the prefix that a launcher gave it, and what its writer printed."""
        stream, text = _split_writer(self.raw[number])
        return stream, self.unstamped(number).rstrip().removesuffix(text), text

    def time(self, first: int, last: int) -> float | None:
        """Returns the first time that these lines begin with, which is the kubelet's if it stamped them."""
        for raw in self.raw[first : last + 1]:
            added = _KUBECTL.match(raw)
            if found := (added and added["stamp"] and _TIME.match(added["stamp"])) or _TIME.search(raw, 0, 80):
                try:
                    moment = datetime.fromisoformat(found[0].replace("_", " ").replace(" +", "+").replace(" -", "-"))
                except ValueError:
                    continue
                return moment.replace(tzinfo=moment.tzinfo or UTC).timestamp()
        return None


def _on_one_line(record: re.Match[str]) -> str:
    """Joins the lines of a logger's record. Any other JSON stays as it is."""
    if not any(f'"{key}":' in record[1] for key in _LEVEL_KEYS):
        return record[0]
    members = " ".join(map(str.strip, record[1].split("\n"))) if record[2] else ", ".join(_MEMBER.findall(record[1]))
    return joined if _json_record(joined := f"{{{members.strip()}}}") else record[0]


def _parse(number: int, raw: str, *, is_nested: bool = False) -> list[Line]:
    stream, text = _split_writer(raw)
    if text[:2] == "  " and "\\" not in text:  # Most lines of a trace, which have no header.
        text = text[:_LONGEST_LINE]
        return [Line(number, stream, text, Level.NONE, text)]
    record = _json_record(text) if text.startswith("{") else _logfmt_record(text) if "=" in text[:12] else None
    if record is None and "call last):\\n" in text:  # A traceback within a string's repr.
        record = Level.NONE, text.replace("\\n", "\n").replace('\\"', '"').replace("\\'", "'")
    if record is None:
        return [_line(number, stream, text[:_LONGEST_LINE])]
    level, text = record
    first, *rest = (part[:_LONGEST_LINE] for part in text.rstrip().split("\n"))
    rest = rest[-_RECORD_LINES:]
    if not (level or rest or is_nested):  # A runtime's or a shipper's envelope around one line.
        return _parse(number, first, is_nested=True)
    head = Line(number, stream, first, level, first) if level else _line(number, stream, first)
    return [head, *(Line(number, stream, part, Level.NONE, part) for part in rest)]


def _split_writer(raw: str) -> tuple[str, str]:
    pod, stream, start = "", "", 0
    if (raw[10:11] == "T" or raw.startswith("[pod/")) and (added := _KUBECTL.match(raw)):
        pod, start = added["pod"], added.end()
    if "main.go" in raw and (relay := _RELAY.match(raw, start)):
        start = relay.end()
    if raw[9:10] == ":" and (journal := _JOURNAL.match(raw)):
        start = journal.end()
    elif start and (margin := _INDENTED_WRITER.match(raw, start)):
        start = margin.end()
    may_have_bar = "|" in raw or "/s]" in raw or "/s," in raw or "s/it" in raw or "[Stage" in raw
    if may_have_bar and not (raw.startswith("{", start) or _WRITER.match(raw, start)):
        for _ in range(8):
            if not ((bar := BAR.match(raw, start)) and bar.end() < len(raw)):
                break
            start = bar.end()
    # Launchers nest, and the innermost knows best who wrote the line.
    for _ in range(3):
        if not (writer := _WRITER.match(raw, start)):
            break
        kind, start = writer.lastgroup or "", writer.end()
        stream = f"rank {writer[kind]}" if kind in _RANKS else writer[kind]
        if raw.startswith("  ", start):
            break
    if "-std" in raw and (child := _CHILD.match(raw, start)):
        stream, start = child[1], child.end()
    if pod:
        stream = f"{stream} of {pod}" if stream else pod
    return stream, raw[start:].rstrip()


def _line(number: int, stream: str, text: str) -> Line:
    if text[:2] != "  ":
        if level := _GLOG.match(text):
            return Line(number, stream, text, _level_of(level), text[level.end() :])
        if (level := _LEVEL.search(text, 0, 140)) and _BEFORE_LEVEL.fullmatch(text, 0, level.start()):
            header = _AFTER_LEVEL.match(text, level.end()) or level
            return Line(number, stream, text, _level_of(level), text[header.end() :])
        if stamp := _STAMP.match(text):
            return Line(number, stream, text, Level.NONE, text[stamp.end() :])
    return Line(number, stream, text, Level.NONE, text)


def _level_of(match: re.Match[str]) -> Level:
    return _LEVELS[match[match.lastgroup or ""].lower()]


def _json_record(text: str) -> tuple[Level, str] | None:
    try:
        record = msgspec.json.decode(text.encode(errors="replace"), type=dict[str, object])
    except (msgspec.DecodeError, RecursionError):
        return None
    level = next((record[key] for key in _LEVEL_KEYS if type(record.get(key)) in (str, int)), None)
    for key in ("fields", "err", "error", "exception"):  # Rust's tracing and Node's pino nest them.
        if isinstance(nested := record.get(key), dict):
            record = {**nested, **record, **({} if key == "fields" else {"error": nested.get("message")})}
    message, error, trace = (
        next((value for key in keys if isinstance(value := record.get(key), str) and value), "")
        for keys in (_MESSAGE_KEYS, _ERROR_KEYS, _TRACE_KEYS)
    )
    if not (message or error or trace):
        return None
    known = _LEVELS.get(str(level).lower(), Level.INFO) if level is not None else Level.ERROR if error else Level.NONE
    return known, f"{_joined(message, error)}\n{trace}"


def _logfmt_record(text: str) -> tuple[Level, str] | None:
    if not (level := _LOGFMT_LEVEL.search(text, 0, 200)):
        return None
    fields = {
        key[0]: (quoted or bare).replace('\\"', '"') for key, quoted, bare in _LOGFMT.findall(text, 0, _LONGEST_LINE)
    }
    message = _joined(fields.get("m", ""), fields.get("e", "")).replace("\\n", "\n")
    return _LEVELS.get(level[1].lower(), Level.INFO), message or text


def _joined(message: str, error: str) -> str:
    return message if error in message or error == "<nil>" else f"{message}: {error}" if message else error

"""Turns what is kept of a log into redacted, bounded text."""

from collections import defaultdict
from collections.abc import Iterable, Iterator

from ingest.logs import phrases
from ingest.logs.lines import BAR, Line, Lines
from ingest.logs.model import Error, Link
from ingest.logs.ranking import Verdict
from ingest.patterns import lazy
from ingest.redact import MESSAGE_LIMIT, TAIL_LIMIT, clean, clean_between, clean_lines, clean_tail
from ingest.signals import FirstError

_LINK_LIMIT = 900
_MOST_MESSAGES = 4
_EXCERPT_LINES = 16
_EXCERPT_WIDTH = 300
_LEAD_LINES = 3
_DETAIL_LINES = 2000
_CONTEXT = 4000
_VALUE = lazy(r"(?:^| )└ ")
"""loguru prints the value of each variable under a frame, with no name that would mark it as a secret."""
_OPENING_LINES = 300
_CREDENTIAL = lazy(r"(?i)(?:passw(?:or)?d|secret|token|key)['\"]?[=:]")
_DETAILS = (
    ("device-side assert", "Assertion `"),
    ("ncclSystemError", "NCCL WARN"),
    ("NCCL error", "NCCL WARN"),
    ("NCCL failure", "NCCL WARN"),
    ("Watchdog caught", ": Got completion"),
    ("failed to load all models", "UNAVAILABLE: "),
)
"""Errors whose reason a library has printed earlier, and what marks that line."""


def tail_of(lines: Lines) -> str:
    """Returns the last lines, with one drawing of each progress bar."""
    kept: list[int] = []
    room, is_bar_next = 4 * TAIL_LIMIT, False
    for number in range(len(lines) - 1, -1, -1):
        text = lines.unstamped(number)
        is_bar = "[" in text and BAR.fullmatch(text) is not None
        if not ((is_bar_next and (is_bar or not text.strip())) or ("└" in text and _VALUE.search(text))):
            kept.append(number)
            is_bar_next = is_bar
        if (room := room - (1 if is_bar else len(text) + 1)) <= 0:
            break
    tail = clean_tail("\n".join(_masked_by_stream(kept[::-1], lines)))
    return clean_between(given, tail, "") if (given := _credentials(lines, number)) else tail


def _masked_by_stream(numbers: list[int], lines: Lines) -> list[str]:
    """Masks each stream's lines apart, since a prefix or another rank's line may part a secret from its name."""
    shown = {number: lines.unstamped(number) for number in numbers}
    streams: dict[str, list[tuple[int, str, str]]] = defaultdict(list)
    for number in numbers:
        stream, prefix, text = lines.written(number)
        streams[stream].append((number, prefix, text))
    for own in streams.values() if any(streams) else ():
        for (number, prefix, text), masked in zip(own, clean_lines([_end_of(text) for *_, text in own]), strict=True):
            if masked != _end_of(text):
                shown[number] = prefix + masked
    return list(shown.values())


def _end_of(text: str) -> str:
    return text[-4 * TAIL_LIMIT :]


def _credentials(lines: Lines, before: int) -> str:
    """Returns the lines at the log's start that may set a secret, which a much later line can repeat with no name."""
    opening = (raw[:_EXCERPT_WIDTH] for raw in lines.raw[: min(before, _OPENING_LINES)])
    return "".join(f"{raw}\n\n" for raw in opening if _CREDENTIAL.search(raw))[: _CONTEXT // 2]


def quote(verdict: Verdict, lines: Lines) -> FirstError:
    error = verdict.errors[0]
    return FirstError(
        message=message_of(verdict.errors, lines),
        type=clean(error.links[-1].type),
        role=error.role,
        is_fatal=verdict.is_fatal,
        stream=clean(verdict.stream),
        time=lines.time(error.first, error.first),
        frame=clean(verdict.frame),
        signal=error.signal,
        excerpt=_excerpt(verdict.errors, lines),
    )


def message_of(errors: list[Error], lines: Lines) -> str:
    return _cut("\n".join(_message(errors, lines)), MESSAGE_LIMIT)


def _message(errors: list[Error], lines: Lines) -> Iterator[str]:
    """Yields the error and the first exception of its chain, or the distinct messages that came together."""
    error = errors[0]
    last, first = error.links[-1], error.links[0]
    if len(errors) > 1:
        distinct = list({each.links[0].text: each.links[0] for each in errors}.values())
        if len(distinct) > _MOST_MESSAGES:
            distinct[_MOST_MESSAGES - 1 :] = distinct[-1:]
        yield from (_said(link, error, lines) for link in distinct)
        return
    yield (said := _said(last, error, lines))
    reason = first.lines[0].removeprefix(first.type).strip(": ")
    if first is not last and (reason or first.type) not in said:
        yield f"{'While handling' if first.is_context else 'Caused by'}: {_said(first, error, lines)}"
    if detail := _detail(error, said, lines):
        text = " ".join(detail.body.split())
        yield _cut(_redacted(text, detail.number, detail.number, detail.stream, lines), _LINK_LIMIT)


def _detail(error: Error, said: str, lines: Lines) -> Line | None:
    """Returns the earlier line that has the reason for an error which gives none."""
    if len(error.links) == 1 and phrases.says_it_gives_up(error.links[0].lines[0]):
        tries = (line for line in lines.before(error.first, 5) if line.stream == error.stream)
        return next((line for line in tries if phrases.says_it_retries(line.body) and line.body not in said), None)
    mark = next((mark for sign, mark in _DETAILS if sign in said and "Last error:\n" not in said), None)
    numbers = range(max(error.first - _DETAIL_LINES, 0), error.first) if mark else ()
    marked = (lines.at(number)[0] for number in numbers if mark and mark in lines.raw[number])
    return next((line for line in marked if not phrases.is_harmless(line.body)), None)


def _said(link: Link, error: Error, lines: Lines) -> str:
    last = link.number + len(link.lines) - 1
    return _cut(_redacted(link.text, link.number, last, error.stream, lines), _LINK_LIMIT)


def _excerpt(errors: list[Error], lines: Lines) -> str:
    """Returns the lines of its own stream that lead up to the error, and the error itself."""
    error = errors[0]
    own = [line for each in errors for line in each.lines if line.text and not _VALUE.search(line.text)]
    link = errors[-1].links[-1]
    at = max((index for index, line in enumerate(own) if line.number <= link.number), default=0)
    end = at + len(link.lines)
    start = max(end - _EXCERPT_LINES, 0)
    shown = own[start:end]
    lead = [
        line
        for line in lines.before(error.first, _LEAD_LINES)
        if line.stream == error.stream and line.text and line.text[0] != " " and not phrases.is_lost_peer(line.text)
    ][:_LEAD_LINES][::-1]
    parts = [lead, shown] if start else [lead + shown]
    texts = (
        _redacted("\n".join(line.text for line in part), part[0].number, part[-1].number, error.stream, lines)
        for part in parts
        if part
    )
    return _cut("\n".join(_cut(text, _EXCERPT_WIDTH) for text in "\n…\n".join(texts).split("\n")), TAIL_LIMIT)


def _redacted(text: str, first: int, last: int, stream: str, lines: Lines) -> str:
    """Masks a part of the log in view of the lines around it, which may be all that marks it as a secret."""
    # A line with no prefix may be this stream's own, or one that parts a secret from its name.
    for streams in dict.fromkeys([frozenset({stream}), frozenset({stream, ""})]):
        before, after = _nearest(lines.before(first, 200), streams)[::-1], _nearest(lines.after(last, 50), streams)
        text = clean_between("\n".join([*before, ""]), text, "\n".join(["", *after]))
    return clean_between(given, text, "") if (given := _credentials(lines, first - len(before))) else text


def _nearest(lines: Iterable[Line], streams: frozenset[str]) -> list[str]:
    kept: list[str] = []
    room = _CONTEXT
    for line in lines:
        if line.stream in streams:
            kept.append(line.text)
            if (room := room - len(line.text)) <= 0:
                break
    return kept


def _cut(text: str, limit: int) -> str:
    return text if len(text) <= limit else text[: limit - 1] + "…"

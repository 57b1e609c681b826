"""Picks the first error that a log's other errors follow from.

The log is read backwards, as far as the program was still doing its work. The errors on the way make up its last
failure, less those that it got over. The surest of them that is more than a consequence is the answer.
"""

from collections import Counter

from msgspec import Struct

from ingest.logs import phrases
from ingest.logs.lines import Level, Line, Lines
from ingest.logs.messages import error_in, is_wrapped
from ingest.logs.model import Error, Strength
from ingest.logs.signals import SIGABRT, SIGKILL
from ingest.logs.weighing import assign_role, cut_short, weigh_trace
from ingest.patterns import lazy

_GOT_OVER = {
    Strength.HANDLED: (1, 1),
    Strength.MENTIONED: (1, 2),
    Strength.LOGGED: (1, 5),
    Strength.SERIOUS: (2, 25),
    Strength.FATAL: (12, 200),
}
"""How many lines of work, or other ordinary lines, show that a stream went on after an error of each strength."""
_OTHERS = 8
"""How many lines of other streams count as one of the error's own."""
_LINES_OF_A_SAVE = 4
_MOST_LINES = 4000
"""How many traces, and lines outside them, are read."""
_CLOSED = lazy(r"(?:Sending|shutdown) process (\d+) (?:closing signal|via)")
_GARBLED = lazy(r"([\w.]{1,100})\1|[\w.]+(?:: :|:?$)")
_OWN_EXIT = lazy(r"\(exitcode: [1-9]")
_PID = lazy(r"\(pid: (\d+)\)")


class Verdict(Struct, frozen=True):
    errors: list[Error]
    """The first error, and the messages printed right after it."""
    stream: str
    frame: str
    is_fatal: bool
    start: int
    """The line at which the log's last failure begins."""


class _Seen(Struct, frozen=True):
    error: Error
    ordinary: int
    """How many ordinary lines follow it in its stream, to the end of the log."""


class _Progress:
    """Counts the lines that show the program going on, between a place in the log and the next failure."""

    def __init__(self) -> None:
        self.totals: Counter[str] = Counter()
        self._lines: dict[int, tuple[str, bool]] = {}
        self._counts: Counter[tuple[str | None, bool]] = Counter()
        self._saves = 0

    def add(self, line: Line) -> None:
        if line.number in self._lines or line.level > Level.WARNING:
            return
        if phrases.is_shutdown(line.body) or phrases.is_hint(line.body):
            return
        is_work = line.level != Level.WARNING and phrases.is_work(line.body)
        if is_work and phrases.is_saving(line.body):
            # The few lines with which a program saves its work on the way out count as one.
            self._saves += 1
            is_work = self._saves == 1 or self._saves > _LINES_OF_A_SAVE or self._counts[None, True] > 1
        if is_work or not (line.text[0] in " \t│|" or phrases.is_harmless(line.body)):
            self._lines[line.number] = (line.stream, is_work)
            self._count(line.stream, is_work, 1)

    def remove(self, line: Line) -> None:
        if counted := self._lines.pop(line.number, None):
            self._count(*counted, -1)

    def reset(self) -> None:
        self._lines.clear()
        self._counts.clear()

    def outlived(self, stream: str | None, strength: Strength) -> bool:
        work, other = (
            self._counts[stream, kind] + (self._counts[None, kind] - self._counts[stream, kind]) // _OTHERS
            for kind in (True, False)
        )
        return work >= _GOT_OVER[strength][0] or other >= _GOT_OVER[strength][1]

    def is_past_all(self) -> bool:
        work, other = _GOT_OVER[Strength.FATAL]
        return self._counts[None, True] >= work * _OTHERS or self._counts[None, False] >= other * 2

    def _count(self, stream: str, is_work: bool, change: int) -> None:
        self.totals[stream] += change
        self._counts[stream, is_work] += change
        self._counts[None, is_work] += change


def first_error(lines: Lines, traces: list[Error]) -> Verdict | None:
    seen = _last_failure(lines, traces)
    if not seen:
        cut = cut_short(lines, traces)
        return Verdict([cut], cut.stream, "", True, cut.first) if cut else None
    errors = [each.error for each in seen]
    sure = [error for error in errors if error.strength >= Strength.SERIOUS]
    chosen = _root(seen)
    if not chosen and sure and (earlier := _earlier_death(lines, traces, errors[0].first)):
        chosen = [earlier]
    chosen = chosen or _consequence(errors)
    first = chosen[0]
    later = [error for error in errors if error.first > first.first]
    # A launcher names the first rank that it saw fail, and that may be one which only lost this one.
    reported = [] if any(error.role == "peer" for error in errors) else [e.blames for e in later if e.role == "wrapper"]
    stream = (first.blames if first.signal else "") or first.stream or next(filter(None, reported), "")
    carriers = (error for error in errors if error.stream == first.stream and _carries(error, first))
    frame = next((link.frame for error in (first, *carriers) for link in error.links if link.frame), "")
    is_fatal = any(error.strength >= Strength.SERIOUS or error.role == "wrapper" for error in (first, *later))
    return Verdict(chosen, stream, frame, is_fatal, errors[0].first)


def _last_failure(lines: Lines, traces: list[Error]) -> list[_Seen]:
    """Returns the errors that the program did not get over, in the order of the log."""
    ending: dict[int, list[Error]] = {}
    for trace in traces:
        ending.setdefault(trace.last, []).append(trace)
    in_traces = {line.number for trace in traces for line in trace.lines}
    progress, budget = _Progress(), _MOST_LINES
    seen: list[_Seen] = []
    closed: set[str] = set()
    for number in range(len(lines) - 1, -1, -1):
        if number in ending:
            found = [trace for trace in reversed(ending[number]) if weigh_trace(trace, lines)]
            budget -= len(found)
        elif number in in_traces:
            continue
        else:
            budget -= 1
            line = lines.at(number)[0]
            closed.update(_CLOSED.findall(line.body))
            found = [error] if (error := error_in(line, lines)) else []
            if error:
                assign_role(error, lines)
                for own in error.lines:
                    progress.remove(own)
                while seen and seen[-1].error.first <= error.last and seen[-1].error.lines[0] in error.lines:
                    seen.pop()
            elif line.text and not (
                line.text[0].islower() and (above := lines.previous(line)) and is_wrapped(above, line)
            ):
                progress.add(line)
        for error in found:
            is_tools = error.strength == Strength.SERIOUS and error.role == "root" and not error.links[-1].type
            if not progress.outlived(error.stream, Strength.LOGGED if is_tools else error.strength):
                seen.append(_Seen(error, progress.totals[error.stream]))
                if error.strength == Strength.FATAL or (error.role != "root" and error.strength > Strength.MENTIONED):
                    progress.reset()
        if budget <= 0 or progress.is_past_all():
            break
    _match_processes([each.error for each in seen], closed)
    return sorted(seen, key=lambda each: each.error.first)


def _match_processes(errors: list[Error], closed: set[str]) -> None:
    """Brings together what a launcher says about each of its processes, given the errors from last to first."""
    ranks: dict[str, str] = {}
    for error in errors:
        if pid := _PID.search(error.links[0].lines[0]):
            # Only the summary at the end has the rank in the whole job.
            error.blames = ranks.setdefault(pid[1], error.blames)
            # A launcher that has asked a process to stop kills it if it does not.
            if error.signal == SIGKILL and pid[1] in closed:
                error.role, error.signal = "wrapper", 0


def _root(seen: list[_Seen]) -> list[Error]:
    """Returns the error that the failure began with, and the messages that belong with it."""
    roots = [each for each in seen if each.error.role == "root"]
    peers = [each.error for each in seen if each.error.role == "peer" and each.error.strength >= Strength.LOGGED]
    if any(peer.strength >= Strength.SERIOUS for peer in peers):
        # Once a peer is lost, whatever is only logged is about that.
        roots = [
            each
            for each in roots
            if each.error.strength >= (Strength.MENTIONED if each.error.first < peers[0].first else Strength.SERIOUS)
        ]
    if reports := [e.error for e in seen if e.error.role == "wrapper" and e.error.strength >= Strength.SERIOUS]:
        roots = [
            each for each in roots if each.error.strength >= Strength.LOGGED or each.error.first < reports[0].first
        ]
    if not roots:
        return []
    best = max(each.error.strength for each in roots)
    if best == Strength.LOGGED and not any(_is_marked(each.error) for each in roots):
        best = Strength.MENTIONED  # Among plain lines, the wording does not tell which of them ended the program.
    surest = [each for each in roots if each.error.strength >= best]
    # A process dies once, so of several deaths the first counts. Of lesser errors, the last that came together do.
    if best == Strength.FATAL:
        chosen = next(each for each in surest if not _lived_on(each, surest[-1]))
    else:
        chosen = min(surest, key=lambda each: each.ordinary)
    if phrases.is_aftermath(chosen.error.links[-1].text):
        chosen = next((each for each in roots if _led_to(each, chosen)), chosen)
    if chosen.error.signal or _is_trace(chosen.error):
        return [_clearest(chosen.error, [each.error for each in surest])]
    together = [
        each.error
        for each in roots
        if each.ordinary == chosen.ordinary
        and each.error.stream == chosen.error.stream
        and each.error.strength
        >= min(best, Strength.LOGGED if each.error.first > chosen.error.first else Strength.MENTIONED)
        and not each.error.signal
        and (each is chosen or not each.error.links[0].text.lower().startswith("usage: "))
    ]
    traced = next(filter(_is_trace, together), None)
    return [traced] if traced and traced.first < chosen.error.first else [e for e in together if not _is_trace(e)]


def _is_marked(error: Error) -> bool:
    """Tells whether a logger's level, or lines that go with it, show that this is an error."""
    return bool(error.lines[0].level or error.lines[1:] or error.signal)


def _lived_on(earlier: _Seen, last: _Seen) -> bool:
    """Tells whether a program survived an error that looks fatal, since it printed more and died of something else."""
    first, final, between = earlier.error, last.error, earlier.ordinary - last.ordinary
    if first.stream != final.stream or not between or first.links[-1].text == final.links[-1].text:
        return False
    if between >= _GOT_OVER[Strength.LOGGED][1] or not (first.signal or _is_trace(first)):
        return True
    return bool(first.script) and (final.signal == SIGKILL or first.script == final.script)


def _led_to(earlier: _Seen, last: _Seen) -> bool:
    is_near = earlier.error.stream == last.error.stream and earlier.ordinary - last.ordinary <= 2
    return is_near and earlier.error.first < last.error.first and _is_trace(earlier.error)


def _clearest(first: Error, others: list[Error]) -> Error:
    """Returns another rank's copy of the error if this one is garbled, as when ranks print at the same moment."""
    if not _GARBLED.match(first.links[-1].lines[0]):
        return first
    copies = (other for other in others if other.links[-1].type and other.links[-1].type in first.links[-1].type)
    return next((other for other in copies if not _GARBLED.match(other.links[-1].lines[0])), first)


def _is_trace(error: Error) -> bool:
    return bool(error.links[-1].type or error.links[-1].frame) and any(line.text for line in error.lines[1:])


def _carries(outer: Error, inner: Error) -> bool:
    """Tells whether an exception printed the other one as part of its message."""
    return outer.role == "wrapper" and 0 <= inner.first - outer.last <= 2


def _earlier_death(lines: Lines, traces: list[Error], before: int) -> Error | None:
    """Returns the last exception that ended a process or a task, while the others worked on until they missed it."""
    earlier = [trace for trace in traces if trace.last < before][-200:]
    for outer, trace in reversed(list(zip([None, *earlier], earlier, strict=False))):
        if weigh_trace(trace, lines) and trace.role == "root" and trace.strength > Strength.HANDLED:
            if outer and outer.links:
                assign_role(outer, lines)
            if trace.strength == Strength.FATAL or (outer and outer.links and _carries(outer, trace)):
                return trace
    return None


def _quitter(errors: list[Error], peers: list[Error]) -> Error | None:
    """Returns the launcher's report of a rank that exited by itself with no error, while the others lost a peer."""
    lost = {peer.stream for peer in peers}
    reports = [error for error in errors if error.role == "wrapper" and error.blames.startswith("rank")]
    if not lost <= {report.blames for report in reports}:
        return None  # The lines do not say whose they are, or number the ranks in another way.
    if reports[0].blames in lost and reports[0].signal == SIGABRT:
        return None  # A time-out takes minutes, so the launcher would have reported an earlier exit first.
    exits = (report for report in reports if report.blames not in lost and _OWN_EXIT.search(report.links[0].text))
    return next(exits, None)


def _consequence(errors: list[Error]) -> list[Error]:
    """Returns the most telling of errors that all follow from something that the log does not show."""
    peers = [error for error in errors if error.role == "peer"]
    aborted = next((error for error in errors if error.signal == SIGABRT), None)
    # A rank that times out on a peer aborts too, so an abort counts only if that rank is known not to have.
    if aborted and all(
        peer.stream and aborted.blames.startswith("rank") and peer.stream != aborted.blames for peer in peers
    ):
        aborted.role = "root"
        return [aborted]
    if peers and (quitter := _quitter(errors, peers)):
        return [quitter]
    if peers:
        return [max(peers, key=lambda error: min(error.strength, Strength.SERIOUS))]
    return [next((error for error in errors if error.role == "wrapper" and not error.signal), errors[0])]

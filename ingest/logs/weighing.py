"""Judges one error: how surely it ended its process, and whether it only follows from another."""

from itertools import pairwise

from ingest.logs import phrases
from ingest.logs.lines import Level, Line, Lines
from ingest.logs.model import Error, Link, Strength
from ingest.logs.signals import SIGABRT, STOPS, rank_named, signal_named
from ingest.patterns import lazy

_IGNORED = lazy(r"Exception ignored |Error in (?:atexit|sys\.excepthook)|--- Logging error")
_ANNOUNCEMENT = lazy(r"(?i)(?<!cause of the )\b(?:following|original|details|below)\b.*:$")
_LOST_TASK = "future: <Task finished"


def weigh_trace(trace: Error, lines: Lines) -> bool:
    """Gives a trace its strength and role. Returns False if it says nothing."""
    if not trace.links or (strength := _strength(trace, lines)) is None:
        return False
    trace.strength = strength
    assign_role(trace, lines)
    return True


def cut_short(lines: Lines, traces: list[Error]) -> Error | None:
    """Returns the uncaught exception within whose frames the log ends, as one that was copied in part does."""
    trace = traces[-1] if traces else None
    if not trace or trace.links or trace.strength < Strength.FATAL or trace.last < len(lines) - 1:
        return None
    opening = trace.lines[0]
    if "Traceback" not in opening.text or _strength(trace, lines) != Strength.FATAL:
        return None
    link = Link("", ["The log ends within a traceback, before its error."], trace.last)
    return Error(trace.stream, Strength.FATAL, [link], trace.lines, role="wrapper")


def assign_role(error: Error, lines: Lines) -> None:
    """Sets the role, and drops the links of the chain that only follow from another."""
    links = error.links
    while len(links) > 1 and _follows(links[-1], links[-2]):
        links.pop()
    text = links[-1].text
    error.signal = error.signal or signal_named(links[-1].lines[0])
    if error.signal:
        error.blames = error.blames or rank_named(text)
        error.role = "wrapper" if error.signal in (*STOPS, SIGABRT) else "root"
    elif any(phrases.is_lost_peer(link.text) for link in links):
        error.role = "peer"
    else:
        error.role = "wrapper" if _announces_trace(error, lines) else phrases.role_of(text)


def _announces_trace(error: Error, lines: Lines) -> bool:
    """Tells whether the error ends by introducing the traceback of another."""
    own = [line for line in error.lines[-3:] if line.text][-1:]
    around = own + [line for line in lines.following(error.lines[-1], 4) if line.text]
    if around[1:] and around[1].level and around[1].body.startswith("Traceback (") and not error.links[-1].type:
        return True  # One record of a logger that repeats its header on every line.
    return any(
        after.text.startswith("Traceback (")
        and _ANNOUNCEMENT.search(line.text[-100:])
        and (line in own or not line.level)
        for line, after in pairwise(around)
    )


def _follows(outer: Link, inner: Link) -> bool:
    if signal_named(outer.lines[0]):
        return False
    role = phrases.role_of(outer.text)
    return role == "wrapper" or (role == "peer" and inner.is_context and phrases.role_of(inner.text) == "root")


def _strength(error: Error, lines: Lines) -> Strength | None:
    """Returns a trace's strength in view of the lines around it, or None if Python itself ignored the exception."""
    record = lines.at(error.first)[0]
    opening = record if record.level else _text_before(record, lines)
    after = next((line for line in lines.following(error.lines[-1], 3) if line.text), None)
    if opening and _IGNORED.match(opening.body):
        return None
    if after and _goes_on(after):
        return Strength.HANDLED
    if opening is None or phrases.is_harmless(opening.body):
        return error.strength
    if opening.body.startswith(_LOST_TASK):
        return Strength.FATAL
    is_own, is_uncaught = opening is record, error.strength == Strength.FATAL
    if opening is error.lines[0] and is_uncaught:  # A parent process logs each line of its child's output.
        return error.strength
    is_about_it = is_own or phrases.speaks_of_failure(opening.body)
    if is_about_it and opening is not error.lines[0] and _goes_on(opening):
        return Strength.HANDLED
    if is_uncaught:
        is_logged = opening.level == Level.ERROR or (opening.level == Level.WARNING and is_about_it)
        return Strength.SERIOUS if is_logged else error.strength
    if opening.level == Level.FATAL:
        return Strength.FATAL
    return Strength.HANDLED if opening.level in (Level.INFO, Level.WARNING) and is_about_it else error.strength


def _text_before(line: Line, lines: Lines) -> Line | None:
    above = lines.previous(line)
    return above if above is None or above.text else lines.previous(above)


def _goes_on(line: Line) -> bool:
    return phrases.says_it_goes_on(line.body) and not phrases.is_shutdown(line.body)

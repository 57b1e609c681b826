"""Picks what a program said last, for a run that is known to have failed though its log has no error of its own.

That may be a plain message, as `sys.exit("the dataset has 0 rows")` prints, or an error after which the program only
saved its work. Neither proves anything, so neither is ever a log's first error.
"""

from ingest.logs import frames, phrases
from ingest.logs.lines import Level, Line, Lines
from ingest.logs.messages import error_in
from ingest.logs.model import Error, Link, Strength
from ingest.logs.weighing import assign_role
from ingest.patterns import lazy

_NEAR = 8
"""How many lines may follow an error."""
_REPORT = lazy(
    r"(?i)\W*(?:\w+ing|(?!need|fail|expect|exceed)\w+ed|found|done|hello|welcome)\b|.*(?:\.\.\.|…|:)$"
    r"|[\s{(|│]|\W*\d++[^ ]"
)
"""A report of what the program does or did, or data."""


def last_words(lines: Lines, traces: list[Error], end: int) -> Error | None:
    """Returns the last message before the line `end`, if it may be why the program exited."""
    worded = (line for line in lines.before(end, 4 * _NEAR) if any(map(str.isalnum, line.text)))
    last = [line for line in worded if not phrases.is_hint(line.body)][:_NEAR]
    ending = {line.number: trace for trace in traces if trace.links for line in trace.lines}
    for line in last:
        if error := ending.get(line.number) or error_in(line, lines):
            assign_role(error, lines)
            if error.role == "root" and error.strength >= Strength.LOGGED:
                return error if not _retried(last, error) else None
        elif phrases.is_work(line.body) and not phrases.is_saving(line.body):
            break
    if not (last and _is_plain(last[0])):
        return None
    return Error(last[0].stream, Strength.MENTIONED, [Link("", [last[0].body], last[0].number)], last[:1])


def _retried(last: list[Line], error: Error) -> bool:
    return any(phrases.says_it_goes_on(line.body) for line in last if line.number >= error.first - 1)


def _is_plain(line: Line) -> bool:
    text = phrases.shortened(line.body)
    tests = (phrases.is_work, phrases.is_harmless, phrases.is_shutdown, phrases.says_it_goes_on, frames.trailing_frame)
    return line.level == Level.NONE and " " in text and not (_REPORT.match(text) or any(test(text) for test in tests))

"""Recognises the errors that have no stack: logged and fatal lines, tools' and shells' errors, launchers' reports."""

from itertools import takewhile

from ingest.logs import frames, phrases
from ingest.logs.lines import Level, Line, Lines
from ingest.logs.model import Error, Link, Strength
from ingest.logs.signals import rank_named, signal_named
from ingest.patterns import lazy

_MESSAGE_LINES = 10
_FATAL = lazy(
    r"(?:FATAL|Fatal)(?: error| ERROR)?[:!] "
    r"|\S{1,100}(?: \w{1,30})?: error: (?:argument|the following|unrecognized)"
    r"|.{0,300}(?:Assertion [`'].* failed|Check failed: |error while loading shared libraries|symbol lookup error)"
    r"|(?:free|malloc|realloc|munmap_chunk)\(\): |double free or corruption|corrupted (?:size|double-linked)"
    r"|\*\*\* (?:FATAL|stack smashing|buffer overflow)|==\d+==ERROR: "
    r"|exec \S+: |LLVM ERROR: |memory allocation of \d+ bytes"
    r"|# There is insufficient memory|Error occurred during initialization of"
)
_TOOL = lazy(
    r"(?:[\w./-]{1,100}(?::\d+){0,2}: )?(?:fatal )?(?:[Ee]rror|E)(?:\[\w+\])?(?::| in | from )|fatal: |curl: \(\d+\) "
    r"|\S{1,200}: (?:line )?\d+: \S|An error occurred \(|.{1,400} at \S+ line \d+\.$|\S+:\d+:in .*\(\w[\w:]+\)$"
)
"""How compilers, shells, command-line parsers and interpreters begin their last word."""
_PROGRAM = lazy(r"[a-z/.][\w./+-]{0,100}(?: \(\w+\))?: \S")
_COULD_NOT = lazy(r"Error \w+ing |Failed to |Could(?: not|n't) |Unable to |Can(?:not|'t) ")
_GOES_ON = lazy(r"[a-z]+\b(?![:=_])")
NOTICE_RULE = "-" * 74
"""Open MPI prints this above and below each notice."""
_GIVEN = lazy(r"\s|[\w ]{1,30}: ")
_NOTICE_LINES = 60
_BOX = lazy(r" *╭─+ Error ")
_SUMMARY_EXIT = lazy(r"\s*exitcode\s*: ")
_DATA = lazy(r"\s*(?:[{\[(]?[\"'][\w.-]+[\"']: |[\w.]+=\S|Namespace\(|[\w.-]+ \.{4}|#|(?:\S++ {2,}+){4})")
"""A setting, a comment or a table's row."""
_REPEATED = lazy(r" \[repeated \d+x across cluster\].*")


def error_in(line: Line, lines: Lines) -> Error | None:
    """Returns the error that begins with this line, with the lines that continue it."""
    text = _REPEATED.sub("", line.body.strip()) if "[repeated " in line.body else line.body.strip()
    if not text:
        return None
    if _SUMMARY_EXIT.match(line.text):
        return _summarised(line, lines)
    if _BOX.match(line.text):
        return _boxed(line, lines)
    own = _sentence(line, lines)
    text = " ".join([text, *(later.text for later in own[1:])])
    if signal := signal_named(text):
        # A supervisor that will replace the process only warns.
        sure = Strength.LOGGED if line.level in (Level.INFO, Level.WARNING) else Strength.FATAL
        return Error(line.stream, sure, [Link("", [text], line.number)], own, signal, rank_named(text))
    if (strength := _strength(line, phrases.shortened(text))) is None:
        return None
    error = Error(line.stream, strength, [Link("", [text], line.number)], own, blames=rank_named(text))
    if len(text) > 20 and (rest := _rest_of_notice(error, lines)):
        error.strength = max(strength, Strength.LOGGED)
        error.lines += rest
        if text.endswith(":"):
            given = takewhile(_GIVEN.match, filter(None, (later.text for later in rest[:_MESSAGE_LINES])))
            error.links[0].lines += given
    elif strength > Strength.MENTIONED or text.endswith(":"):
        _add_following(error, lines)
    return error


def is_wrapped(line: Line, after: Line) -> bool:
    """Tells whether a sentence that was wrapped for a terminal goes on in the next line."""
    return _fills_a_row(line) and not after.level and _GOES_ON.match(after.text) is not None


def _fills_a_row(line: Line) -> bool:
    text = line.text.removesuffix(",")
    return not line.level and 55 <= len(text) <= 80 and text[-1].isalpha() and text.count(" ") >= 8


def _sentence(line: Line, lines: Lines) -> list[Line]:
    own = [line]
    for later in lines.following(line, 3) if _fills_a_row(line) else ():
        if not is_wrapped(own[-1], later):
            break
        own.append(later)
    return own


def _rest_of_notice(error: Error, lines: Lines) -> list[Line]:
    """Returns the explanation that follows the error, if it opens one of Open MPI's notices."""
    if not ((above := lines.previous(error.lines[0])) and above.text == NOTICE_RULE):
        return []
    rest = list(lines.following(error.lines[-1], _NOTICE_LINES))
    return next((rest[:index] for index, line in enumerate(rest) if line.text == NOTICE_RULE), [])


def _strength(line: Line, text: str) -> Strength | None:
    if line.level in (Level.INFO, Level.WARNING):
        return Strength.MENTIONED if phrases.says_it_gives_up(text) and phrases.speaks_of_failure(text) else None
    if phrases.is_harmless(text):
        return None
    if line.level == Level.FATAL or _FATAL.match(text):
        return Strength.FATAL
    if line.level == Level.ERROR:
        strength = Strength.LOGGED
    elif _TOOL.match(text) or phrases.is_wrapper(text):
        strength = Strength.SERIOUS
    elif _is_detail(line, text) or not phrases.speaks_of_failure(text):
        return None
    else:
        strength = Strength.LOGGED if _PROGRAM.match(text) or _COULD_NOT.match(text) else Strength.MENTIONED
    if strength < Strength.SERIOUS and phrases.says_it_does_without(text):
        return None
    return Strength.HANDLED if phrases.says_it_retries(text) else strength


def _is_detail(line: Line, text: str) -> bool:
    """Tells whether the line is data, part of something above it, or a frame of a stack whose error was cut off."""
    return bool(_DATA.match(text) or line.text[0] in " \t│|" or frames.trailing_frame(text))


def _add_following(error: Error, lines: Lines) -> None:
    """Adds the lines that belong to a message: those that it announces with a colon, and indented ones."""
    first, message = error.lines[0], error.links[0].lines
    is_announced = message[0].endswith((":", "***")) or message[0].startswith("Error occurred")
    for line in (*lines.at(first.number)[1:], *lines.following(error.lines[-1], 2 * _MESSAGE_LINES)):
        if not line.text:
            continue
        if line.level or len(message) == _MESSAGE_LINES or "Traceback" in line.text or _stands_alone(line.text):
            break
        if not (is_announced or line.text[0] in " \t" or line.number == first.number):
            break
        error.lines.append(line)
        message.append(line.text)


def _stands_alone(text: str) -> bool:
    return phrases.is_work(text) or phrases.is_wrapper(text)


def _summarised(line: Line, lines: Lines) -> Error | None:
    """Reads one rank's entry in torchrun's summary."""
    above = lines.previous(line)
    rank = rank_named(above.text) if above else ""
    if not rank:
        return None
    text = f"{rank} failed ({' '.join(line.text.split()).replace(' : ', ': ')})"
    return Error(line.stream, Strength.FATAL, [Link("", [text], line.number)], [line], signal_named(text), rank)


def _boxed(line: Line, lines: Lines) -> Error | None:
    """Reads the box in which typer and rich-click print a usage error."""
    inside = []
    for later in lines.following(line, _MESSAGE_LINES):
        if not later.text.lstrip().startswith("│"):
            break
        inside.append(later)
    text = " ".join(later.text.strip(" │") for later in inside)
    return Error(line.stream, Strength.FATAL, [Link("", [text], line.number)], [line, *inside]) if text else None

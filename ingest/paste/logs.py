"""Reads the output of `kubectl logs`."""

import re
from textwrap import dedent

from ingest.kinds import POD
from ingest.paste.commands import Section
from ingest.paste.model import PastedLog, Target
from ingest.paste.names import NAME, Names
from ingest.paste.normalize import CLOSE, OPEN

PREFIXED = re.compile(rf" *+\[pod/({NAME})/({NAME})\](?: (.*))?")

_DEFAULTED = re.compile(
    rf"Default(?:ed|ing) container (?:name to )?\"?([a-z0-9-]{{1,63}})|Found \d+ pods, using pod/({NAME})"
)
_REFUSED = re.compile(
    r"Error from server|error: (?:a container name|container \S+ is not valid|You must|the server|expected )"
    r"|unable to retrieve container logs|Unable to connect to the server|failed to try resolving symlinks"
)


def extent(section: Section, limit: int) -> tuple[int, int]:
    """Returns the start and end of the log among the lines before `limit`. Text outside fences is prose."""
    lines = section.lines[:limit]
    marks = [index for index, line in enumerate(lines) if line in (OPEN, CLOSE)]
    if not marks:
        return 0, limit
    if lines[marks[0]] == CLOSE:
        if any(lines[: marks[0]]) or len(marks) == 1:
            return 0, marks[0]
        marks = marks[1:]
    elif sum(map(bool, lines[: marks[0]])) > 1:
        return 0, marks[0]
    return marks[0] + 1, marks[1] if len(marks) > 1 else limit


def log_of(section: Section, lines: list[str], names: Names) -> PastedLog | None:
    """Returns the log, if kubectl gave one. Its target is a workload for `logs job/NAME`, and nameless for `-l`."""
    command = section.command
    target = Target(names.find(command.resource) or POD, command.name, command.namespace)
    container = command.flags.get("-c", "")
    kept = []
    for line in lines:
        if note := _DEFAULTED.match(line.strip()):
            container = note[1] or container
            target = Target(POD, note[2], command.namespace) if note[2] else target
        elif line.strip() != "^C":
            kept.append(line)
    text = dedent("\n".join(kept)).strip("\n")
    if _REFUSED.match(text.lstrip()):
        return None
    # Only the next prompt shows that a log was empty, and not left out of the paste.
    if not text and (command.filtered or not section.ended_by_prompt or any(section.lines)):
        return None
    return PastedLog(target, container if re.fullmatch(NAME, container) else "", text, is_previous(section))


def is_previous(section: Section) -> bool:
    return section.command.flags.get("-p", "false") != "false"

"""What an alert says to someone who sees nothing else, as plain text of bounded size, and what in it is news."""

from collections.abc import Callable
from hashlib import sha256

from correlate.incident import Command, Incident
from correlate.text import count
from notify import wording
from notify.views import Alert, IncidentView
from notify.wording import clipped, one_line

_MOST_LINE = 2_000
_MOST_BLOCK = 8_000
_MOST_COMMANDS = 30_000
_MOST_AFFECTED = 50


def summary(incident: Incident) -> str:
    """At most 1,024 characters, of which a long name cannot take the cause's or the cluster's share."""
    subject, title = clipped(one_line(str(incident.subject)), 500), clipped(one_line(incident.title), 250)
    cause, cluster = clipped(one_line(incident.cause), 100), clipped(one_line(incident.cluster), 150)
    return f"{subject} {title} ({cause}) on {cluster}"


def onset(alert: Alert) -> float:
    """An onset is the cluster's word, and can be any number."""
    incident = alert.view.incident
    return min(incident.onset if incident.onset > 0 else incident.opened_at, alert.at)


def details(view: IncidentView, *, can_show: Callable[[Command], bool] = wording.can_show) -> dict[str, str]:
    """Under 75,000 characters in all. What is empty is left out."""
    incident = view.incident
    lines = {
        "description": incident.summary,
        "explanation": incident.explanation,
        "cause": incident.cause,
        "pattern": incident.pattern,
        "status": wording.status(incident, view.zone),
        "recurrence": wording.recurrence(view.recurrence),
        "notice": view.notice,
        "part_of": f"{wording.headline(view.parent)} ({view.parent.id})" if view.parent else "",
        "more": f"firstfault show {incident.id}",
    }
    blocks = {
        "evidence": "\n".join(f"- {clipped(one_line(line), _MOST_LINE)}" for line in incident.evidence),
        "affected": wording.affected(incident, most=_MOST_AFFECTED),
    }
    found = {name: clipped(one_line(text), _MOST_LINE) for name, text in lines.items()}
    found |= {name: clipped(text, _MOST_BLOCK) for name, text in blocks.items()}
    found |= {"log": _log(incident), "commands": _commands(incident, can_show)}
    return {name: text for name, text in found.items() if text}


def _log(incident: Incident) -> str:
    """The bar keeps a line of the log from passing for one of our commands."""
    text = "\n".join(f"| {line}" for line in wording.printable(incident.log).strip("\n").splitlines())
    return text if len(text) <= _MOST_BLOCK else "| …" + text[3 - _MOST_BLOCK :]


def _commands(incident: Incident, can_show: Callable[[Command], bool]) -> str:
    """A command is whole or absent, because part of one may do something else."""
    entries, room = [], _MOST_COMMANDS
    for command in incident.commands:
        mark = "[changes the cluster] " if command.mutates else ""
        entry = f"# {mark}{clipped(wording.purpose(command), _MOST_LINE)}\n{command.command}"
        if can_show(command) and len(entry) < room:
            entries.append(entry)
            room -= len(entry) + 1
    if missing := len(incident.commands) - len(entries):
        entries.append(f"# {count(missing, 'command')} left out; see firstfault show {incident.id}")
    return "\n".join(entries)


def diagnosis(alert: Alert) -> tuple[object, ...]:
    """Leaves out the words and figures, which are freshened every minute."""
    one = alert.view.incident
    return one.severity, one.pattern, one.cause, one.fixer, one.final, one.reopenings, alert.view.notice


def news(alert: Alert) -> tuple[object, ...]:
    """The diagnosis, what it reaches, and what has been done about it."""
    one = alert.view.incident
    return alert.state, *diagnosis(alert), one.affected, one.parent, one.resolution, alert.view.handling


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]

"""Writes an alert as self-contained plain text of bounded size, and picks the fields whose change is news."""

from collections.abc import Callable
from hashlib import sha256

from correlate.incident import Command, Incident
from correlate.text import count
from notify import wording
from notify.views import Alert, IncidentView
from notify.wording import clipped, one_line

_MAX_LINE = 2_000
_MAX_BLOCK = 8_000
_MAX_COMMANDS = 30_000
_MAX_AFFECTED = 50


def summary(incident: Incident) -> str:
    """Returns one line of at most 1,024 characters. A long name cannot push out the cause or the cluster."""
    subject, title = clipped(one_line(str(incident.subject)), 500), clipped(one_line(incident.title), 250)
    cause, cluster = clipped(one_line(incident.cause), 100), clipped(one_line(incident.cluster), 150)
    return f"{subject} {title} ({cause}) on {cluster}"


def onset(alert: Alert) -> float:
    """Returns the incident's onset, limited to a plausible time, because the cluster can report any number."""
    incident = alert.view.incident
    return min(incident.onset if incident.onset > 0 else incident.opened_at, alert.at)


def details(view: IncidentView, *, can_show: Callable[[Command], bool] = wording.can_show) -> dict[str, str]:
    """Returns the alert's fields that are not empty, in under 75,000 characters in all."""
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
        "evidence": "\n".join(f"- {clipped(one_line(line), _MAX_LINE)}" for line in incident.evidence),
        "affected": wording.affected(incident, most=_MAX_AFFECTED),
    }
    found = {name: clipped(one_line(text), _MAX_LINE) for name, text in lines.items()}
    found |= {name: clipped(text, _MAX_BLOCK) for name, text in blocks.items()}
    found |= {"log": _log(incident), "commands": _commands(incident, can_show)}
    return {name: text for name, text in found.items() if text}


def _log(incident: Incident) -> str:
    """Quotes the log. A bar before each line keeps it from passing for one of our commands."""
    text = "\n".join(f"| {line}" for line in wording.printable(incident.log).strip("\n").splitlines())
    return text if len(text) <= _MAX_BLOCK else "| …" + text[3 - _MAX_BLOCK :]


def _commands(incident: Incident, can_show: Callable[[Command], bool]) -> str:
    """Lists the commands that fit whole, because part of a command may do something else."""
    entries, remaining = [], _MAX_COMMANDS
    for command in incident.commands:
        mark = "[changes the cluster] " if command.mutates else ""
        entry = f"# {mark}{clipped(wording.purpose(command), _MAX_LINE)}\n{command.command}"
        if can_show(command) and len(entry) < remaining:
            entries.append(entry)
            remaining -= len(entry) + 1
    if missing := len(incident.commands) - len(entries):
        entries.append(f"# {count(missing, 'command')} left out; see firstfault show {incident.id}")
    return "\n".join(entries)


def diagnosis(alert: Alert) -> tuple[object, ...]:
    """Returns the fields of the diagnosis, without the words and figures that change every minute."""
    incident = alert.view.incident
    fields = incident.severity, incident.pattern, incident.cause, incident.fixer, incident.final, incident.reopenings
    return *fields, alert.view.notice


def news(alert: Alert) -> tuple[object, ...]:
    """Returns the diagnosis, what the incident affects, and what people have done about it."""
    incident = alert.view.incident
    return alert.state, *diagnosis(alert), incident.affected, incident.parent, incident.resolution, alert.view.handling


def pages_again(alert: Alert) -> bool:
    """Returns whether an alert that is already open must wake someone: it is now critical, or no longer snoozed."""
    previous = alert.previous
    if alert.state != "firing" or previous is None or previous.state == "resolved":
        return False
    return previous.state == "acknowledged" or previous.severity != "critical" == alert.view.incident.severity


def digest(*parts: object) -> str:
    return sha256(ascii(parts).encode()).hexdigest()[:32]

"""Writes the phrases that every sink shares, and cleans cluster text for display."""

import re
from collections.abc import Iterable, Sequence
from datetime import UTC, datetime, tzinfo

from correlate.incident import SEVERITIES, Command, Incident, Resolution
from correlate.text import count
from storage.incidents.actions import Action, ActiveActions, Silence
from storage.incidents.phrases import Phrase

_ESCAPE_SEQUENCE = re.compile(r"\x1b\[[0-?]*[ -/]*[@-~]|\x1b\][^\x07\x1b\n]*(?:\x07|\x1b\\)")
# Control characters, surrogates, and the invisible marks that reorder or hide text.
_UNPRINTABLE = re.compile(
    "[\x00-\x09\x0b-\x1f\x7f-\x9f\u061c\u200b\u200e\u200f\u2028-\u202e\u2066-\u2069\ud800-\udfff\ufeff]"
)

_ENDINGS: dict[Resolution | None, str] = {
    "recovered": "recovered",
    "succeeded": "succeeded",
    "stopped": "was stopped",
    "deleted": "was deleted",
    "superseded": "was superseded",
    "expired": "was closed, still failed,",
    "unwatched": "was closed, no longer watched,",
    "manual": "was resolved by hand",
}
_AFTER_FAILURE: dict[Resolution | None, str] = {
    "deleted": "has been deleted",
    "stopped": "has been stopped",
    "superseded": "a newer run has taken its place",
    "expired": "closed because of its age",
    "unwatched": "no longer watched",
    "manual": "closed by hand",
}


def printable(text: str) -> str:
    """Removes escape sequences, control characters and invisible marks. Keeps line breaks."""
    if text.isascii() and text.isprintable():
        return text
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\t", "    ")
    return _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def can_show(command: Command) -> bool:
    """Returns whether the command can be shown unchanged on one line. Any other command is left out."""
    return bool(command.command.strip()) and "\n" not in command.command and not _UNPRINTABLE.search(command.command)


def purpose(command: Command) -> str:
    return one_line(command.why).rstrip(".:")


def headline(incident: Incident) -> str:
    return one_line(f"{incident.subject} {incident.title}")


def facts(incident: Incident) -> str:
    return one_line(f"{incident.severity} · {incident.fixer} · {incident.cluster}")


def status(incident: Incident, zone: tzinfo = UTC) -> str:
    return spelled(status_phrase(incident), zone)


def status_phrase(incident: Incident) -> Phrase:
    """Says since when the subject has been broken, or how the incident ended."""
    if incident.outcome == "failed":
        return joined([cost(incident) or "failed for good", _AFTER_FAILURE.get(incident.resolution, "")])
    if incident.resolved_at is not None:
        return (f"{_ENDINGS.get(incident.resolution, 'ended')} after {lasted(incident, incident.resolved_at)}",)
    parts: list[Phrase | str] = [("since ", incident.onset), cost(incident)]
    if incident.reopenings:
        parts.append(f"came back {'once' if incident.reopenings == 1 else f'{incident.reopenings} times'}")
    if incident.gpus:
        parts.append(f"holds {count(incident.gpus, 'GPU')}")
    return joined(parts)


def lasted(incident: Incident, end: float) -> str:
    """Says how long the fault has lasted by then, from its first sign."""
    return duration(end - incident.onset)


def cost(incident: Incident) -> str:
    """Says how long a failed job had run and what it had used, or returns an empty string."""
    if (spent := incident.spent) is None:
        return ""
    hours = round(spent.gpu_hours) if spent.gpu_hours >= 10 else spent.gpu_hours
    used = f" and {count(hours, 'GPU-hour')}" if hours else ""
    return f"failed after {duration(spent.end - spent.start)}{used}"


def ending(incident: Incident) -> str:
    """Returns the word that leads the headline of an incident that is over."""
    return "Failed" if incident.outcome == "failed" else "Resolved"


def affected(incident: Incident, *, most: int) -> str:
    names = ", ".join(one_line(str(ref)) for ref in incident.affected[:most])
    more = len(incident.affected) - most
    return f"{names} and {more:,} more" if more > 0 else names


def digest_headline(kind: str, incidents: Sequence[Incident]) -> str:
    number = len(incidents)
    if not number:
        return "The faults that were listed here are now part of larger ones, or listed elsewhere"
    if kind == "inventory":
        verb = "was" if number == 1 else "were"
        return f"{count(number, 'fault')} {verb} already there when firstfault began to watch"
    if kind == "storm":
        return f"{count(number, 'more fault')}, listed here to keep the channel readable"
    return f"The day's digest: {count(number, 'fault')} that can wait"


def by_urgency(incidents: Iterable[Incident]) -> list[Incident]:
    return sorted(incidents, key=lambda incident: (*urgency(incident), incident.subject))


def urgency(incident: Incident) -> tuple[bool, int]:
    return incident.state != "open", -SEVERITIES.index(incident.severity)


def recurrence(times: int) -> str:
    """Returns such as "third time this week", or an empty string for the first time."""
    if times == 1:
        return ""
    from humanize import ordinal

    words = {2: "second", 3: "third", 4: "fourth", 5: "fifth", 6: "sixth", 7: "seventh", 8: "eighth", 9: "ninth"}
    return f"{words.get(times) or ordinal(times)} time this week"


def handled(actions: ActiveActions, incident: Incident, zone: tzinfo = UTC) -> list[str]:
    return [one_line(spelled(phrase, zone)) for phrase in handled_phrases(actions, incident)]


def handled_phrases(actions: ActiveActions, incident: Incident) -> list[Phrase]:
    """Says who acknowledged, snoozed, resolved or disputed the incident, as far as that still matters."""
    phrases: list[Phrase] = []
    if actions.resolved:
        phrases.append((f"Resolved by {actions.resolved.by}",))
    elif actions.acknowledged:
        phrases.append((f"Acknowledged by {actions.acknowledged.by} at ", actions.acknowledged.at))
    if actions.snoozed and not actions.resolved and incident.state == "open":
        phrases.append(snooze_phrase(actions.snoozed))
    if actions.wrong and actions.wrong.about == incident.cause:
        phrases.append((f"Diagnosis marked wrong by {actions.wrong.by}",))
    return phrases


def snooze_phrase(snooze: Action) -> Phrase:
    return f"Snoozed by {snooze.by} until ", snooze.until or 0


def silence(silence: Silence, zone: tzinfo = UTC) -> str:
    return spelled(silence_phrase(silence), zone)


def silence_phrase(silence: Silence) -> Phrase:
    lead = one_line(f"Silence {silence.id} on {' '.join(silence.matchers)}, by {silence.by}")
    return f"{lead} until ", silence.until, one_line(f": {silence.reason}" if silence.reason else ".")


def silence_ended(silence: Silence) -> str:
    how = f"was ended by {silence.ended_by}" if silence.ended_by else "had run out"
    return f"The silence {silence.id} on {' '.join(silence.matchers)} {how}."


def part_of(incident: Incident) -> str:
    return f"It is part of incident {incident.parent}, whose message speaks for it."


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def joined(phrases: Iterable[Phrase | str]) -> Phrase:
    """Joins the phrases that are not empty with a middle dot."""
    whole = ((phrase,) if isinstance(phrase, str) else phrase for phrase in phrases if phrase)
    return tuple(part for phrase in whole for part in (" · ", *phrase))[1:]


def spelled(phrase: Phrase, zone: tzinfo) -> str:
    """Writes a phrase out, with its times in the zone."""
    return "".join(part if isinstance(part, str) else moment(part, zone) for part in phrase)


def moment(at: float, zone: tzinfo = UTC, *, seconds: bool = False) -> str:
    """Formats a time in the zone, with the zone's name."""
    try:
        return datetime.fromtimestamp(at, zone).strftime("%Y-%m-%d %H:%M:%S %Z" if seconds else "%Y-%m-%d %H:%M %Z")
    except (OverflowError, OSError, ValueError):
        # An onset comes from the cluster, and can be any number.
        return "an unknown time"


def duration(seconds: float) -> str:
    """Formats seconds in at most two units, such as "2 h 5 min"."""
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h" if hours else f"{days} d"
    if hours:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{minutes} min" if minutes else f"{seconds} s"

"""The phrases that every sink shares, and the cleaning of cluster text for display."""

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
    "manual": "was resolved by hand",
}


def printable(text: str) -> str:
    """Keeps lines, and drops whatever could steer a terminal or mislead the eye."""
    text = _ESCAPE_SEQUENCE.sub("", text).replace("\r\n", "\n").replace("\r", "\n").replace("\t", "    ")
    return _UNPRINTABLE.sub("", text)


def one_line(text: str) -> str:
    return " ".join(printable(text).split())


def can_show(command: Command) -> bool:
    """A command is shown exactly as it is, on one line, or not at all."""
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
    """Says since when it has been broken, or how it ended."""
    if incident.resolved_at is not None:
        lasted = duration(incident.resolved_at - incident.onset)
        return (f"{_ENDINGS.get(incident.resolution, 'ended')} after {lasted}",)
    parts: list[Phrase | str] = [("since ", incident.onset)]
    if incident.reopenings:
        parts.append(f"came back {'once' if incident.reopenings == 1 else f'{incident.reopenings} times'}")
    if incident.gpus:
        parts.append(f"holds {count(incident.gpus, 'GPU')}")
    return joined(parts)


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
    return sorted(incidents, key=lambda one: (*urgency(one), one.subject))


def urgency(incident: Incident) -> tuple[bool, int]:
    return incident.state != "open", -SEVERITIES.index(incident.severity)


def recurrence(times: int) -> str:
    """Empty for the first time."""
    if times == 1:
        return ""
    from humanize import ordinal

    words = {2: "second", 3: "third", 4: "fourth", 5: "fifth", 6: "sixth", 7: "seventh", 8: "eighth", 9: "ninth"}
    return f"{words.get(times) or ordinal(times)} time this week"


def handled(acts: ActiveActions, incident: Incident, zone: tzinfo = UTC) -> list[str]:
    return [one_line(spelled(phrase, zone)) for phrase in handled_phrases(acts, incident)]


def handled_phrases(acts: ActiveActions, incident: Incident) -> list[Phrase]:
    """Says who has done what, as far as it still matters."""
    phrases: list[Phrase] = []
    if acts.resolved:
        phrases.append((f"Resolved by {acts.resolved.by}",))
    elif acts.acknowledged:
        phrases.append((f"Acknowledged by {acts.acknowledged.by} at ", acts.acknowledged.at))
    if acts.snoozed and not acts.resolved and incident.state == "open":
        phrases.append(snooze_phrase(acts.snoozed))
    if acts.wrong and acts.wrong.about == incident.cause:
        phrases.append((f"Diagnosis marked wrong by {acts.wrong.by}",))
    return phrases


def snooze_phrase(snooze: Action) -> Phrase:
    return f"Snoozed by {snooze.by} until ", snooze.until or 0


def silence(one: Silence, zone: tzinfo = UTC) -> str:
    return spelled(silence_phrase(one), zone)


def silence_phrase(one: Silence) -> Phrase:
    lead = one_line(f"Silence {one.id} on {' '.join(one.matchers)}, by {one.by}")
    return f"{lead} until ", one.until, one_line(f": {one.reason}" if one.reason else ".")


def part_of(incident: Incident) -> str:
    return f"It is part of incident {incident.parent}, whose message speaks for it."


def clipped(text: str, most: int) -> str:
    return text if len(text) <= most else text[: most - 1] + "…"


def joined(phrases: Iterable[Phrase | str]) -> Phrase:
    """Puts a dot between those that are not empty."""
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
        # An onset is the cluster's word, and can be any number.
        return "an unknown time"


def duration(seconds: float) -> str:
    minutes, seconds = divmod(max(0, round(seconds)), 60)
    hours, minutes = divmod(minutes, 60)
    days, hours = divmod(hours, 24)
    if days:
        return f"{days} d {hours} h" if hours else f"{days} d"
    if hours:
        return f"{hours} h {minutes} min" if minutes else f"{hours} h"
    return f"{minutes} min" if minutes else f"{seconds} s"

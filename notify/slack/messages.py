"""What Slack messages say. Nothing here depends on the present time, so the same state always renders the same.

Every part has a size of its own, and together they stay under the 13,000 characters or so that Slack accepts.
"""

from dataclasses import dataclass
from typing import Any

from correlate.incident import Command, Incident
from notify import wording
from notify.sink import IncidentView, InventoryView, News, View
from notify.slack.blocks import Element, bullets, clip, code, escape, inert, line, link, quote, rich, small_print, text

_MARKS = {"critical": "🔴", "warning": "🟠", "info": "🔵"}
_RESOLVED = "✅"
_MUTATES = "⚠️ Changes the cluster. "

_SUBJECT = 350
_TITLE = 150
_PARAGRAPH = 700
_LINE = 300
_EVIDENCE_LINES = 3
_LOG_LINES = 3
_LOG_LINE = 160
_AFFECTED = 8
_READING_COMMANDS = 3
_MUTATING_COMMANDS = 2
_COMMAND = 2_500
_ALL_COMMANDS = 4_000
_INVENTORY_LINES = 30


@dataclass(frozen=True)
class Payload:
    text: str
    """What a notification shows."""
    blocks: list[Element]
    fallback: str
    """The whole message, for when Slack refuses the blocks."""

    def fields(self, *, plain: bool) -> dict[str, Any]:
        return {"text": self.fallback, "blocks": []} if plain else {"text": self.text, "blocks": self.blocks}


def render(view: View, *, parent_link: str | None = None) -> Payload:
    if isinstance(view, InventoryView):
        return _inventory(view)
    if view.incident.state == "resolved":
        return _resolved(view.incident)
    if view.incident.parent is not None:
        return _absorbed(view, parent_link)
    return _open(view.incident)


def render_reply(news: News) -> Payload:
    """For the incident's thread, where the message above says what it is about."""
    notice = _news_text(news)
    return Payload(notice, rich(line(text(f"{_news_mark(news)} {clip(_note(news), _PARAGRAPH)}"))), notice)


def render_follow_up(news: News) -> Payload:
    """Stands alone in a channel. The first message cannot be edited, so a new diagnosis brings its own command."""
    incident = news.incident
    label = {"resolved": "Resolved: ", "reopened": "Back again: "}.get(news.kind, "Update: ")
    blocks = rich(_headline(incident, f"{_news_mark(news)} {label}"), line(text(clip(_note(news), _PARAGRAPH))))
    if news.kind != "resolved" and incident.state == "open":
        for command in _chosen(incident.commands)[:1]:
            blocks += _command(command)
    blocks += small_print(f"{wording.facts(incident)} · {wording.status(incident)} · {_show(incident)}")
    notice = _news_text(news)
    return Payload(notice, blocks, notice)


def _open(incident: Incident) -> Payload:
    mark = _MARKS[incident.severity]
    evidence = incident.evidence[:_EVIDENCE_LINES]
    commands = _chosen(incident.commands)
    log = [each for each in wording.printable(incident.log).split("\n") if each.strip()]
    affected = clip(wording.affected(incident, most=_AFFECTED), _PARAGRAPH)
    blocks = [
        *rich(_headline(incident, f"{mark} ")),
        *small_print(f"{wording.facts(incident)} · {wording.status(incident)}"),
        *rich(
            line(text(clip(incident.summary, _PARAGRAPH))),
            bullets([line(text(clip(item, _LINE))) for item in evidence]),
            quote("\n".join(clip(each, _LOG_LINE) for each in log[-_LOG_LINES:])),
        ),
        *rich(line(text(affected and f"Affected ({len(incident.affected):,}): ", "bold"), text(affected))),
        *rich(line(text(clip(incident.explanation, _PARAGRAPH)))),
        *(block for command in commands for block in _command(command)),
    ]
    left_out = {
        "more command": len(incident.commands) - len(commands),
        "more fact": len(incident.evidence) - len(evidence),
        "more log line": len(log[:-_LOG_LINES]),
    }
    rest = [wording.counted(number, noun) for noun, number in left_out.items() if number]
    pointer = f"Not shown: {', '.join(rest)}. See {_show(incident)}" if rest else f"In full: {_show(incident)}"

    notice = f"{mark} {_notice(incident)} ({inert(f'{incident.severity}, {incident.cluster}', 100)})."
    notice = f"{notice} {inert(incident.summary, _LINE)}".rstrip()
    fallback = [notice, *(f"• {inert(item, _LINE)}" for item in evidence)]
    for command in commands[:1]:
        # Markup cannot hold every command unchanged.
        if inert(command.command, 1_500) == escape(command.command):
            fallback.append(f"{_MUTATES if command.mutates else ''}{inert(wording.purpose(command), _LINE)}:")
            fallback.append(f"```{escape(command.command)}```")
    fallback.append(f"Shortened. In full: {_show(incident)}")
    return Payload(notice, blocks + small_print(pointer), "\n".join(fallback))


def _resolved(incident: Incident) -> Payload:
    ending = f"{wording.status(incident)} · {incident.cluster} · {_show(incident)}"
    subject, title = clip(str(incident.subject), _SUBJECT), clip(incident.title, _TITLE)
    blocks = rich(line(text(f"{_RESOLVED} Resolved: {subject} {title}"))) + small_print(ending)
    notice = f"{_RESOLVED} Resolved: {_notice(incident)} ({inert(wording.status(incident), 100)})."
    return Payload(notice, blocks, f"{notice} {_show(incident)}")


def _absorbed(view: IncidentView, parent_link: str | None) -> Payload:
    incident = view.incident
    cause = clip(wording.headline(view.parent) if view.parent else f"incident {incident.parent}", _SUBJECT + _TITLE)
    blocks = rich(
        line(
            text(f"↪️ {clip(str(incident.subject), _SUBJECT)} is part of a larger fault: "),
            link(parent_link, cause) if parent_link else text(cause, "bold"),
        )
    )
    pointer = f"firstfault show {incident.parent}"
    notice = f"↪️ {inert(str(incident.subject), _SUBJECT)} is part of a larger fault: {inert(cause, _SUBJECT)}."
    return Payload(notice, blocks + small_print(pointer), f"{notice} {pointer}")


def _inventory(view: InventoryView) -> Payload:
    still = [incident for incident in view.incidents if incident.state == "open"]
    heading = wording.inventory_headline(view.incidents)
    if not view.incidents:
        heading = "The faults that were there when firstfault began to watch are now part of larger ones"
    tally = f"{len(still):,} still open" if still else "none is still open"
    mark = _MARKS[still[0].severity] if still else _RESOLVED
    listed = view.incidents[:_INVENTORY_LINES] if still else []
    more = len(view.incidents) - len(listed)
    pointer = "Cause and commands: firstfault show ID" if still else "History: firstfault incidents"
    if still and more:
        pointer = f"Not shown: {more:,} more. See firstfault incidents. {pointer}"
    blocks = [
        *rich(line(text(f"{mark} {heading}", *(["bold"] if still else [])))),
        *small_print(f"{view.cluster} · {tally}"),
        *rich(bullets([_inventory_line(incident) for incident in listed])),
        *small_print(pointer),
    ]
    notice = f"{mark} {heading} ({inert(view.cluster, 100)}); {tally}."
    lines = [f"• {inert(wording.headline(incident), _LINE)} ({incident.id})" for incident in still[:10]]
    return Payload(notice, blocks, "\n".join([notice, *lines, "Shortened. In full: firstfault incidents"]))


def _inventory_line(incident: Incident) -> Element:
    about = f"{clip(str(incident.subject), 140)} {clip(incident.title, 80)}"
    if incident.state == "resolved":
        return line(text(f"{_RESOLVED} "), text(about, "strike"), text(f" {wording.status(incident)}"))
    since = f", since {wording.moment(incident.onset)} "
    return line(text(f"{_MARKS[incident.severity]} {about}{since}"), text(incident.id, "code"))


def _chosen(commands: tuple[Command, ...]) -> list[Command]:
    """Those that fit whole. A long list of things to look at must not crowd out the remedy."""
    places = {False: _READING_COMMANDS, True: _MUTATING_COMMANDS}
    room = _ALL_COMMANDS
    chosen = []
    for command in commands:
        if places[command.mutates] and len(command.command) <= min(room, _COMMAND) and wording.can_show(command):
            places[command.mutates] -= 1
            room -= len(command.command)
            chosen.append(command)
    return chosen


def _command(command: Command) -> list[Element]:
    why = line(text(_MUTATES if command.mutates else "", "bold"), text(f"{clip(wording.purpose(command), _LINE)}:"))
    return rich(why, code(command.command))


def _headline(incident: Incident, lead: str) -> Element:
    subject, title = clip(str(incident.subject), _SUBJECT), clip(incident.title, _TITLE)
    return line(text(lead), text(f"{subject} {title}".strip(), "bold"))


def _notice(incident: Incident) -> str:
    return f"{inert(str(incident.subject), _SUBJECT)} {inert(incident.title, _TITLE)}"


def _note(news: News) -> str:
    return wording.one_line(news.note) or f"{news.kind.capitalize()}."


def _news_mark(news: News) -> str:
    return _RESOLVED if news.kind == "resolved" else _MARKS[news.incident.severity]


def _news_text(news: News) -> str:
    return f"{_news_mark(news)} {inert(str(news.incident.subject), _SUBJECT)}: {inert(_note(news), _PARAGRAPH)}"


def _show(incident: Incident) -> str:
    return f"firstfault show {incident.id}"

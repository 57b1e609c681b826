"""Writes a message as plain text, Markdown or HTML, within a service's limits. Cluster text stays text in each."""

import html
import re
from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from correlate.incident import Command, Incident
from notify import wording
from notify.alerts.markup import defused, is_harmless
from notify.views import DigestView, IncidentView, News, View
from notify.wording import clipped, one_line

Markup = Literal["text", "markdown", "card", "html"]
"""`card` is Markdown without code blocks, as in Teams."""

_MAX_LINE = 600
_LOG_LINES = 12
_COMMANDS = 3
_LISTED = 30
_LABELS = {"opened": "", "reopened": "Back again: ", "worsened": "Back again: "}
_LABELS |= {"reminded": "Reminder: ", "unmuted": "Still broken: "}
_AT = re.compile("@(?!\u2060)")
_EVERYONE = re.compile(r"@(everyone|here|channel|all|room)\b", re.IGNORECASE)
_MARKDOWN = re.compile(r"[\\*~|\[\]#$]|(?<![^\W_])_|_(?![^\W_])|&(?=#?\w+;)|^[-+>=]|(?<=\d)[.)](?= )")


class Part(NamedTuple):
    """Holds a paragraph, which is shown whole or not at all."""

    rank: int
    """Parts with a higher number are the first to be left out."""
    prose: str = ""
    code: str = ""
    """Shown unchanged after the prose, so it must already be harmless."""


class Draft(NamedTuple):
    title: str
    parts: Sequence[Part]


class Limits(NamedTuple):
    title: int
    """0 if the title belongs in the body."""
    body: int
    length: Callable[[str], int]
    """Measures text as it will be sent, after the escapes that Apprise adds for some services."""


def message(view: View) -> Draft:
    return _digest(view) if isinstance(view, DigestView) else _incident(view)


def follow_up(news: Sequence[News]) -> Draft:
    """Drafts news so that it makes sense alone, since these services have no threads."""
    latest = list({item.incident.id: item for item in news}.values())
    if len(latest) > 1:
        incidents = wording.by_urgency(item.incident for item in latest)
        ended = sum(incident.state == "resolved" for incident in incidents)
        counts = f"{len(latest) - ended:,} open, {ended:,} resolved"
        return _listing(f"News of {len(latest):,} faults in the digest: {counts}", incidents)
    item, incident = latest[0], latest[0].incident
    if item.kind == "resolved":
        parts = [Part(1, item.note), Part(2, wording.facts(incident)), Part(2, f"firstfault show {incident.id}")]
        return Draft(f"{wording.ending(incident)}: {wording.headline(incident)}", parts)
    title, whole = _incident(item.view)
    label = _LABELS.get(item.kind, "Update: ") if incident.state == "open" else ""
    return Draft(label + title, [Part(1, item.note), *whole])


def _incident(view: IncidentView) -> Draft:
    incident = view.incident
    facts = wording.facts(incident), wording.status(incident, view.zone), wording.recurrence(view.recurrence)
    parts = [Part(1, incident.summary), Part(3, " · ".join(filter(None, facts))), Part(3, view.notice)]
    if view.parent:
        parts.append(Part(3, f"Part of: {wording.headline(view.parent)}"))
    parts += [Part(5, incident.explanation), *(Part(7, line) for line in incident.evidence[:5])]
    if incident.affected:
        parts.append(Part(6, f"Affects {wording.affected(incident, most=10)}"))
    # A bar before each line keeps it from passing for one of our commands.
    lines = wording.printable(incident.log).strip("\n").splitlines()[-_LOG_LINES:]
    parts.append(Part(8, code="\n".join(f"| {_inert(clipped(line, 200))}" for line in lines)))
    for number, command in enumerate([each for each in incident.commands if _can_show(each)][:_COMMANDS]):
        purpose = wording.purpose(command) + (" (changes the cluster):" if command.mutates else ":")
        parts.append(Part(9 if number else 2, purpose, command.command))
    parts += [Part(4, f"{link.title}: {link.url}") for link in view.links if len(link.title + link.url) < _MAX_LINE - 2]
    parts.append(Part(3, f"More: firstfault show {incident.id}"))
    return Draft(_headline(incident), parts)


def _digest(view: DigestView) -> Draft:
    return _listing(f"{wording.digest_headline(view.kind, view.incidents)} ({view.cluster})", view.incidents)


def _listing(title: str, incidents: Sequence[Incident]) -> Draft:
    lines = [Part(2, f"{_headline(each)} ({each.severity}, {each.id})") for each in incidents[:_LISTED]]
    return Draft(title, [*lines, Part(1, "All of them: firstfault incidents")])


def _headline(incident: Incident) -> str:
    return ("" if incident.state == "open" else f"{wording.ending(incident)}: ") + wording.headline(incident)


def _can_show(command: Command) -> bool:
    return is_harmless(command) and not _EVERYONE.search(command.command)


def _inert(text: str) -> str:
    """Also breaks an @ inside a word or before a mark, which mentions people in Discord and in Zulip."""
    return _AT.sub("@\u2060", defused(text))


def written(draft: Draft, markup: Markup, limits: Limits) -> tuple[str, str]:
    """Returns the title and the body. The body has the most important parts that fit, in their own order."""
    gap = {"text": "\n\n", "markdown": "\n", "card": "\n\n", "html": "<br>\n"}[markup]
    title, kept = _inert(one_line(draft.title)), {}
    if not limits.title:
        kept[-1] = _heading(title, markup, limits.body)
    room = limits.body - limits.length(kept.get(-1, ""))
    for number, part in sorted(enumerate(draft.parts), key=lambda numbered: numbered[1].rank):
        if (text := _paragraph(part, markup)) and (size := limits.length(text) + len(gap)) <= room:
            kept[number], room = text, room - size
    # Apprise sends nothing without a body.
    body = gap.join(text for _, text in sorted(kept.items())) or _heading(title, markup, limits.body)
    return clipped(title, limits.title) if limits.title else "", body


def _heading(title: str, markup: Markup, most: int) -> str:
    form = {"text": "{}", "html": "<b>{}</b>"}.get(markup, "**{}**")
    title = clipped(title, min(most, _MAX_LINE))
    while len(text := form.format(_escaped(title, markup))) > most and len(title) > 1:
        title = clipped(title, len(title) - 1)
    return text


def _paragraph(part: Part, markup: Markup) -> str:
    prose = _escaped(_inert(clipped(one_line(part.prose), _MAX_LINE)), markup)
    if not part.code:
        return prose
    if markup == "html":
        return f"{prose}<pre>{html.escape(part.code, quote=False)}</pre>"
    if markup == "card":
        lines = (_escaped(line, markup).replace("<", r"\<") for line in part.code.splitlines())
        return "\n\n".join(filter(None, [prose, *lines]))
    return "\n".join(filter(None, [prose, f"```\n{part.code}\n```" if markup == "markdown" else part.code]))


def _escaped(line: str, markup: Markup) -> str:
    if markup == "text":
        return line
    if markup == "html":
        return html.escape(line, quote=False)
    # A backslash would become part of a URL, and a URL that `defused` has seen can be nothing but a link to itself.
    pieces = re.split(r"(\bhttps?://[\w./?=&%#:+~-]+)", line)
    return "".join(piece if number % 2 else _MARKDOWN.sub(r"\\\g<0>", piece) for number, piece in enumerate(pieces))

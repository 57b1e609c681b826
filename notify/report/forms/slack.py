"""Renders a report's summary as a Slack message."""

from urllib.parse import urlencode

from notify.report.figures import report_query
from notify.report.forms import sentences
from notify.report.model import Report
from notify.slack.render.blocks import Payload, bullets, clip, inert, line, link, rich, small_print, text


def summary(report: Report, web_url: str | None) -> Payload:
    title, subtitle, answers = sentences.title(report), sentences.subtitle(report), sentences.answers(report)
    fixes = [
        (clip(fix.action, 300), f"{sentences.saving(fix, report)} · incident {fix.incident}") for fix in report.fixes
    ]
    url = web_url and f"{web_url.rstrip('/')}/report?{urlencode(report_query(report))}"
    remarks = [sentences.caveat(report), sentences.noise(report.totals) if report.has_data else ""]
    if not url and report.period.week:
        remarks.append(f"In full: firstfault report --week {report.period.week}")
    blocks = rich(line(text(title, "bold"))) + small_print(subtitle)
    blocks += rich(*(line(text(f"{question} ", "bold"), text(clip(said, 500))) for question, said in answers.items()))
    if fixes:
        lines = [line(text(action, "bold"), text(f"\n{clip(saves, 300)}")) for action, saves in fixes]
        blocks += rich(line(text("What should we fix first?", "bold")), bullets(lines) | {"style": "ordered"})
    blocks += small_print(" ".join(filter(None, remarks)))
    if url:
        blocks += rich(line(link(url, "Open the full report")))
    plain = [title, subtitle, *(" ".join(pair) for pair in answers.items()), *map(". ".join, fixes), *remarks]
    notification = inert(f"{title}: {next(iter(answers.values()))}", 300)
    return Payload(notification, blocks, "\n".join(inert(part, 400) for part in plain if part))

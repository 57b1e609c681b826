"""From what someone asks for to a report."""

import time
from pathlib import Path
from zoneinfo import ZoneInfo

from firstfault.errors import UsageError
from firstfault.settings import Settings
from firstfault.times import moment
from notify import times
from notify.report import figures
from notify.report.forms import Form, render
from notify.report.model import Report, Scope
from notify.report.period import Period, between, week_named
from storage.store import Store

_SUFFIXES: dict[str, Form] = {".md": "markdown", ".markdown": "markdown", ".html": "html", ".htm": "html"}
_SUFFIXES |= {".json": "json"}


def zone_of(settings: Settings) -> ZoneInfo:
    return times.zone(settings.report.timezone or settings.timezone)


def report_for(
    store: Store,
    settings: Settings,
    *,
    week: str | None = None,
    since: str | None = None,
    until: str | None = None,
    cluster: str | None = None,
    namespace: str | None = None,
    within: tuple[str, ...] | None = None,
    now: float | None = None,
) -> Report:
    """The last whole week, unless told otherwise. `within` are globs for the namespaces that the asker may see."""
    now = time.time() if now is None else now
    period = _period(week, since, until, zone_of(settings), now)
    scope = Scope(cluster=cluster or None, namespace=namespace or None, within=within)
    if cluster and cluster not in (known := store.clusters()):
        raise UsageError(f"There is no cluster {cluster[:80]!r}. The known ones are: {', '.join(known) or 'none'}.")
    if namespace and not scope.may_see(namespace):
        raise UsageError(f"The namespace {namespace[:80]!r} is not among those that may be seen here.")
    return figures.build(store.database, period, scope, settings.report.night_hours(), now)


def write_report(report: Report, form: Form | None, output: Path | None) -> None:
    if output is None or str(output) == "-":
        print(render(report, form or "text"), end="")
        return
    try:
        output.write_text(render(report, form or _SUFFIXES.get(output.suffix.lower(), "text")), encoding="utf-8")
    except OSError as error:
        raise UsageError(f"Cannot write {output}: {error.strerror}. Choose another place with --output.") from None


def _period(week: str | None, since: str | None, until: str | None, zone: ZoneInfo, now: float) -> Period:
    if week and (since or until):
        raise UsageError("A week and a range exclude each other. Give --week, or --since and --until.")
    if until and not since:
        raise UsageError("The range has no start. Give --since too.")
    start = moment(since, "--since", now, zone=zone) if since else None
    end = moment(until, "--until", now, zone=zone, end=True) if until else now
    try:
        return week_named(week or "last", zone, now) if start is None else between(start, end, zone, now)
    except ValueError as error:
        raise UsageError(str(error)) from None

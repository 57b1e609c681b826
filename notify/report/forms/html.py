"""Renders a report as HTML, with no script or style attribute. Charts use percentages, so their text never scales."""

from collections.abc import Callable
from functools import partial
from importlib import resources
from urllib.parse import quote, urlencode
from zoneinfo import ZoneInfo

from notify.report.figures import Figure, figure_query, of_day
from notify.report.forms import sentences, tables
from notify.report.model import Report, Totals
from notify.templating import templates_of
from notify.wording import moment, one_line

STYLE = (resources.files("notify.report.forms") / "templates/report.css").read_text(encoding="utf-8")

_BASE, _TALLEST = 170, 148
_LABELS = 7
_Values = dict[str, object]

_templates = templates_of("notify.report.forms")
_templates.filters["one_line"] = one_line


def fragment(report: Report, *, link: Callable[..., str] | None = None) -> str:
    """Renders the report's body. `link` turns the path and the parameters of a web page into a URL."""

    def figure_url(figure: Figure | None) -> str | None:
        return link("report/incidents", **figure_query(report, figure)) if link and figure else None

    return _templates.get_template("report.html").render(
        report=report,
        words=sentences,
        tiles=_tiles(report) if report.has_data else [],
        tables=tables.every(report),
        headings=tables.headings(report),
        incident_column=tables.INCIDENT,
        link=link,
        figure_url=figure_url,
        Figure=Figure,
        chart={"columns": _chart(report), "base": _BASE},
        made=moment(report.generated_at, ZoneInfo(report.period.timezone)),
    )


def page(report: Report, web_url: str | None) -> str:
    """Renders a self-contained page."""
    body = fragment(report, link=partial(_link, web_url) if web_url else None)
    template = _templates.get_template("page.html")
    return template.render(title=sentences.title(report), style=STYLE, body=body)


def _link(web_url: str, path: str, /, **query: str) -> str:
    return f"{web_url.rstrip('/')}/{quote(path)}?{urlencode(query, errors='replace')}".removesuffix("?")


def _tiles(report: Report) -> list[_Values]:
    def tile(label: str, name: str, of: Callable[[Totals], float | None], shown: Callable[[float], str]) -> _Values:
        now, then = of(report.totals), of(report.previous) if report.previous else None
        value = "n/a" if now is None else shown(now)
        shared = {"label": label, "value": value, "figure": Figure(name)}
        if then is None:
            return shared | {"before": f"no data for {earlier}", "earlier": None, "trend": ""}
        is_level = now is None or abs(now - then) <= then / 10 or value == shown(then)
        trend = "" if is_level or not sentences.is_comparable(report) else "up" if (now or 0) > then else "down"
        return shared | {"before": f"{shown(then)} in {earlier}", "earlier": Figure(name, "", True), "trend": trend}

    earlier = tables.headings(report)[1] if report.period.week else "the period before"
    whole = "{:,.0f}".format
    return [
        tile("Incidents", "incidents", lambda totals: totals.incidents, whole),
        tile("GPU-hours lost", "gpu_hours", lambda totals: totals.gpu_hours, sentences.hours),
        tile("Pages at night", "night_pages", lambda totals: totals.night_pages, whole),
        tile("Median to acknowledge", "acknowledge", lambda totals: totals.acknowledge.median_seconds, sentences.span),
        tile("Median to resolve", "resolve", lambda totals: totals.resolve.median_seconds, sentences.span),
        tile("Open at the end", "still_open", lambda totals: totals.still_open, whole),
    ]


def _chart(report: Report) -> list[_Values]:
    """Lays out the chart's columns: for each day, the earlier period's bar and then this period's stacked bar."""
    days, columns = report.days, list[_Values]()
    slot = 100 / max(len(days), _LABELS)
    scale = _TALLEST / max(1, *(max(day.platform + day.owner, day.previous or 0) for day in days))
    every = -(-len(days) // _LABELS)

    def column(figure: Figure, title: str, left: float, width: float, counts: dict[str, int]) -> list[_Values]:
        """Adds a column with a bar for each count, and returns its list of labels."""
        bars, labels, top = list[_Values](), list[_Values](), float(_BASE)
        for style, count in counts.items():
            top -= count * scale
            bars += [{"style": style, "y": round(top, 1), "height": round(count * scale, 1)}] if count else []
        place = {"x": f"{left:.2f}%", "width": f"{width:.2f}%"}
        columns.append(place | {"figure": figure, "title": title, "bars": bars, "labels": labels})
        return labels

    def label(style: str, middle: float, y: float, text: str) -> _Values:
        return {"style": style, "x": f"{middle:.2f}%", "y": round(y, 1), "text": text}

    for n, day in enumerate(days):
        count, middle = day.platform + day.owner, (n + (0.64 if report.previous else 0.5)) * slot
        name, number = tables.day_name(report, day), f"{count:,}" if day.watched or count else "n/a"
        if day.previous is not None:
            figure, title = of_day(report, day, previous=True), f"Compared with {name}: {day.previous:,}"
            labels = column(figure, title, (n + 0.12) * slot, 0.27 * slot, {"before": day.previous})
            if every == 1:
                style = "earlier crowded" if day.previous > 99 else "earlier"
                labels.append(label(style, (n + 0.255) * slot, _BASE - day.previous * scale - 5, f"{day.previous:,}"))
        stack = {"platform": day.platform, "owner": day.owner}
        labels = column(of_day(report, day), f"{name}: {number}", middle - 0.22 * slot, 0.44 * slot, stack)
        if len(days) <= 32:
            labels.append(label("count crowded" if every > 1 else "count", middle, _BASE - count * scale - 5, number))
        if n % every == every // 2:
            weekday, _, date = name.partition(" ")
            labels.append(label("day", (n + 0.5) * slot, _BASE + 17, weekday))
            labels.append(label("earlier", (n + 0.5) * slot, _BASE + 32, date))
    return columns

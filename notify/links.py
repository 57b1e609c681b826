"""Fills in the settings' runbook and dashboard links."""

from collections.abc import Sequence
from string import Formatter
from urllib.parse import quote

from correlate.incident import Incident
from notify.routing.settings import LinkTemplate
from notify.views import Link

_MAX_LINKS = 5
_MAX_URL = 600
_MARGIN = 900
"""A dashboard also shows these seconds before and after the fault."""


def links_of(incident: Incident, templates: Sequence[LinkTemplate]) -> tuple[Link, ...]:
    """Fills in each matching template, unless it needs a value that the incident lacks."""
    fitting = [template for template in templates if template.match.fits(incident)]
    values = _values(incident) if fitting else {}
    links = []
    for template in fitting:
        pieces = [(fixed, name and values.get(name, "")) for fixed, name, _, _ in Formatter().parse(template.url)]
        url = "".join(fixed + quote(value or "", safe="", errors="replace") for fixed, value in pieces)
        if len(url) <= _MAX_URL and all(value not in ("", ".", "..") for _, value in pieces):
            links.append(Link(template.title, url))
    return tuple(links[:_MAX_LINKS])


def _values(incident: Incident) -> dict[str, str]:
    subject = incident.subject
    return {
        **{f"label.{name}": value for name, value in incident.labels.items()},
        **{name: getattr(incident, name) for name in ("id", "cluster", "cause", "pattern")},
        **{name: getattr(subject, name) for name in ("namespace", "kind", "name")},
        "node": next(iter(incident.nodes), ""),
        "pod": next(iter(incident.pods), ""),
        "from": f"{(incident.onset - _MARGIN) * 1000:.0f}",
        "to": "now" if incident.resolved_at is None else f"{(incident.resolved_at + _MARGIN) * 1000:.0f}",
    }

"""Fills in the web pages' templates."""

from functools import partial

from aiohttp import web
from jinja2 import pass_context
from jinja2.runtime import Context

from correlate.text import count
from firstfault.web import assets
from firstfault.web.request import PageRequest
from notify import wording
from notify.templating import templates_of


def page(visit: PageRequest, template: str, /, *, status: int = 200, **values: object) -> web.Response:
    text = _templates.get_template(template).render(
        values,
        now=visit.now,
        zone=visit.queries.zone,
        link=visit.link,
        incident_link=visit.incident_link,
        asset=partial(assets.link, visit),
        wording=wording,
        count=count,
    )
    return web.Response(text=text, status=status, content_type="text/html")


@pass_context
def _moment(context: Context, at: float, seconds: bool = False) -> str:
    return wording.moment(at, context["zone"], seconds=seconds)


def _number(value: float, decimals: int = 0) -> str:
    return f"{value:,.{decimals}f}"


_templates = templates_of("firstfault.web")
_templates.filters |= {"moment": _moment, "number": _number}

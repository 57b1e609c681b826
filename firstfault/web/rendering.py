"""Fills in the templates. Every value is escaped, and loses the characters that could hide or reorder text."""

from functools import partial

from aiohttp import web
from jinja2 import Environment, PackageLoader, StrictUndefined, pass_context
from jinja2.runtime import Context
from markupsafe import Markup

from firstfault.web import assets
from firstfault.web.request import PageRequest
from notify import wording


def page(visit: PageRequest, template: str, /, *, status: int = 200, **values: object) -> web.Response:
    text = _templates.get_template(template).render(
        values,
        now=visit.now,
        zone=visit.queries.zone,
        link=visit.link,
        incident_link=visit.incident_link,
        asset=partial(assets.link, visit),
        wording=wording,
    )
    return web.Response(text=text, status=status, content_type="text/html")


def _printable(value: object) -> object:
    return wording.printable(value) if isinstance(value, str) and not isinstance(value, Markup) else value


@pass_context
def _moment(context: Context, at: float, seconds: bool = False) -> str:
    return wording.moment(at, context["zone"], seconds=seconds)


def _number(value: float, decimals: int = 0) -> str:
    return f"{value:,.{decimals}f}"


_templates = Environment(
    loader=PackageLoader("firstfault.web"),
    autoescape=True,
    finalize=_printable,
    undefined=StrictUndefined,
    trim_blocks=True,
    lstrip_blocks=True,
    auto_reload=False,
)
_templates.filters |= {"moment": _moment, "number": _number}

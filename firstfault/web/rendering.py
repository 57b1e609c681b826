"""Fills in the web pages' templates, and serves the static files that they link to."""

import hashlib
from functools import partial
from importlib import resources

from aiohttp import web
from jinja2 import pass_context
from jinja2.runtime import Context

from correlate.text import count
from firstfault.web.request import PageRequest
from ingest.signals import Ref
from notify import wording
from notify.report.forms.html import STYLE
from notify.templating import templates_of

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {path.name: path.read_bytes() for path in (resources.files("firstfault.web") / "static").iterdir()}
_FILES["report.css"] = STYLE.encode()
_VERSIONS = {name: hashlib.sha256(body).hexdigest()[:10] for name, body in _FILES.items()}


def page(visit: PageRequest, template: str, /, *, status: int = 200, **values: object) -> web.Response:
    text = _templates.get_template(template).render(
        {"zone": visit.settings.zone, **values},
        now=visit.now,
        link=visit.link,
        incident_link=visit.incident_link,
        object_path=visit.object_path,
        node_ref=partial(Ref, "", "Node", ""),
        asset=partial(_asset_link, visit),
        wording=wording,
        count=count,
    )
    return web.Response(text=text, status=status, content_type="text/html")


@pass_context
def _moment(context: Context, at: float, seconds: bool = False) -> str:
    return wording.moment(at, context["zone"], seconds=seconds)


def _number(value: float, decimals: int = 0) -> str:
    return f"{value:,.{decimals}f}"


def _asset_link(visit: PageRequest, name: str) -> str:
    """Links to a static file by its digest, so that a browser can keep it and still sees an upgrade."""
    return visit.link(f"static/{name}", v=_VERSIONS[name])


def static_file(visit: PageRequest) -> web.Response:
    name = visit.parts["name"]
    if name not in _FILES:
        raise web.HTTPNotFound(text="There is no such file.")
    headers = {"Cache-Control": "private, max-age=604800"}
    return web.Response(body=_FILES[name], content_type=_TYPES[name.split(".")[-1]], charset="utf-8", headers=headers)


_templates = templates_of("firstfault.web")
_templates.filters |= {"moment": _moment, "number": _number}

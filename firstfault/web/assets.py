"""Serves the static files. Their links carry a digest, so that a browser can keep them and still sees an upgrade."""

import hashlib
from importlib import resources

from aiohttp import web

from firstfault.web.request import PageRequest
from notify.report.html import STYLE

_TYPES = {"css": "text/css", "js": "text/javascript", "svg": "image/svg+xml"}
_FILES = {path.name: path.read_bytes() for path in (resources.files("firstfault.web") / "static").iterdir()}
_FILES["report.css"] = STYLE.encode()
_VERSIONS = {name: hashlib.sha256(body).hexdigest()[:10] for name, body in _FILES.items()}


def link(visit: PageRequest, name: str) -> str:
    return visit.link(f"static/{name}", v=_VERSIONS[name])


def file(visit: PageRequest) -> web.Response:
    name = visit.parts["name"]
    if name not in _FILES:
        raise web.HTTPNotFound(text="There is no such file.")
    headers = {"Cache-Control": "private, max-age=604800"}
    return web.Response(body=_FILES[name], content_type=_TYPES[name.split(".")[-1]], charset="utf-8", headers=headers)

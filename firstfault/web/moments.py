"""Writes structs as JSON, with their times in RFC 3339."""

import msgspec
from aiohttp import web

from correlate.incident import rfc3339


class Moment(float):
    """Holds seconds since the epoch."""


def json_of(answer: msgspec.Struct) -> web.Response:
    return web.json_response(msgspec.to_builtins(answer, enc_hook=rfc3339))

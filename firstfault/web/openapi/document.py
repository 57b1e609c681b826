"""Generates the OpenAPI document from the operations and their types, and answers with it."""

import re
from functools import cache
from importlib import metadata
from typing import Any

import msgspec
from aiohttp import web

from firstfault.web.moments import Moment
from firstfault.web.openapi.answers import Error
from firstfault.web.openapi.operations import MEANINGS, OPERATIONS, SCHEMAS, Operation
from firstfault.web.request import PageRequest
from notify.report.forms.render import TIMES

_Json = dict[str, Any]
_TIME = {"type": "string", "format": "date-time"}
_SPECIAL: dict[type, _Json] = {Moment: _TIME}
_ERRORS = {
    "400": "A parameter is unknown, or its value is wrong.",
    "401": "The token is missing or wrong.",
    "403": "The request does not come through the proxy, or names another host.",
    "404": "Nothing has that id or name.",
    "503": "The database cannot be read.",
}


def openapi(visit: PageRequest) -> web.Response:
    # Relative to the document's own address, so that it holds behind any proxy.
    return web.json_response(document() | {"servers": [{"url": (visit.settings.web.url or "..").rstrip("/")}]})


@cache
def document() -> _Json:
    types = list(dict.fromkeys((Error, *(answer for one in OPERATIONS.values() for answer in one.answers))))
    found, components = msgspec.json.schema_components(
        types, ref_template="#/components/schemas/{name}", schema_hook=lambda other: _SPECIAL[other]
    )
    schemas: dict[type, _Json] = dict(zip(types, found, strict=True))
    return {
        "openapi": "3.1.0",
        "info": {
            "title": "firstfault",
            "version": metadata.version("firstfault"),
            "description": "Reads incidents, the report, workloads and nodes. Fields may be added in any release.",
        },
        "security": [{}, {"bearer": []}, {"basic": []}],
        "paths": {path: {"get": _operation(path, one, schemas)} for path, one in OPERATIONS.items()},
        "components": {
            "schemas": {name: _as_sent(schema) for name, schema in components.items()},
            "securitySchemes": {scheme: {"type": "http", "scheme": scheme} for scheme in ("bearer", "basic")},
        },
    }


def _operation(path: str, operation: Operation, schemas: dict[type, _Json]) -> _Json:
    parts, meanings = re.findall(r"{(\w+)}", path), MEANINGS | dict(operation.meanings)
    text = {"type": "string"}
    parameters: list[_Json] = [{"name": name, "in": "path", "required": True, "schema": text} for name in parts]
    for name in operation.parameters:
        parameters.append(
            {"name": name, "in": "query", "description": meanings[name], "schema": SCHEMAS.get(name, text)}
        )
    answers = [schemas[answer] for answer in operation.answers]
    responses = {"200": _response("The answer.", {"oneOf": answers} if answers[1:] else answers[0])}
    responses |= {
        status: _response(words, schemas[Error]) for status, words in _ERRORS.items() if parts or status != "404"
    }
    return {"operationId": operation.id, "summary": operation.summary, "parameters": parameters, "responses": responses}


def _response(description: str, schema: _Json) -> _Json:
    return {"description": description, "content": {"application/json": {"schema": schema}}}


def _as_sent(schema: _Json) -> _Json:
    """Adjusts a struct's schema to its JSON, which has every field, and the report's times as text."""
    properties = {
        name: _TIME if name in TIMES and field.get("type") == "number" else field
        for name, field in schema["properties"].items()
    }
    bare = {
        name: {key: value for key, value in field.items() if key != "default"} for name, field in properties.items()
    }
    return schema | {"properties": bare, "required": list(bare)}

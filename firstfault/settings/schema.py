"""Writes the JSON Schema of the settings, in draft 7, for editors and for the chart."""

import ast
import inspect
import math
import re
from itertools import pairwise
from typing import Any

from msgspec import Struct

from correlate.rules import ExpectedDuration
from firstfault.settings import Settings
from firstfault.settings.form import Form, any_case
from firstfault.settings.forms import UNITS
from firstfault.settings.sections import KafkaSettings
from firstfault.settings.shapes import Items, Key, Map, Names, Section, Shape, section_of
from notify.alerts.settings import AlertmanagerSettings

Schema = dict[str, Any]


def _given(key: str, value: Schema | None = None) -> Schema:
    return {"required": [key], "properties": {key: value or {"not": {"enum": [None, ""]}}}}


def _both_or_neither(one: str, other: str) -> Schema:
    return {"if": _given(one), "then": _given(other), "else": {"not": _given(other)}}


_ON = {"not": {"const": False}, "pattern": f"^(?:{any_case('true|yes|on')})$"}
_TOGETHER: dict[type[Struct], Schema] = {
    ExpectedDuration: {"anyOf": [_given("duration"), _given("seconds")]},
    AlertmanagerSettings: _both_or_neither("username", "password_env")
    | {"not": {"allOf": [_given("username"), _given("token_env")]}},
    KafkaSettings: {
        "allOf": [_both_or_neither("sasl", "username"), {"if": _given("ca_file"), "then": _given("tls", _ON)}]
    },
}
"""The keys that a section's `__post_init__` needs, or refuses, together."""


def json_schema(*, described: bool = True) -> Schema:
    writer = _Writer(described)
    root = writer.of(section_of(Settings), "Settings")
    return {"$schema": "http://json-schema.org/draft-07/schema#", "allOf": [root], "$defs": writer.definitions}


class _Writer:
    def __init__(self, described: bool) -> None:
        self.definitions: dict[str, Schema] = {}
        self._described = described

    def of(self, shape: Shape, name: str) -> Schema:
        if isinstance(shape, Form):
            return self._shared(name, _single(shape))
        if isinstance(shape, Names):
            text = self._shared(name, _names(shape.form, takes_switch=name.endswith(".labels")))
            words = list(shape.form.never_alone)
            alone = {"allOf": [text, {"not": {"enum": words}}]} if words else text
            return {"if": {"type": "array"}, "then": {"items": text}, "else": alone}
        if isinstance(shape, Items):
            return {"type": "array", "items": self.of(shape.item, name)}
        if isinstance(shape, Map):
            value = self.of(shape.value, name)
            if isinstance(shape.value, Form) and name.endswith(".labels"):
                value = {"anyOf": [{"type": "boolean"}, value]}
            return {
                "type": "object",
                "propertyNames": self.of(shape.key, f"{name}.keys"),
                "additionalProperties": value,
            }
        if isinstance(shape, Section):
            return self._shared(shape.struct.__name__, self._section(shape))
        choices = [
            {"if": {"required": ["type"], "properties": {"type": {"const": tag}}}, "then": self.of(section, name)}
            for tag, section in shape.sections.items()
        ]
        return {"type": "object", "required": ["type"], "properties": {"type": _single(shape.tag)}, "allOf": choices}

    def _section(self, section: Section) -> Schema:
        struct = section.struct
        texts = _docstrings(struct) if self._described else {}
        properties = {name: self._key(struct, key, texts.get(key.attribute)) for name, key in section.keys.items()}
        if tag := struct.__struct_config__.tag:
            properties["type"] = {"const": tag}
        schema: Schema = {"type": "object", "additionalProperties": False, "properties": properties}
        if required := [name for name, key in section.keys.items() if key.is_required]:
            schema["required"] = required
        return schema | _TOGETHER.get(struct, {})

    def _key(self, struct: type[Struct], key: Key, text: str | None) -> Schema:
        schema = self.of(key.shape, f"{struct.__name__}.{key.attribute}")
        if key.takes_null or struct is Settings:
            schema = {"if": {"type": "null"}, "else": schema}
        if not self._described:
            return schema
        form = key.shape.form if isinstance(key.shape, Names) else key.shape
        words = " ".join(filter(None, (text, f"It takes {form.words}." if isinstance(form, Form) else None)))
        default = {"default": key.default} if isinstance(key.default, str | int | float) else {}
        # Draft 7 ignores what stands beside a $ref.
        return ({"description": words} if words else {}) | default | {"allOf": [schema]}

    def _shared(self, name: str, schema: Schema) -> Schema:
        """Defines a schema once, under the name of its first use."""
        name = next((known for known, other in self.definitions.items() if other == schema), name)
        self.definitions[name] = schema
        return {"$ref": f"#/$defs/{name}"}


def _single(form: Form) -> Schema:
    if form.is_closed:
        return {"enum": list(form.names())}
    types = {"switch": ["boolean"], "count": ["integer"], "length": ["number"]}.get(form.kind, [])
    if form.kind == "text" and (form.fits("7") or form.fits("7000000")):
        types = ["integer"]
    schema: Schema = {"type": ["string", *types]}
    if types and form.kind != "switch" and not (form.kind == "text" and form.fits("-1")):
        schema |= {"minimum": form.least or 0} | ({} if form.most is None else {"maximum": form.most})
    schema |= _patterns(form, f"^(?:{form.pattern})$", f"^(?:{form.never})$")
    if form.kind not in ("text", "switch"):
        schema["allOf"] = _bounds(form)
    return schema


def _names(form: Form, *, takes_switch: bool) -> Schema:
    """Takes a text with commas. YAML turns `no` into false before Helm sees it, so only a label may be a switch."""
    types = ["string", *["integer"] * form.fits("7"), *["boolean"] * takes_switch]
    pattern = rf"^[\s,]*(?:(?:{form.pattern})\s*(?:,[\s,]*|$))+$"
    return (
        {"type": types}
        | ({} if form.fits("-1") else {"minimum": 0})
        | _patterns(form, pattern, rf"(?:^|,)\s*(?:{form.never})\s*(?:,|$)")
    )


def _patterns(form: Form, pattern: str, never: str) -> Schema:
    refused: list[Schema] = [{"pattern": never}] if form.never else []
    schema: Schema = {}
    if form.pattern and form.may_be_secret:
        # Helm quotes a text that misses a `pattern`, but not one that fits a `not`.
        refused.append({"not": {"pattern": pattern}})
    elif form.pattern:
        schema["pattern"] = pattern
    return schema | ({"not": {"type": "string", "anyOf": refused}} if refused else {})


def _bounds(form: Form) -> list[Schema]:
    """Bounds the texts that are a whole number and one unit. A schema cannot add up `1d 12h`."""
    units = {size: f" *(?:{unit})" + "?" * (size == 1) for size, unit in UNITS.items()}
    if form.kind == "count":
        units = {1: ""}
    rules: list[Schema] = [{}]
    if least := form.least:
        low = "|".join(f"{_below(math.ceil(least / size))}{unit}" for size, unit in units.items())
        rules.append({"not": {"type": "string", "pattern": f"^(?:{low})$"}})
    if most := form.most:
        within = "|".join(f"{_below(int(most // size) + 1)}{unit}" for size, unit in units.items())
        rules.append({"if": {"pattern": r"^(?:\d+|an? |one ) *[A-Za-z]*$"}, "then": {"pattern": f"^(?:{within})$"}})
    return rules[1:] or rules


def _below(limit: int) -> str:
    """Returns a pattern for the whole numbers below a positive one."""
    digits = str(limit)
    choices = [rf"\d{{1,{len(digits) - 1}}}"] if limit > 9 else []
    choices += ["an? |one "] if limit > 1 else []
    for place, digit in enumerate(map(int, digits)):
        if digit:
            choices.append(f"{digits[:place]}[0-{digit - 1}]" + r"\d" * (len(digits) - place - 1))
    return f"0*(?:{'|'.join(choices)})"


def _docstrings(struct: type[Struct]) -> dict[str, str]:
    """Returns the text under each field, which Python does not keep."""
    found = {}
    for base in struct.__mro__[: struct.__mro__.index(Struct)]:
        (definition,) = ast.parse(inspect.getsource(base)).body
        assert isinstance(definition, ast.ClassDef)
        for field, text in pairwise(definition.body):
            if isinstance(field, ast.AnnAssign) and isinstance(text, ast.Expr):
                found[ast.unparse(field.target)] = re.sub(r"\s+", " ", ast.literal_eval(text.value))
    return found

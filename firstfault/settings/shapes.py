"""Describes what each setting takes, from the settings' types and the table of forms."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from msgspec import NODEFAULT, Struct, inspect

from firstfault.settings.form import Form
from firstfault.settings.forms import COMMA_LISTS, FORMS, NUMBER, SWITCH, TEXT, VARIABLE, WITH_UNIT, one_of


@dataclass(frozen=True)
class Names:
    """Takes one name, several with commas, or a list of those."""

    form: Form
    keeps_text: bool
    """The setting's type takes a text as it is, and not only a list."""


@dataclass(frozen=True)
class Items:
    item: "Shape"


@dataclass(frozen=True)
class Map:
    key: Form
    value: "Shape"


@dataclass(frozen=True)
class Key:
    attribute: str
    shape: "Shape"
    is_required: bool
    takes_null: bool
    default: Any


@dataclass(frozen=True, eq=False)
class Section:
    struct: type[Struct]
    keys: dict[str, Key]


@dataclass(frozen=True, eq=False)
class Tagged:
    """Takes one of several sections, which its key `type` chooses."""

    sections: dict[str, Section]
    tag: Form


Shape = Form | Names | Items | Map | Section | Tagged


@cache
def section_of(struct: type[Struct]) -> Section:
    info = inspect.type_info(struct)
    assert isinstance(info, inspect.StructType)
    return _section(info)


_SECTIONS: dict[type[Struct], Section] = {}


def _section(info: inspect.StructType) -> Section:
    if info.cls not in _SECTIONS:
        keys = {}
        for field in info.fields:
            types = _choices(field.type)
            given = [one for one in types if not isinstance(one, inspect.NoneType)]
            # No list of users means everyone, so one whose names are all commented out must not become that.
            takes_null = len(given) < len(types) and field.name != "allowed_users"
            default = None if field.default is NODEFAULT else field.default
            shape = _shape(given, info.cls, field.name)
            keys[field.encode_name] = Key(field.name, shape, field.required, takes_null, default)
        _SECTIONS[info.cls] = Section(info.cls, keys)
    return _SECTIONS[info.cls]


def _shape(types: list[inspect.Type], struct: type[Struct], field: str) -> Shape:
    first = types[0]
    if isinstance(first, inspect.StructType):
        sections = {str(one.tag): _section(one) for one in types if isinstance(one, inspect.StructType)}
        return _section(first) if first.tag is None else Tagged(sections, _closed(tuple(sections)))
    if isinstance(first, inspect.DictType):
        return Map(_listed(struct, f"{field} keys") or TEXT, _shape(_choices(first.value_type), struct, field))
    if many := next((one for one in types if isinstance(one, inspect.VarTupleType)), None):
        item = _shape(_choices(many.item_type), struct, field)
        has_commas = len(types) > 1 or field in COMMA_LISTS
        return Names(item, len(types) > 1) if has_commas and isinstance(item, Form) else Items(item)
    return _listed(struct, field) or (VARIABLE if field.endswith("_env") else _form(first))


def _listed(struct: type[Struct], field: str) -> Form | None:
    return next(filter(None, (FORMS.get(f"{base.__name__}.{field}") for base in struct.__mro__)), None)


def _form(declared: inspect.Type) -> Form:
    if isinstance(declared, inspect.BoolType):
        return SWITCH
    if isinstance(declared, inspect.LiteralType):
        return _closed(tuple(map(str, declared.values)))
    if isinstance(declared, inspect.IntType):
        return _count(declared.ge, declared.le)
    if isinstance(declared, inspect.FloatType):
        # Every setting that takes a fraction is a number of seconds.
        return _length(declared.ge if declared.gt is None else declared.gt + 0.001, declared.le)
    return TEXT


@cache
def _closed(names: tuple[str, ...]) -> Form:
    return Form(one_of(names), names=lambda: names, is_closed=True)


@cache
def _count(least: int | None, most: int | None) -> Form:
    words = f"a whole number from {least or 0}" + (f" to {most}" if most else "")
    return Form(words, r"\+?\d+(?:_\d+)*(?:\.0*)?(?:[eE]\+?\d\d?)?", kind="count", least=least, most=most)


@cache
def _length(least: float | None, most: float | None) -> Form:
    words = "a length of time such as 90s, 15m or 1d 12h"
    if most and most <= 86400:
        words = f"a length of time from {least or 0:g}s to {most / 60:g}m, such as 30s"
    elif least:
        words += ", above 0"
    elif most and most <= 365 * 86400:
        words += ", up to a year"
    return Form(words, f"{NUMBER}|{WITH_UNIT}", kind="length", least=least, most=most)


def _choices(declared: inspect.Type) -> list[inspect.Type]:
    if isinstance(declared, inspect.UnionType):
        return [choice for member in declared.types for choice in _choices(member)]
    return _choices(declared.type) if isinstance(declared, inspect.Metadata) else [declared]

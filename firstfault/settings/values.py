"""Turns the settings file's YAML into values, reading each as the type of its setting.

YAML alone goes by a value's looks, so it makes false of the namespace `no`, 1320 of 22:00 and 8 of 010.
"""

import re
from contextlib import suppress
from typing import Any

from msgspec import Struct, inspect
from yaml import MappingNode, Node, SequenceNode
from yaml.constructor import SafeConstructor

from correlate.globs import listed
from firstfault.settings.yaml_file import BOOL, NULL, Misread
from notify import times

# Commas separate names in these too. In the other plain lists, such as kubectl_flags, a comma can belong to a value.
_LISTS_OF_NAMES = ("namespaces", "trusted_proxies", "pod_labels", "main_containers")


def read_values(document: Node | None, settings: type[Struct]) -> Any:
    """Returns what `msgspec.convert` takes. A value that fits no type is left as text, for it to refuse."""
    return None if document is None else _value(document, _choices(inspect.type_info(settings)), "")


def keys_of(section: str, values: Any, settings: type[Struct]) -> list[str]:
    """Returns the keys that a section such as `routes[0].match` may have. A sink's depend on its `type`."""
    types = _choices(inspect.type_info(settings))
    for step in re.findall(r"\w+", section):
        types = _types_of_items(types) if step.isdecimal() else _types_of_key(types, step)
        values = values[int(step) if step.isdecimal() else step]
    structs = (one for one in types if isinstance(one, inspect.StructType))
    struct = next(one for one in structs if one.tag_field is None or values.get(one.tag_field, one.tag) == one.tag)
    return [field.encode_name for field in struct.fields]


def _value(node: Node, types: list[inspect.Type], key: str) -> Any:
    if node.tag == NULL:
        return None
    if isinstance(node, MappingNode):
        return _mapping(node, types, key)
    items = _types_of_items(types)
    has_names = bool(items) and key.rpartition(".")[2] in _LISTS_OF_NAMES
    if isinstance(node, SequenceNode):
        values = [_value(item, items, key) for item in node.value] if items else []
        return _names(values) if has_names else values
    # `namespaces: all` names no namespace.
    if has_names and node.tag != BOOL and node.value.lower() not in ("all", "none"):
        return _names([node.value])
    return _scalar(node, {type(one) for one in types}, key)


def _mapping(node: MappingNode, types: list[inspect.Type], key: str) -> dict[str, Any]:
    SafeConstructor().flatten_mapping(node)
    values = {}
    for name, child in {name.value: child for name, child in node.value}.items():
        inner = _types_of_key(types, name)
        # Where no mapping belongs, its content is of no use, and may hold itself through an alias.
        is_read = inner or not isinstance(child, MappingNode)
        values[name] = _value(child, inner, f"{key}.{name}".removeprefix(".")) if is_read else {}
    return values


def _scalar(node: Node, types: set[type[inspect.Type]], key: str) -> Any:
    text: str = node.value
    if inspect.BoolType in types:
        return SafeConstructor.bool_values.get(text.lower(), text)
    takes_number = inspect.FloatType in types or (inspect.IntType in types and inspect.StrType not in types)
    if takes_number and (number := _number(text)) is not None:
        return number
    if inspect.FloatType in types:
        # Every setting that takes a fraction is a number of seconds.
        if (seconds := times.length(text)) is None:
            raise Misread(node.start_mark, f"gives {key} what is not a length of time such as 900, 15m or 1d 12h.")
        return seconds
    if node.tag == BOOL and types >= {inspect.StrType, inspect.NoneType}:
        raise Misread(node.start_mark, f"gives {key} {text}, but it is no switch. Delete the key, or put it in quotes.")
    return text


def _number(text: str) -> float | None:
    with suppress(ValueError):
        return int(text, 16 if text.startswith("0x") else 10)
    if not re.fullmatch(r"[+-]?(?:[0-9]+(?:_[0-9]+)*\.?[0-9]*|\.[0-9]+)(?:[eE][+-]?[0-9]{1,2})?", text):
        return None
    return int(number) if (number := float(text)).is_integer() else number


def _names(values: list[Any]) -> list[Any]:
    return [name for value in values for name in (isinstance(value, str) and listed(value)) or [value]]


def _types_of_items(types: list[inspect.Type]) -> list[inspect.Type]:
    return [item for one in types if isinstance(one, inspect.VarTupleType) for item in _choices(one.item_type)]


def _types_of_key(types: list[inspect.Type], name: str) -> list[inspect.Type]:
    fields = (field for one in types if isinstance(one, inspect.StructType) for field in one.fields)
    declared = [field.type for field in fields if field.encode_name == name]
    declared += [one.value_type for one in types if isinstance(one, inspect.DictType)]
    return [choice for one in declared for choice in _choices(one)]


def _choices(declared: inspect.Type) -> list[inspect.Type]:
    if isinstance(declared, inspect.UnionType):
        return [choice for member in declared.types for choice in _choices(member)]
    return _choices(declared.type) if isinstance(declared, inspect.Metadata) else [declared]

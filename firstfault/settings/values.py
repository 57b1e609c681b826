"""Turns the settings file's YAML into values, reading each as its setting needs, and notes everything that is wrong.

YAML alone goes by a value's looks, so it makes false of the namespace `no`, 1320 of 22:00 and 8 of 010.
"""

import re
from collections import defaultdict
from typing import Any

import msgspec
from msgspec import UNSET
from yaml import MappingNode, Node, ScalarNode, SequenceNode
from yaml.constructor import SafeConstructor

from correlate.globs import listed
from firstfault.settings import hints
from firstfault.settings.form import Form, nearest
from firstfault.settings.forms import NUMBER
from firstfault.settings.problems import Place, Problem, shown
from firstfault.settings.shapes import Items, Key, Map, Names, Section, Shape, Tagged
from firstfault.settings.yaml_file import BOOL, NULL
from notify import times

_USUAL_LENGTH = 3000
"""Stands for the default of a length that has none."""


class Reader:
    """Reads nodes into what `msgspec.convert` takes. It leaves out what is wrong, so that the rest can be checked."""

    def __init__(self) -> None:
        self.problems: list[Problem] = []
        self.texts: dict[Form, list[tuple[str, Place]]] = defaultdict(list)
        """Each valid text by its form, for the checks that compare settings."""
        self.sections: list[tuple[msgspec.Struct, Place]] = []
        """Each section that has no error."""
        self._errors = 0

    def read(self, node: Node, shape: Shape, place: Place) -> Any:
        """Returns the value, or UNSET if it is wrong."""
        place = _at(node, place)
        if node.tag == NULL:
            remedy = "A # starts a comment unless it is in quotes"
            return self._refuse(place, f"{place.key} is blank. {remedy}. Delete it, or give {_wanted(shape)}.")
        if isinstance(shape, Form) and isinstance(node, ScalarNode):
            return self._single(node.value, shape, place)
        if isinstance(shape, Names) and not isinstance(node, MappingNode) and (shape.keeps_text or node.tag != BOOL):
            return self._names(node, shape, place)
        if isinstance(shape, Items) and isinstance(node, SequenceNode):
            items = (self.read(item, shape.item, _item(place, number)) for number, item in enumerate(node.value))
            return [item for item in items if item is not UNSET]
        if isinstance(node, MappingNode):
            if isinstance(shape, Map):
                return self._map(node, shape, place)
            if isinstance(shape, Section | Tagged):
                return self._section(node, shape, place)
            if isinstance(shape, Items) and isinstance(shape.item, Section | Tagged):
                self._section(node, shape.item, place)
        if isinstance(shape, Section) and isinstance(node, SequenceNode):
            # `escalation` is often given its steps directly.
            lists = [name for name, key in shape.keys.items() if isinstance(key.shape, Items)]
            if len(lists) == 1:
                self.read(node, shape.keys[lists[0]].shape, place)
                return self._refuse(place, f"{place.key} takes no list. Put the list under {lists[0]}.")
        return self._refuse(place, f"{place.key or 'The file'} takes {_wanted(shape)}.")

    def _single(self, text: str, form: Form, place: Place) -> Any:
        if not form.fits(text):
            text = " ".join(text.split())  # A value that was copied from a web page may hold no-break spaces.
        value = _value(text, form) if form.fits(text) else None
        if value is None:
            return self._refuse(place, f"{place.key} takes {form.words}.{hints.about_value(text, form)}")
        self.texts[form].append((text, place))
        return value

    def _names(self, node: Node, shape: Names, place: Place) -> Any:
        values = []
        is_list = isinstance(node, SequenceNode)
        if node.value in shape.form.never_alone:
            return self._refuse(place, f"{place.key} takes {shape.form.words}.")
        for number, item in enumerate(node.value if is_list else [node]):
            at = _at(item, _item(place, number) if is_list else place)
            if isinstance(item, ScalarNode) and item.tag != NULL:
                words = [self._single(word, shape.form, at) for word in listed(item.value) or [""]]
                if UNSET not in words:
                    values += [item.value] if shape.keeps_text else words
            else:
                self.read(item, shape.form, at)
        return values[0] if values and shape.keeps_text and not is_list else values

    def _map(self, node: MappingNode, shape: Map, place: Place) -> dict[str, Any]:
        values = {}
        for name, child in _entries(node):
            is_valid = self._single(name.value, shape.key, _at(name, place)) is not UNSET
            value = self.read(child, shape.value, place.inside(name.value))
            if is_valid and value is not UNSET:
                values[name.value] = value
        return values

    def _section(self, node: MappingNode, shape: Section | Tagged, place: Place) -> Any:
        entries, errors = _entries(node), self._errors
        values: dict[str, Any] = {}
        if isinstance(shape, Tagged):
            if (tag := self._tag(entries, shape, place)) is None:
                return UNSET
            values["type"], shape = tag, shape.sections[tag]
            entries = [(name, child) for name, child in entries if name.value != "type"]
        given = set()
        for name, child in entries:
            known = name.value if name.value in shape.keys else self._unknown(name, child, shape, place)
            given |= {known, f"{name.value}_env"}
            # The value of a misspelt key is checked too, so that mending the key brings no new errors.
            if known and (value := self._key(name, child, shape.keys[known], place.inside(name.value))) is not UNSET:
                values[known] = value
        for missing, key in shape.keys.items():
            if key.is_required and missing not in given:
                self._refuse(place, f"{place.key} lacks {missing}, which takes {_wanted(key.shape)}.")
        try:
            section = msgspec.convert(values, shape.struct)
        except msgspec.ValidationError as error:
            if errors == self._errors:
                self._refuse(place, f"{place.key}: {error}.".removeprefix(": "))
            return UNSET
        if errors == self._errors:
            self.sections.append((section, place))
        return values

    def _tag(self, entries: list[tuple[Node, Node]], shape: Tagged, place: Place) -> str | None:
        """Returns the type that is given, or else the one that was meant."""
        given = {name.value: child for name, child in entries}
        if "type" not in given:
            self._refuse(place, f"{place.key} lacks type, which takes {shape.tag.words}.")
            return nearest(" ".join(name for name in given if name.endswith("_configs"))[:-8], shape.sections)
        self.read(given["type"], shape.tag, place.inside("type"))
        return nearest(given["type"].value, shape.sections) if isinstance(given["type"], ScalarNode) else None

    def _unknown(self, name: Node, child: Node, section: Section, place: Place) -> str | None:
        meant = hints.key_meant(name.value, section)
        advice = f"Did you mean {meant}?" if meant else hints.about_key(name.value, section, place.key)
        # With no value, the key may be the rest of one that held a comma.
        is_shown = shown(name.value) == name.value and (meant or child.value != "")
        what = f"setting {place.inside(name.value).key}" if is_shown else f"such key in {place.key or 'the settings'}"
        self._refuse(_at(name, place), f"there is no {what}. {advice}")
        return meant

    def _key(self, name: Node, node: Node, key: Key, place: Place) -> Any:
        if node.tag == NULL and (key.takes_null or place.key == name.value):
            # A section whose keys are all commented out is dropped.
            return UNSET
        shape, at = key.shape, _at(node, place)
        if node.tag == BOOL and key.takes_null and isinstance(shape, Form) and shape.kind == "text":
            return self._refuse(at, f"{place.key} is no switch. Delete the key, or give {shape.words}.")
        value = self.read(node, shape, place)
        is_length = isinstance(shape, Form) and shape.kind == "length" and key.attribute != "seconds"
        is_bare = is_length and value is not UNSET and re.fullmatch(NUMBER, node.value)
        # Read as minutes, such a number would be near the usual length.
        if is_bare and 0 < value < (key.default or _USUAL_LENGTH) / 10:
            text = f"{place.key} has no unit, so it means {value:g} seconds. Write {value:g}m or {value:g}s."
            self.problems.append(Problem(at, text, is_error=False))
        return value

    def _refuse(self, place: Place, text: str) -> Any:
        self.problems.append(Problem(place, text))
        self._errors += 1
        return UNSET


def _value(text: str, form: Form) -> object:
    """Returns the value of a text that fits the form's pattern, or None if it is out of bounds."""
    if form.kind == "text":
        return text
    if form.kind == "switch":
        return SafeConstructor.bool_values[text.lower()]
    number = float(text) if re.fullmatch(NUMBER, text) else times.length(text)
    if number is None or number > 1e15 or not form.holds(number):
        return None
    if form.kind == "length with unit":
        return text
    return int(number) if float(number).is_integer() else number


def _wanted(shape: Shape) -> str:
    if isinstance(shape, Form | Names):
        return shape.words if isinstance(shape, Form) else shape.form.words
    if isinstance(shape, Items):
        return "a list such as [a, b]" if isinstance(shape.item, Form) else "a list, with a - before each entry"
    if isinstance(shape, Map):
        return "keys and values, such as {team: nlp}"
    return f"keys and values. The keys there are: {', '.join(shape.keys if isinstance(shape, Section) else ['type'])}"


def _entries(node: MappingNode) -> list[tuple[Node, Node]]:
    SafeConstructor().flatten_mapping(node)
    return list({name.value: (name, child) for name, child in node.value if isinstance(name, ScalarNode)}.values())


def _item(place: Place, number: int) -> Place:
    return place._replace(key=f"{place.key}[{number}]")


def _at(node: Node, place: Place) -> Place:
    return place._replace(line=node.start_mark.line + 1) if node.start_mark else place

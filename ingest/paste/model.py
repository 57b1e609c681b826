"""What the readers find, before namespaces and the paste's moment are known."""

from dataclasses import dataclass, field
from enum import IntEnum
from typing import Any

from ingest.kind_entry import Kind

Body = dict[str, Any]
"""Part of an object, shaped as the API server sends it. A time may be an `ages.Ago`."""


class Detail(IntEnum):
    MENTION = 0
    """Shows no status: a manifest, or the top of a description. It only adds to another sighting."""
    ROW = 1
    DESCRIPTION = 2
    DOCUMENT = 3


@dataclass
class Target:
    """An empty namespace is one that the text does not give."""

    kind: Kind
    name: str
    namespace: str = ""


@dataclass
class PastedObject:
    target: Target
    body: Body
    detail: Detail
    where: str = ""
    owner_shown: bool = False
    """The text would have shown an owner if there were one, so none is guessed."""


@dataclass
class PastedEvent:
    """An Event. Its body lacks `involvedObject`."""

    target: Target
    body: Body
    where: str = ""


@dataclass
class PastedLog:
    target: Target
    container: str
    text: str
    previous: bool = False


@dataclass
class PasteContents:
    objects: list[PastedObject] = field(default_factory=list)
    events: list[PastedEvent] = field(default_factory=list)
    logs: list[PastedLog] = field(default_factory=list)
    listed: set[str] = field(default_factory=set)
    """The namespaces whose pods were given as a whole list."""
    current_namespaces: set[str] = field(default_factory=set)
    """The namespaces that commands without `-n` turned out to read."""


def put(body: Body, path: str, value: Any) -> None:
    """Sets a dotted path, unless there is no path or no value."""
    if not path or value is None:
        return
    *parents, last = path.split(".")
    for key in parents:
        if not isinstance(body.get(key), dict):
            body[key] = {}
        body = body[key]
    body[last] = value


def number(text: str) -> int | None:
    return int(text) if text.isascii() and text.removeprefix("-").isdigit() and len(text) < 19 else None

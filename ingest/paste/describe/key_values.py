"""Reads the `Key: value` lines that every description is made of, by key name, since indentation gets lost."""

from collections.abc import Collection, Iterable

from ingest.decode.fields import quantity
from ingest.paste.model import NOTHING, Body, put
from ingest.paste.names import NAME, Names, owner_reference
from ingest.paste.times import Ago, parse_time
from ingest.patterns import lazy

_KEYED = lazy(r"([^\s:][^:]{0,320}+):(?: ++(.*))?")
_LABEL = lazy(r"([\w./-]{1,317}+)=([\w.-]{0,63}+)")
_ANNOTATION = lazy(r"([\w./-]{1,317}+)(?:=|: ++|:$)(.*)")
_OWNER = lazy(rf"([A-Z]\w{{1,62}})/({NAME})")
_CONDITION = lazy(r"([A-Za-z][\w./-]{0,316}+) ++(True|False|Unknown)(?: ++(\w++))?")
_TERMINATING = lazy(r"Terminating(?: \((?:lasts|since|expires) ([^)]{1,40})\))?")


def split(line: str) -> tuple[str, str]:
    """Splits a line into its key and value. The key is empty if the line has none."""
    match = _KEYED.fullmatch(line.strip())
    return (match[1], match[2] or "") if match else ("", line.strip())


class Fields:
    """Groups lines under the given keys. A key counts once: met again, it belongs to something nested."""

    def __init__(self, lines: Iterable[str], keys: Collection[str]) -> None:
        self.head: list[str] = []
        """The lines before any of the keys."""
        self._groups: dict[str, list[str]] = {}
        group = self.head
        for line in lines:
            key, value = split(line)
            if key in keys and key not in self._groups:
                group = self._groups[key] = [value]
            else:
                group.append(line)

    def __contains__(self, key: str) -> bool:
        return key in self._groups

    def value(self, key: str) -> str:
        """Returns the text on the key's own line."""
        value = self._groups.get(key, [""])[0]
        return "" if value in NOTHING else value

    def raw(self, key: str) -> list[str]:
        return self._groups.get(key, [])

    def lines(self, key: str) -> list[str]:
        return [bare for line in self.raw(key) if (bare := line.strip()) not in NOTHING]

    def labels(self, key: str) -> dict[str, str]:
        pairs = (_LABEL.fullmatch(text) for line in self.lines(key) for text in line.split(","))
        return {pair[1]: pair[2] for pair in pairs if pair}

    def quantities(self, key: str) -> dict[str, str]:
        return {name: amount for name, amount in map(split, self.lines(key)) if name and _is_quantity(amount)}

    def conditions(self) -> list[Body]:
        rows = filter(None, map(_CONDITION.fullmatch, self.lines("Conditions")))
        return [{"type": row[1], "status": row[2], "reason": row[3]} for row in rows]


METADATA = ("Name", "Namespace", "Labels", "Annotations", "CreationTimestamp", "Controlled By", "Controllers")


def metadata(fields: Fields, names: Names) -> Body:
    body: Body = {}
    labels = fields.labels("Labels")
    annotations = filter(None, map(_ANNOTATION.fullmatch, fields.lines("Annotations")))
    put(body, "labels", labels or None)
    put(body, "annotations", {pair[1]: pair[2] for pair in annotations} or None)
    put(body, "creationTimestamp", parse_time(fields.value("CreationTimestamp")))
    if owner := _OWNER.match(fields.value("Controlled By") or fields.value("Controllers")):
        body["ownerReferences"] = [owner_reference(names.get(owner[1], labels), owner[2])]
    if terminating := _TERMINATING.match(fields.value("Status")):
        # "lasts <invalid>" is a grace period that has yet to end.
        body["deletionTimestamp"] = parse_time(terminating[1] or "") or Ago(0)
    return body


def _is_quantity(text: str) -> bool:
    try:
        quantity(text)
    except ValueError:
        return False
    return True

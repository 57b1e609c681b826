"""Recognises the same workload from one incident to the next."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping, Sequence

from correlate.incident import Ref
from storage.history.report_queries import Row

# What generateName adds, or a date or a timestamp.
_GENERATED = re.compile(r"-(?:[bcdfghjklmnpqrstvwxz2456789]{5}|[0-9]{6,})$")


def workload(row: Row) -> tuple[str, str, str, str]:
    """Returns a key that is equal for runs whose names differ only in a generated suffix."""
    return row.cluster, row.kind, row.namespace, _GENERATED.sub("-*", row.name) if row.namespace else row.name


def by_workload(rows: Iterable[Row]) -> dict[tuple[str, ...], list[Row]]:
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        if row.kind != "Node":
            groups[workload(row)].append(row)
    return groups


def by_node(rows: Iterable[Row], nodes: Mapping[str, Sequence[str]]) -> dict[tuple[str, ...], list[Row]]:
    """Groups incidents by cluster and node, given each one's nodes."""
    groups: dict[tuple[str, ...], list[Row]] = defaultdict(list)
    for row in rows:
        for name in [row.name] if row.kind == "Node" else nodes.get(row.id, ()):
            groups[row.cluster, name].append(row)
    return groups


def subject(rows: Sequence[Row]) -> str:
    first = rows[0]
    name = first.name if all(row.name == first.name for row in rows) else workload(first)[-1]
    return str(Ref("", first.kind, first.namespace, name))


def commonest(words: Iterable[str]) -> str:
    return min(Counter(words).items(), key=lambda counted: (-counted[1], counted[0]))[0]

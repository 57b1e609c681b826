"""Recognises the same workload from one incident to the next."""

import re
from collections import Counter
from collections.abc import Iterable, Sequence

from correlate.incident import Ref
from storage.history.report_queries import Row

# What generateName adds, or a date or a timestamp.
_GENERATED = re.compile(r"-(?:[bcdfghjklmnpqrstvwxz2456789]{5}|[0-9]{6,})$")


def workload(row: Row) -> tuple[str, str, str, str]:
    """Returns a key that is equal for runs whose names differ only in a generated suffix."""
    return row.cluster, row.kind, row.namespace, _GENERATED.sub("-*", row.name) if row.namespace else row.name


def subject(rows: Sequence[Row]) -> str:
    first = rows[0]
    name = first.name if all(row.name == first.name for row in rows) else workload(first)[-1]
    return str(Ref("", first.kind, first.namespace, name))


def commonest(words: Iterable[str]) -> str:
    return min(Counter(words).items(), key=lambda counted: (-counted[1], counted[0]))[0]

"""Keeps the `search` table, which has a narrow row for each top-level incident, in order of time.

A row's `terms` are its words, and a short hash for each value that can be filtered on, so that one inverted index
answers any mix of them: FTS5 in SQLite, and GIN in PostgreSQL. Its `names` are for globs. A word is marked if it
occurs outside a container's output, and a search without logs asks only for marked words. So it finds nothing in a row
that release 0.1.0 wrote, which that release may still do during a rolling upgrade.
"""

import hashlib
import re
from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from functools import lru_cache
from itertools import islice
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, select, update

from correlate.causes.reasons import REASONS, Meaning
from correlate.incident import Incident
from storage.db.statements import batches
from storage.incidents import documents
from storage.tables import incidents, parts, search

_IDS = bindparam("ids", type_=incidents.c.id.type, expanding=True)
_OURS = search.c.number == bindparam("ours")
_INSERT, _UPDATE, _DELETE = insert(search), update(search).where(_OURS), delete(search).where(_OURS)
_INCIDENTS = (
    select(incidents.c.id, incidents.c.number, incidents.c.document, *search.c["names", "terms", "has_marks"])
    .outerjoin(search)
    .where(incidents.c.id.in_(_IDS))
)
_CHILDREN = select(*incidents.c["id", "parent", "name", "kind", "namespace"]).where(incidents.c.parent.in_(_IDS))
_PARTS = select(parts).where(parts.c.incident.in_(_IDS))

_WORD = re.compile(r"([^\W_]{1,40})[^\W_]*")
"""Captures the first 40 characters of a word."""
MOST_WORDS = 30
"""A search ignores any more."""
_LOG_LINES = 10
_PROSE_WORDS = 500
_NAMES = 10_000
_SERIAL_BITS = 21


def key_of(opened_at: float, number: int = 0) -> int:
    """Returns a row key that sorts by the millisecond, and fits a signed 64-bit integer until the year 2109."""
    return min(max(0, int(opened_at * 1000)), (1 << 42) - 1) << _SERIAL_BITS | number % (1 << _SERIAL_BITS)


def words(text: str) -> list[str]:
    return list(dict.fromkeys(_WORD.findall(text.casefold())))


@lru_cache(maxsize=4096)
def term(field: str, value: str) -> str:
    return hashlib.blake2b(f"{field} {documents.key(value).lower()}".encode(), digest_size=6).hexdigest()


def marked(word: str) -> str:
    """Returns the term for a word that is not only a log's. FTS5 keeps the mark, and `words` never gives it."""
    return f"\N{PILCROW SIGN}{word}"


def terms_for(word: str, *, logs: bool) -> list[str]:
    """Returns the terms of which a row must have one to match a word, which may be Kubernetes' name for a diagnosis."""
    causes, patterns = REASONS.get(word, Meaning())
    meant = [*(term("cause", cause) for cause in causes), *(term("pattern", pattern) for pattern in patterns)]
    return [marked(word), *([word] if logs else []), *meant]


def name_entry(role: str, name: str) -> str:
    return f"{role[:2]}:{'_'.join(name.lower().split())}"


def row_of(incident: Incident, number: int, names: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """Builds an incident's search row. `names` are the role and name of its parts and of those it has absorbed."""
    subject = incident.subject
    own = [("part", subject.name), ("kind", subject.kind), ("namespace", subject.namespace)]
    forms = (
        (role, form) for role, name in [*own, *names] for form in (_image_forms(name) if role == "image" else [name])
    )
    named = list(islice(dict.fromkeys(forms), _NAMES))
    values = [
        *((field, getattr(incident, field)) for field in ("cluster", "pattern", "cause", "severity", "fixer")),
        ("own namespace", subject.namespace),
        ("own kind", subject.kind),
        *named,
    ]
    plain = dict.fromkeys(_prose(incident.without_logs()) + words(" ".join(name for _, name in named)))
    terms = [term(*pair) for pair in dict.fromkeys(values)]
    terms += [*map(marked, plain), *(word for word in _prose(incident) if word not in plain)]
    return {
        "key": key_of(incident.opened_at, number),
        "number": number,
        "namespace": documents.key(subject.namespace),
        "names": f" {' '.join(name_entry(*pair) for pair in named if pair[0] != 'kind')} ",
        "terms": f" {' '.join(dict.fromkeys(terms))} ",
        "has_marks": True,
    }


def refresh(connection: Connection, ids: Sequence[str]) -> None:
    """Adds, rewrites or removes the rows of these incidents, with a few queries for each batch."""
    for batch in batches(ids):
        names = _names(connection, batch)
        added, changed, removed = [], [], []
        for id, number, document, *old in connection.execute(_INCIDENTS, {"ids": batch}).all():
            if (incident := documents.unless_damaged(document)) is None:
                continue  # A damaged incident must stop neither a migration nor its children's commits.
            if incident.parent is not None:
                removed.append({"ours": number})
                continue
            row = row_of(incident, number, sorted(names[id]))
            new = {name: row[name] for name in ("names", "terms", "has_marks")}
            if old[0] is None:
                added.append(row)
            elif old != list(new.values()):
                changed.append({"ours": number, **new})
        for statement, rows in ((_INSERT, added), (_UPDATE, changed), (_DELETE, removed)):
            if rows:
                connection.execute(statement, rows)


def fill(connection: Connection) -> None:
    """Adds the rows that are missing."""
    missing = ~select(search.c.key).where(search.c.number == incidents.c.number).exists()
    refresh(connection, connection.scalars(select(incidents.c.id).where(missing, incidents.c.parent.is_(None))).all())


def _names(connection: Connection, ids: Sequence[str]) -> dict[str, set[tuple[str, str]]]:
    """Returns the role and name of each part of these incidents and of the incidents that they have absorbed."""
    names: dict[str, set[tuple[str, str]]] = defaultdict(set)
    parent_of = {}
    for id, parent, *subject in connection.execute(_CHILDREN, {"ids": ids}):
        parent_of[id] = parent
        names[parent].update(zip(("part", "kind", "namespace"), subject, strict=True))
    for batch in batches([*ids, *parent_of]):
        for id, role, name in connection.execute(_PARTS, {"ids": batch}).all():
            names[parent_of.get(id, id)].add((role, name))
    return names


def _prose(incident: Incident) -> list[str]:
    subject = incident.subject
    texts = [subject.kind, subject.namespace, incident.cause, incident.title, incident.summary, *incident.evidence]
    texts += reversed(incident.log.splitlines()[-_LOG_LINES:])
    return words(" ".join(texts))[:_PROSE_WORDS]


def _image_forms(image: str) -> Iterator[str]:
    """Yields the image's name with and without its tag, and with and without its registry and path."""
    repository = re.sub(r"(:[^/:@]*)?(@.*)?$", "", image, count=1)
    for form in (image, repository):
        yield from (form, form.rpartition("/")[2])

"""Keeps the `search` table, which has a narrow row for each top-level incident, in order of time.

A row's `terms` are its words, and a short hash for each value that can be filtered on, so that one inverted index
answers any mix of them: FTS5 in SQLite, and GIN in PostgreSQL. Its `names` are for globs. A word that only a
container's output has is a term of another form, so that a search can leave those out.
"""

import hashlib
import re
from collections.abc import Iterable, Iterator
from itertools import islice
from typing import Any

from sqlalchemy import Connection, bindparam, delete, insert, or_, select, update

from correlate.incident import Incident
from storage.errors import StorageError
from storage.incidents import documents
from storage.tables import incidents, parts, search

_ID, _OURS = bindparam("id", type_=incidents.c.id.type), search.c.number == bindparam("ours")
_INCIDENT = select(incidents.c.number, incidents.c.document).filter_by(id=_ID)
_CHILDREN = select(incidents.c.name, incidents.c.kind, incidents.c.namespace).filter_by(parent=_ID)
_FAMILY = select(incidents.c.id).where(or_(incidents.c.id == _ID, incidents.c.parent == _ID))
_FAMILY_NAMES = select(parts.c.role, parts.c.name).where(parts.c.incident.in_(_FAMILY))
_ROW, _REWRITE = select(search).where(_OURS), update(search).where(_OURS)

_WORD = re.compile(r"[^\W_]+")
_LONGEST_WORD = 40
_LOG_LINES = 10
_PROSE_WORDS = 500
_NAMES = 10_000
_SERIAL_BITS = 21


def key_of(opened_at: float, number: int = 0) -> int:
    """Sorts by the millisecond, and fits a signed 64-bit integer until the year 2109."""
    return min(max(0, int(opened_at * 1000)), (1 << 42) - 1) << _SERIAL_BITS | number % (1 << _SERIAL_BITS)


def words(text: str) -> list[str]:
    return list(dict.fromkeys(word[:_LONGEST_WORD] for word in _WORD.findall(text.casefold())))


def term(field: str, value: str) -> str:
    return hashlib.blake2b(f"{field} {documents.key(value).lower()}".encode(), digest_size=6).hexdigest()


def log_word(word: str) -> str:
    """Returns the term for a word of a container's output. FTS5 keeps the mark, and `words` never gives it."""
    return f"\N{PILCROW SIGN}{word}"


def name_entry(role: str, name: str) -> str:
    return f"{role[:2]}:{'_'.join(name.lower().split())}"


def row_of(incident: Incident, number: int, names: Iterable[tuple[str, str]]) -> dict[str, Any]:
    """`names` are its parts and those of what it has absorbed, each with its role."""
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
    terms += [*plain, *(log_word(word) for word in _prose(incident) if word not in plain)]
    return {
        "key": key_of(incident.opened_at, number),
        "number": number,
        "namespace": documents.key(subject.namespace),
        "names": f" {' '.join(name_entry(*pair) for pair in named if pair[0] != 'kind')} ",
        "terms": f" {' '.join(dict.fromkeys(terms))} ",
    }


def refresh(connection: Connection, id: str) -> None:
    stored = connection.execute(_INCIDENT, {"id": id}).first()
    if stored is None:
        return
    try:
        incident, ours = documents.from_document(stored.document), {"ours": stored.number}
    except StorageError:
        return  # A damaged incident must stop neither a migration nor its children's commits.
    if incident.parent is not None:
        connection.execute(delete(search).where(_OURS), ours)
        return
    children = connection.execute(_CHILDREN, {"id": id})
    names = {pair for child in children for pair in zip(("part", "kind", "namespace"), child, strict=True)}
    names |= {(role, name) for role, name in connection.execute(_FAMILY_NAMES, {"id": id})}
    row = row_of(incident, stored.number, sorted(names))
    old = connection.execute(_ROW, ours).mappings().first()
    if old is None:
        connection.execute(insert(search), row)
    elif dict(old) != row:
        connection.execute(_REWRITE, ours | {"names": row["names"], "terms": row["terms"]})


def fill(connection: Connection) -> None:
    """Adds the rows that are missing."""
    missing = ~select(search.c.key).where(search.c.number == incidents.c.number).exists()
    for id in connection.scalars(select(incidents.c.id).where(incidents.c.parent.is_(None), missing)).all():
        refresh(connection, id)


def _prose(incident: Incident) -> list[str]:
    subject = incident.subject
    texts = [subject.kind, subject.namespace, incident.cause, incident.title, incident.summary, *incident.evidence]
    texts += reversed(incident.log.splitlines()[-_LOG_LINES:])
    return words(" ".join(texts))[:_PROSE_WORDS]


def _image_forms(image: str) -> Iterator[str]:
    """With and without its tag, and with and without its registry and path."""
    repository = re.sub(r"(:[^/:@]*)?(@.*)?$", "", image, count=1)
    for form in (image, repository):
        yield from (form, form.rpartition("/")[2])

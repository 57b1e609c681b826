"""Stores every name that an incident has involved, so that a deleted pod or Trial still finds the incident."""

from collections.abc import Iterable

from sqlalchemy import Connection, insert, select

from correlate.incident import Incident
from storage.incidents.documents import key
from storage.tables import parts

_RUN_LABEL = "pipeline/runid"


def names_in(incident: Incident) -> set[tuple[str, str]]:
    """Returns the incident's names, each with its role.

    A role is `part`, `node` or `image`, or the `kind` or `namespace` of a part where that is not the subject's.
    """
    subject, refs = incident.subject, [*(part.ref for part in incident.tree), *incident.affected]
    roles: dict[str, Iterable[str]] = {
        "part": [*(ref.name for ref in refs), *incident.pods, incident.labels.get(_RUN_LABEL, "")],
        "node": incident.nodes,
        "image": incident.images,
        "kind": {*(ref.kind for ref in refs), "Pod" if incident.pods else ""} - {subject.kind},
        "namespace": {ref.namespace for ref in refs} - {subject.namespace},
    }
    return {(role, key(name)) for role, names in roles.items() for name in names if name}


def remember(connection: Connection, incident: Incident, *, before: Incident | None = None) -> None:
    new = names_in(incident) - (names_in(before) if before else set())
    if new and before:
        known = connection.execute(select(parts.c.role, parts.c.name).filter_by(incident=incident.id))
        new -= {(role, name) for role, name in known}
    if new:
        connection.execute(insert(parts), [{"incident": incident.id, "role": r, "name": name} for r, name in new])

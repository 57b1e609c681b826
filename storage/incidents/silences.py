"""Stores silences. They apply to every cluster in the database, and ended ones are kept."""

import hashlib
import json
from typing import Any

from sqlalchemy import Row, bindparam, select, update

from storage.db.database import Database
from storage.db.statements import add_missing
from storage.errors import NotFound
from storage.incidents.actions import Silence
from storage.incidents.documents import storable
from storage.outbox import posts
from storage.tables import silences

_ACTIVE = select(silences).where(silences.c.until > bindparam("now"), silences.c.ended_by == "")
_ACTIVE = _ACTIVE.order_by(silences.c.until, silences.c.id)


class Silences:
    def __init__(self, database: Database) -> None:
        self._database = database

    def add(
        self,
        matchers: tuple[str, ...],
        reason: str,
        *,
        by: str,
        at: float,
        until: float,
        key: str,
        recipients: tuple[str, ...] | None = None,
        announce: bool = False,
    ) -> Silence:
        """Stores a silence. `key` names the request, so a repeated one adds nothing."""
        id = hashlib.sha256(storable(key).encode()).hexdigest()[:8]
        texts = {"matchers": json.dumps(matchers), "reason": storable(reason), "actor": storable(by)}
        limit = None if recipients is None else json.dumps(recipients)
        row = {"id": id, "at": at, "until": until, "recipients": limit, "announce": announce, **texts}
        with self._database.write() as connection:
            add_missing(connection, silences, [row])
        return self.get(id)

    def end(self, id: str, *, by: str, at: float) -> Silence:
        id = self.get(id).id
        running = update(silences).filter_by(id=id, ended_by="").where(silences.c.until > at)
        with self._database.write() as connection:
            if connection.execute(running.values(until=at, ended_by=storable(by))).rowcount:
                posts.announce_end(connection, id, at)
        return self.get(id)

    def get(self, id: str) -> Silence:
        with self._database.read() as connection:
            row = connection.execute(select(silences).filter_by(id=storable(id.strip().lower()))).first()
        if row is None:
            raise NotFound(f"No silence has the id {id!r}. firstfault silence list shows them.")
        return silence_of(row)

    def active(self, now: float) -> list[Silence]:
        """Returns the silences in force, those that end soonest first."""
        with self._database.read() as connection:
            return [silence_of(row) for row in connection.execute(_ACTIVE, {"now": now})]


def silence_of(row: Row[*tuple[Any, ...]]) -> Silence:
    matchers = tuple(json.loads(row.matchers))
    recipients = None if row.recipients is None else tuple(json.loads(row.recipients))
    return Silence(row.id, matchers, row.reason, row.actor, row.at, row.until, row.ended_by, recipients, row.announce)

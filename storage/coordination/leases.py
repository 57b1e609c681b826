"""Elects one of several processes for a job, and lets another take over. Only the database's clock counts."""

import uuid

from sqlalchemy import ColumnElement, Connection, Double, cast, delete, extract, func, select

from storage.db.database import Database
from storage.db.statements import upsert
from storage.errors import StorageError
from storage.tables import feeds, leases


class Lease:
    def __init__(self, database: Database, name: str, seconds: float) -> None:
        self._database = database
        self._name = name
        self._seconds = seconds
        self._holder = uuid.uuid4().hex

    def claim(self) -> bool:
        """Takes or renews the lease, and returns whether this process holds it. Call it several times per lease."""
        with self._database.write() as connection:
            ours = {"holder": self._holder, "until": _now(connection) + self._seconds}
            is_free = (leases.c.holder == self._holder) | (leases.c.until < _now(connection))
            take = upsert(connection, leases).values(name=self._name, **ours)
            taken = take.on_conflict_do_update(index_elements=["name"], set_=ours, where=is_free)
            return connection.scalar(taken.returning(leases.c.name)) is not None

    def release(self) -> None:
        with self._database.write() as connection:
            connection.execute(delete(leases).filter_by(name=self._name, holder=self._holder))

    def check(self, connection: Connection) -> None:
        """Raises unless half of the lease is left, which the request after the transaction needs.

        It is a guard for `Database.guarded`.
        """
        ours = select(leases.c.name).filter_by(name=self._name, holder=self._holder).with_for_update(read=True)
        if connection.scalar(ours.where(leases.c.until > _now(connection) + self._seconds / 2)) is None:
            raise StorageError(f"The lease on {self._name} has run out, or another process has it.", transient=True)


def fed_clusters(database: Database) -> dict[str, bool]:
    """Returns the clusters that workers correlate, each with whether it is a recording."""
    with database.read() as connection:
        return {row.cluster: row.recording for row in connection.execute(select(feeds.c.cluster, feeds.c.recording))}


def _now(connection: Connection) -> ColumnElement[float]:
    if connection.dialect.name == "postgresql":
        return cast(extract("epoch", func.clock_timestamp()), Double)
    return (func.julianday("now", type_=Double) - 2440587.5) * 86400

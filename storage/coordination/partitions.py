"""Stores a worker's claim on a Kafka partition: the epoch that fences former owners, the offset and the feeds."""

from typing import NamedTuple

from sqlalchemy import ColumnElement, Connection, select, update

from storage.clusters import is_given_up, watched_until
from storage.commit import Commit
from storage.db.database import Database
from storage.db.statements import put, upsert
from storage.outbox.queueing import lock_cluster
from storage.store import Store
from storage.tables import feeds, partitions


class Fenced(Exception):
    """Another worker has claimed the partition since. Nothing was written."""


class FeedUpdate(NamedTuple):
    commit: Commit
    recording: bool
    progress: bytes
    origin: bytes | None
    """None keeps the stored one."""


def progress_of(database: Database, cluster: str) -> bytes | None:
    """Returns a cluster's progress to a process that has claimed no partition."""
    with database.read() as connection:
        progress: bytes | None = connection.scalar(select(feeds.c.progress).filter_by(cluster=cluster))
        return progress


class PartitionClaim:
    """Claims a partition by raising its epoch.

    That waits for a former owner's transaction that has checked the epoch, and fails all its others.
    """

    def __init__(self, store: Store, topic: str, partition: int) -> None:
        self._key = {"topic": topic, "partition": partition}
        self._epoch: int | None = None
        self._database = store.database
        self.store = Store(store.database.guarded(self._check))
        """Its every write may raise `Fenced`."""
        with self.store.database.write() as connection:
            first = upsert(connection, partitions).values(**self._key, epoch=1, position=0)
            claim = first.on_conflict_do_update(index_elements=list(self._key), set_={"epoch": partitions.c.epoch + 1})
            row = connection.execute(claim.returning(partitions.c.epoch, partitions.c.position)).one()
        self._epoch = row.epoch
        self.position: int = row.position

    def verify(self) -> None:
        """Raises `Fenced` if another worker has claimed the partition."""
        with self.store.database.write():
            return

    def clusters(self) -> list[str]:
        """Returns the clusters whose signals last came on this partition."""
        with self.store.database.read() as connection:
            return list(connection.scalars(select(feeds.c.cluster).filter_by(**self._key).order_by(feeds.c.cluster)))

    def progress(self, cluster: str) -> bytes | None:
        return self._of_feed(cluster, feeds.c.progress)

    def origin(self, cluster: str) -> bytes | None:
        return self._of_feed(cluster, feeds.c.origin)

    def is_given_up(self, cluster: str) -> bool:
        with self.store.database.read() as connection:
            return is_given_up(connection, cluster)

    def watched_until(self, cluster: str) -> float:
        with self.store.database.read() as connection:
            return watched_until(connection, cluster)

    def commit(self, feed: FeedUpdate) -> bool:
        """Stores a cluster's results with its progress. Returns False if it has been retired or renamed meanwhile."""
        with self._database.write() as connection:
            lock_cluster(connection, feed.commit.cluster)
            if is_in_use := not is_given_up(connection, feed.commit.cluster):
                self.store.apply_within(connection, feed.commit)
                values = {**self._key, "recording": feed.recording, "progress": feed.progress}
                if feed.origin is not None:
                    values["origin"] = feed.origin
                put(connection, feeds, {"cluster": feed.commit.cluster, **values})
            self._check(connection)  # Last, since its lock holds up the partition's other clusters.
        return is_in_use

    def store_position(self, position: int) -> None:
        """Stores the offset before which every cluster's results are committed."""
        with self.store.database.write() as connection:
            connection.execute(update(partitions).filter_by(**self._key).values(position=position))
        self.position = position

    def _of_feed(self, cluster: str, column: ColumnElement[bytes]) -> bytes | None:
        with self.store.database.read() as connection:
            return connection.scalar(select(column).where(feeds.c.cluster == cluster))

    def _check(self, connection: Connection) -> None:
        epoch = select(partitions.c.epoch).filter_by(**self._key).with_for_update()
        if self._epoch is not None and connection.scalar(epoch) != self._epoch:
            raise Fenced

"""Marks clusters as kept by workers, for tests of what comes after a worker."""

from sqlalchemy import delete, insert

from storage.tables import feeds


def feed(store, *clusters, recording=False):
    with store.database.write() as connection:
        connection.execute(delete(feeds).where(feeds.c.cluster.in_(clusters)))
        connection.execute(insert(feeds), [{"cluster": each, "recording": recording} for each in clusters])

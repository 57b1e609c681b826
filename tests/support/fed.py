"""Marks clusters as kept by workers, for tests of what comes after a worker."""

from sqlalchemy import insert

from storage.tables import feeds


def feed(store, *clusters):
    with store.database.write() as connection:
        connection.execute(insert(feeds), [{"cluster": each, "recording": False} for each in clusters])

"""PostgreSQL's used space, which is an estimate."""

import pytest
from sqlalchemy import update

from storage.db.space import measure
from storage.incidents.retention import prune
from storage.store import Store
from storage.tables import incidents
from tests.support.incidents import T0
from tests.support.small_disk import add_history


def test_updated_rows_free_nothing_and_deleted_ones_do(migrated, postgres):
    with Store.open(migrated("postgresql")) as store:
        empty = measure(store.database).used
        add_history(store, T0, range(1, 201), log_bytes=50_000)
        history = measure(store.database).used - empty
        for version in "abc":
            with store.database.write() as connection:
                connection.execute(update(incidents).values(routes_version=version))
        store.database.reclaim()
        assert measure(store.database).used - empty >= 0.95 * history
        assert sum(prune(store.database, "prod", T0 - 100.5 * 86400)) == 100
        store.database.reclaim()
        assert measure(store.database).used - empty == pytest.approx(history / 2, rel=0.2)

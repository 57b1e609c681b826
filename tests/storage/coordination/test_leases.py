import pytest
from sqlalchemy import update

from storage.coordination.leases import Lease
from storage.errors import StorageError
from storage.store import Store
from storage.tables import leases
from tests.support.incidents import T0, opened


def age(store, seconds):
    with store.database.write() as connection:
        connection.execute(update(leases).values(until=leases.c.until - seconds))


def test_one_holds_it_until_it_runs_out_or_is_released(store):
    first, second = (Lease(store.database, "the job", 1_000) for _ in range(2))
    assert [first.claim(), second.claim(), first.claim(), Lease(store.database, "other", 1).claim()] == [
        True,
        False,
        True,
        True,
    ]
    age(store, 1_001)
    assert [second.claim(), first.claim()] == [True, False]
    first.release()
    assert not first.claim()
    second.release()
    assert first.claim()


@pytest.mark.parametrize("taken", [False, True])
def test_a_holder_writes_nothing_once_it_is_nearly_out_or_lost(store, taken):
    lease = Lease(store.database, "the job", 1_000)
    guarded = Store(store.database.guarded(lease.check))
    lease.claim()
    guarded.commit("prod", [opened("a")], watched_until=T0)
    age(store, 1_001 if taken else 600)
    assert Lease(store.database, "the job", 1_000).claim() == taken
    with pytest.raises(StorageError, match="lease on the job"):
        guarded.commit("prod", [opened("b")], watched_until=T0)
    assert len(store.recent("prod", 0)) == 1

from contextlib import closing

from storage.db.changes import Changes
from storage.store import Store
from tests.support.incidents import T0, opened
from tests.support.waiting import wait_until


def test_another_processes_commit_is_a_change_and_a_read_is_none(store, url):
    with closing(Changes(store.database)) as changes, Store.open(url) as other:
        # In PostgreSQL, the commits of other tests count too.
        wait_until(lambda: other.clusters() == [] and not changes.poll(), "a quiet moment")
        other.commit("prod", [opened("web")], watched_until=T0)
        assert changes.poll()


def test_what_cannot_be_checked_counts_as_a_change():
    with Store.open(":memory:") as store, closing(Changes(store.database)) as changes:
        assert [changes.poll(), changes.poll()] == [True, True]

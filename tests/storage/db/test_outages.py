"""What a process that keeps a database open sees when its locks or its access are taken away."""

import threading
import uuid

import pytest
from sqlalchemy import make_url

from storage.coordination import watch_lock
from storage.errors import StorageError
from storage.store import Store
from tests.support.waiting import wait_until


def commits(store):
    try:
        store.commit("prod", [], watched_until=1)
    except StorageError as error:
        if not error.transient:
            raise
        return False
    return True


@pytest.fixture
def lapse(request, url, tmp_path, monkeypatch):
    monkeypatch.setattr(watch_lock, "_CHECK_EVERY", 0.01)
    if url.startswith("sqlite"):
        return lambda: [path.unlink() for path in tmp_path.glob("*.lock")]
    return lambda: request.getfixturevalue("postgres").end_sessions(url)


def test_nothing_is_written_until_a_lapsed_lock_is_taken_again(store, lapse):
    with store.watch_lock("uid:1") as sole:
        guarded, stop = Store(store.database.guarded(sole.check)), threading.Event()
        assert commits(guarded)
        lapse()
        assert not commits(guarded)
        (keeper := threading.Thread(target=sole.keep, args=[stop])).start()
        try:
            wait_until(lambda: commits(guarded), "the lock")
        finally:
            stop.set()
            sole.wake()
            keeper.join()
        with pytest.raises(StorageError, match="Another firstfault watch"), store.watch_lock("uid:1"):
            pass


def test_a_lapsed_lock_that_another_has_taken_is_given_up(store, lapse):
    with store.watch_lock("uid:1") as first:
        lapse()
        with store.watch_lock("uid:1") as second:
            with pytest.raises(StorageError, match="Another firstfault watch"):
                first.keep(threading.Event())
            assert [commits(Store(store.database.guarded(each.check))) for each in (first, second)] == [False, True]


def test_a_sqlite_connection_that_has_become_read_only_is_replaced(tmp_path):
    with Store.open(str(tmp_path / "f.db")) as store:
        with store.database.read() as connection:
            connection.exec_driver_sql("PRAGMA query_only = ON")
        assert [commits(store), commits(store)] == [False, True]


def test_a_password_that_worked_and_is_then_refused_is_waited_for(postgres):
    role, url = f"role_{uuid.uuid4().hex}", make_url(postgres.new_database())
    postgres.execute(f"CREATE ROLE {role} SUPERUSER LOGIN PASSWORD 'old'")
    url = url.set(username=role, password="old").render_as_string(hide_password=False)
    with Store.open(url) as store:
        postgres.execute(f"ALTER ROLE {role} PASSWORD 'new'")
        postgres.end_sessions(url)
        assert not commits(store)
        postgres.execute(f"ALTER ROLE {role} PASSWORD 'old'")
        assert commits(store)

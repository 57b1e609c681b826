import socket
import sqlite3
import subprocess
import sys
import traceback
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest
from sqlalchemy import make_url

from storage.db import engines
from storage.db.paths import data_dir, default_url
from storage.errors import StorageError
from storage.store import Store
from tests.support.incidents import T0, opened
from tests.support.postgres import PASSWORD


def refusal(url, match, **options):
    with pytest.raises(StorageError, match=match) as caught:
        Store.open(url, **options)
    assert "\n" not in str(caught.value)
    assert PASSWORD not in "".join(traceback.format_exception(caught.value))
    return caught.value


def test_a_plain_path_makes_a_private_database_in_wal_mode(tmp_path):
    path = tmp_path / "new" / "odd ?#%20 name" / "f.db"
    with Store.open(str(path)) as store:
        store.commit("prod", [opened()], watched_until=T0)
        modes = {file.name: file.stat().st_mode & 0o777 for file in path.parent.iterdir()}
    assert modes == {"f.db": 0o600, "f.db-wal": 0o600, "f.db-shm": 0o600}
    with closing(sqlite3.connect(path)) as raw:
        assert raw.execute("PRAGMA journal_mode").fetchone() == ("wal",)


def test_the_default_is_in_the_users_data_directory(home):
    Store.open(default_url()).close()
    assert data_dir().is_relative_to(home)
    assert (data_dir() / "firstfault.db").exists()


def test_the_light_modules_do_not_load_sqlalchemy():
    program = "import sys, storage.errors, storage.db.paths; sys.exit('sqlalchemy' in sys.modules)"
    assert subprocess.run([sys.executable, "-c", program]).returncode == 0


def test_a_database_in_memory_is_shared_between_threads():
    with Store.open("sqlite://") as store, ThreadPoolExecutor(1) as pool:
        store.commit("prod", [], watched_until=T0)
        assert pool.submit(store.watched_until, "prod").result() == T0


def test_a_reader_does_not_create_a_database(tmp_path):
    refusal(str(tmp_path / "none" / "f.db"), "There is no database", create=False)
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize(
    ("url", "match"),
    [
        ("", "is empty"),
        (f"://user:{PASSWORD}@db.invalid", "cannot be read"),
        (f"postgresql:/user:{PASSWORD}@db.invalid/name", "cannot be read"),
        (f"postgresql://user:{PASSWORD}@db.invalid:port/name", "cannot be read"),
        (f"host=db.invalid password={PASSWORD}", "cannot be read"),
        (f"postgresql://user:a@{PASSWORD}@db.invalid/name", "%40"),
        (f"mysql://user:{PASSWORD}@db.invalid/name", "SQLite or PostgreSQL, not mysql"),
        (f"postgresql+pg8000://user:{PASSWORD}@db.invalid/name", "driver .* is not available"),
        (f"postgresql+unknown://user:{PASSWORD}@db.invalid/name", "driver .* is not available"),
        ("sqlite+aiosqlite:///f.db", "driver .* is not available"),
        ("sqlite://folder/f.db", "does not belong"),
    ],
)
def test_a_bad_url_is_explained(url, match, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert not refusal(url, match).transient
    assert list(tmp_path.iterdir()) == []


def test_a_path_that_is_no_database_is_explained_and_left_alone(tmp_path):
    notes = tmp_path / "notes.txt"
    notes.write_text("not a database\n" * 100)
    refusal(str(notes), "is not a database")
    refusal(str(tmp_path), "is a folder")
    refusal(str(notes / "f.db"), "Cannot create")
    assert notes.read_text() == "not a database\n" * 100


def test_a_read_only_database_serves_a_reader_but_not_a_watcher(url):
    with Store.open(url) as store:
        store.commit("prod", [], watched_until=T0)
    if url.startswith("sqlite"):
        read_only = url.replace("sqlite:///", "sqlite:///file:") + "?mode=ro&uri=true"
    else:
        read_only = url + "?options=-cdefault_transaction_read_only%3Don"
    assert not refusal(read_only, "cannot be written").transient
    with Store.open(read_only, create=False) as store:
        assert store.watched_until("prod") == T0


def test_a_locked_database_can_be_read_and_is_written_later(tmp_path, monkeypatch):
    monkeypatch.setattr(engines, "LOCK_WAIT", 0.05)
    path = tmp_path / "f.db"
    with Store.open(str(path)) as store:
        with closing(sqlite3.connect(path)) as other:
            other.execute("BEGIN IMMEDIATE")
            assert store.recent("prod", 0) == []
            with pytest.raises(StorageError, match="is locked") as caught:
                store.commit("prod", [opened()], watched_until=T0)
        assert caught.value.transient
        store.commit("prod", [opened()], watched_until=T0)
        assert len(store.recent("prod", 0)) == 1


def test_a_full_database_is_transient(tmp_path):
    with Store.open(str(tmp_path / "f.db")) as store:
        with store.database.read() as connection:
            connection.exec_driver_sql("PRAGMA max_page_count = 1")
        with pytest.raises(StorageError, match="out of space") as caught:
            store.commit("prod", [opened(log="x" * 100_000)], watched_until=T0)
    assert caught.value.transient


def test_a_server_that_is_down_is_transient():
    with socket.socket() as deaf:
        deaf.bind(("127.0.0.1", 0))
        url = f"postgres://user:{PASSWORD}@127.0.0.1:{deaf.getsockname()[1]}/name?password={PASSWORD}"
        assert refusal(url, "cannot be reached").transient


def test_a_wrong_password_or_database_is_not_transient(postgres):
    assert not refusal(postgres.url.replace(PASSWORD, PASSWORD + "x"), "refused the connection").transient
    assert not refusal(postgres.url + "_missing", "does not exist").transient


def test_a_dropped_connection_is_transient_and_is_replaced(postgres):
    url = postgres.new_database()
    drop = f"SELECT pg_terminate_backend(pid, 9000) FROM pg_stat_activity WHERE datname = '{make_url(url).database}'"
    with Store.open(url) as store:
        with pytest.raises(StorageError) as caught, store.database.write() as connection:
            connection.exec_driver_sql("SELECT pg_terminate_backend(pg_backend_pid())")
        assert caught.value.transient
        store.commit("prod", [], watched_until=T0)
        postgres.execute(drop)
        assert store.watched_until("prod") == T0

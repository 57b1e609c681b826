"""The real process, while its real database fails or another `watch` wants it. See `Night`."""

import resource
import sqlite3
from contextlib import closing
from pathlib import Path

import psycopg
import pytest
from sqlalchemy import make_url

from tests.support.night import Night
from tests.support.postgres import postgres_server
from tests.support.side_by_side import side_by_side
from tests.support.watching import kubeconfig_for, token


def assert_refused(night, *flags):
    second = night.on_call.run("watch", *flags)
    assert (second.returncode, "Another firstfault watch" in second.stderr) == (1, True), second.stderr


def sqlite_is_locked(cluster, _postgres, folder):
    with Night(cluster, folder).watched() as night, closing(sqlite3.connect(night.db, timeout=60)) as other:
        other.execute("BEGIN IMMEDIATE")
        night.meanwhile()
        night.logged("Trying again")


def sqlite_cannot_grow(cluster, _postgres, folder):
    if not hasattr(resource, "prlimit"):
        pytest.skip("only Linux can limit the file size of another process")
    with Night(cluster, folder).watched() as night:
        pid, log = night.watch.process.pid, Path(f"{night.db}-wal")
        before = resource.prlimit(pid, resource.RLIMIT_FSIZE)
        resource.prlimit(pid, resource.RLIMIT_FSIZE, (log.stat().st_size, before[1]))
        night.meanwhile()
        night.logged("Trying again")
        assert not night.messages("during")
        resource.prlimit(pid, resource.RLIMIT_FSIZE, before)


def a_second_watch_starts_and_the_lock_file_is_deleted(cluster, _postgres, folder):
    with Night(cluster, folder).watched() as night:
        assert_refused(night)
        for path in folder.glob("*.lock"):
            path.unlink()
        night.meanwhile()
        night.logged("has been taken again")
        assert_refused(night)


def a_second_watch_knows_the_cluster_by_another_identity(cluster, _postgres, folder):
    """An account that may not read `kube-system` has only the server's address to go by."""
    with Night(cluster, folder).watched() as night:
        assert_refused(
            night, "--kubeconfig", kubeconfig_for(cluster, folder, {"token": token(cluster, night.namespace)})
        )
        night.meanwhile()


def a_postgresql_table_is_locked(cluster, postgres, folder):
    with Night(cluster, folder, db=postgres.new_database()).watched() as night, psycopg.connect(night.db) as other:
        other.execute("LOCK TABLE incidents IN EXCLUSIVE MODE")
        night.meanwhile()
        night.logged("is locked")


def postgresql_is_read_only(cluster, postgres, folder):
    """As after a fail-over. A session that began meanwhile stays read-only for as long as it lives."""
    with Night(cluster, folder, db=postgres.new_database()).watched() as night:
        postgres.execute(f"ALTER DATABASE {make_url(night.db).database} SET default_transaction_read_only = on")
        postgres.end_sessions(night.db)
        night.meanwhile()
        night.logged("cannot be written")
        postgres.execute(f"ALTER DATABASE {make_url(night.db).database} RESET default_transaction_read_only")


def postgresql_restarts_and_a_second_watch_starts(cluster, _shared, folder):
    with postgres_server() as postgres, Night(cluster, folder, db=postgres.new_database()).watched() as night:
        assert_refused(night)
        with postgres.stopped():
            night.meanwhile()
            night.logged("cannot be reached")
        night.told("during")
        night.until(lambda: night.watch.output.count("has been taken again") == 2, "both locks")
        assert_refused(night)


def a_second_watch_takes_the_lock_that_the_first_has_lost(cluster, postgres, folder):
    with Night(cluster, folder, db=postgres.new_database()).watched() as night:
        first = night.watch
        with night.frozen():
            postgres.end_sessions(night.db)
            night.meanwhile()
            night.start_watch()
        assert first.process.wait(150) == 1
        assert "Another firstfault watch" in first.output.splitlines()[-1]


@pytest.fixture(scope="module")
def outcomes(request, cluster, postgres):
    return side_by_side(request, lambda scenario, folder: scenario(cluster, postgres, folder))


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "scenario",
    [
        a_postgresql_table_is_locked,
        postgresql_restarts_and_a_second_watch_starts,
        sqlite_is_locked,
        sqlite_cannot_grow,
        postgresql_is_read_only,
        a_second_watch_starts_and_the_lock_file_is_deleted,
        a_second_watch_knows_the_cluster_by_another_identity,
        a_second_watch_takes_the_lock_that_the_first_has_lost,
    ],
)
def test_no_incident_is_lost_repeated_or_falsely_resolved_when(scenario, outcomes):
    outcomes[scenario].result()

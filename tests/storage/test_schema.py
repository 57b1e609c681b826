import re
import subprocess
import sys

import pytest
from alembic.autogenerate import compare_metadata
from alembic.migration import MigrationContext
from alembic.script import ScriptDirectory
from sqlalchemy import create_engine, exc, insert, inspect, text

from storage import schema, tables
from storage.errors import StorageError
from storage.incidents import documents
from storage.store import Store
from tests.support.incidents import T0, incident, opened


@pytest.fixture
def connection(store, url):
    engine = create_engine(url)
    with engine.connect() as connection:
        yield connection
    engine.dispose()


def test_migrations_and_tables_agree(connection):
    ours = {"version_table": schema.VERSION_TABLE, "include_name": lambda name, *_: "search_words" not in str(name)}
    context = MigrationContext.configure(connection, opts=ours)
    assert compare_metadata(context, tables.metadata) == []
    # Alembic compares neither primary keys nor the conditions of partial indexes.
    inspector, option = inspect(connection), f"{connection.dialect.name}_where"
    for table in tables.metadata.tables.values():
        assert inspector.get_pk_constraint(table.name)["constrained_columns"] == table.primary_key.columns.keys()
        found = {index["name"]: index.get("dialect_options", {}) for index in inspector.get_indexes(table.name)}
        for index in table.indexes:
            stored = re.sub(r"[()]|::[a-z ]+", "", str(found[index.name].get(option)))
            assert stored == str(index.dialect_kwargs.get("sqlite_where"))


def test_the_revision_is_the_last_migration_and_revisions_sort_by_age():
    revisions = [script.revision for script in ScriptDirectory(str(schema.MIGRATIONS)).walk_revisions()]
    assert revisions[0] == schema.REVISION
    assert revisions == sorted(revisions, reverse=True)


def test_the_database_itself_allows_one_open_incident_per_subject(store, connection):
    store.commit("prod", [opened()], watched_until=T0)
    add = insert(tables.incidents).values(topic="any")
    connection.execute(add, documents.to_row(incident(id="1111111111", resolved_at=T0)))
    with pytest.raises(exc.IntegrityError):
        connection.execute(add, documents.to_row(incident(id="2222222222")))


def test_a_database_from_a_newer_release_is_refused(connection, url):
    connection.execute(text(f"UPDATE {schema.VERSION_TABLE} SET version_num = '9999'"))
    connection.commit()
    with pytest.raises(StorageError, match=r"newer firstfault.*Upgrade firstfault"):
        Store.open(url)


def test_processes_that_start_together_migrate_once(url):
    program = (
        "import sys, alembic.command, psycopg; from storage.store import Store; print(flush=True); input(); "
        "store = Store.open(sys.argv[1]); print(store.cluster_name(['uid:1'], 'prod')); store.close()"
    )
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True}
    processes = [subprocess.Popen([sys.executable, "-c", program, url], **pipes) for _ in range(3)]
    for process in processes:
        process.stdout.readline()
    for process in processes:
        print(file=process.stdin, flush=True)
    assert [process.communicate()[0] for process in processes] == ["prod\n"] * 3


def test_a_document_of_the_first_release_still_reads():
    """If this fails, give the new field a default or write a migration. Do not change the document."""
    document = """{"id": "63af3a9e54", "cluster": "prod",
        "subject": {"group": "batch", "kind": "Job", "namespace": "ml", "name": "train"},
        "pattern": "crash-loop", "cause": "oom-killed", "severity": "warning", "fixer": "owner",
        "onset": 1.0, "opened_at": 2.0, "updated_at": 3.0, "resolved_at": 3.0, "resolution": "deleted",
        "title": "t", "summary": "s", "explanation": "e", "evidence": ["v"], "log": "l",
        "commands": [{"command": "kubectl get pods", "why": "w", "mutates": false}],
        "affected": [{"group": "", "kind": "Pod", "namespace": "ml", "name": "p"}],
        "failed_at": 2.0, "critical_since": 2.0, "earlier_causes": ["killed"],
        "out_of_sight": [{"group": "", "kind": "Pod", "namespace": "*"}],
        "parent": null, "reopenings": 1, "family": "f", "labels": {"a": "b"},
        "tree": [{"ref": {"group": "", "kind": "Pod", "namespace": "ml", "name": "p"}, "depth": 1, "failing": true}],
        "pods": ["p"], "nodes": ["n"], "images": ["i"], "revision": "r", "gpus": 1.0, "gpu_hours": 0.5}"""
    found = documents.from_document(document)
    assert (str(found.subject), found.resolution, found.gpu_hours) == ("Job ml/train", "deleted", 0.5)
    assert (found.commands[0].command, found.tree[0].failing, found.nodes) == ("kubectl get pods", True, ("n",))
    assert (found.final, found.earlier_causes, found.out_of_sight[0].kind) == (True, ("killed",), "Pod")

"""What an earlier schema holds is all there, and still means the same, in the present one."""

import pytest
from alembic import command
from alembic.config import Config
from sqlalchemy import MetaData, create_engine, insert

from notify.routing.router import Router
from notify.routing.settings import Policy
from notify.routing.targets import Targets
from storage import schema
from storage.attempts import cost
from storage.errors import StorageError
from storage.incidents import documents
from storage.store import IncidentFilter, Store
from tests.support.incidents import T0, incident


def write_first_schema(url, **rows):
    engine = create_engine(url)
    with engine.begin() as connection:
        config = Config(attributes={"connection": connection})
        config.set_main_option("script_location", str(schema.MIGRATIONS))
        command.upgrade(config, "0001")
        tables = MetaData()
        tables.reflect(connection)
        for name, some in rows.items():
            connection.execute(insert(tables.tables[name]), some)
    engine.dispose()


def test_a_pending_migration_is_named_and_not_run(url):
    write_first_schema(url)
    for _ in range(2):
        with Store.open_unchanged(url) as store:
            store.check_writable()
            assert store.pending_migration() == ("0001", schema.REVISION)
    with Store.open(url) as store:
        assert store.pending_migration() is None


def test_opening_unchanged_creates_no_file_and_no_table(tmp_path):
    path = tmp_path / "firstfault.db"
    with pytest.raises(StorageError, match="There is no database"):
        Store.open_unchanged(str(path))
    assert not path.exists()
    path.touch()
    with Store.open_unchanged(str(path)) as store:
        assert store.pending_migration() == (None, schema.REVISION)


def test_messages_from_before_routing_are_kept_up_and_not_posted_again(url):
    own, listed, unsent = incident("own", pods=("own-0",)), incident("listed"), incident("unsent")
    inventory = f"inventory-{listed.id}"
    message = {"sink": "slack", "destination": "Slack #a", "marker": "m", "channel": "C1", "reference": "1.0"}
    write_first_schema(
        url,
        clusters=[{"name": "prod", "watched_until": T0}],
        incidents=[
            documents.to_row(each) | {"topic": topic or each.id, "inventory": topic}
            for each, topic in [(own, None), (listed, inventory), (unsent, None)]
        ],
        messages=[message | {"topic": each, "fingerprint": "f", "covers": 1} for each in (own.id, inventory)],
        deliveries=[{"topic": inventory, "at": T0, "destination": "Slack #a", "outcome": "posted", "detail": ""}],
        outbox=[{"cluster": "prod", "incident": unsent.id, "topic": unsent.id, "at": T0, "kind": "opened", "note": ""}],
    )
    with Store.open(url) as store:
        assert store.search(IncidentFilter(involving="own-0")) == store.search(IncidentFilter(text="own")) == [own]
        assert [each.outcome for each in store.deliveries(listed.id)] == ["posted"]
        Router(store, "prod", Policy(), Targets(channel="a")).route(T0)
        outbox = store.outbox("prod", "slack")
        topics = [outbox.load(each.topic) for each in outbox.waiting(T0)]
        assert {each.name: ([entry.kind for entry in each.entries], each.message is None) for each in topics} == {
            own.id: (["updated"], False),
            inventory: (["updated"], False),
            unsent.id: (["opened"], True),
        }


def test_the_gpu_hours_of_incidents_without_attempts_stay_and_count_once(url):
    def stored(name, start, end, hours, **fields):
        times = {"onset": T0 + start * 3600, "opened_at": T0 + start * 3600, "updated_at": T0 + end * 3600}
        return incident(name, **{"resolved_at": times["updated_at"], "gpu_hours": hours} | times | fields)

    larger = stored("larger", 1, 3, 16)
    part = stored("part", 0, 2, 8, parent=larger.id)
    failed = stored("failed", 0, 24, 6, failed_at=T0 + 2 * 3600)
    still = stored("still", 4, 5, 2, resolved_at=None, gpus=2.0)
    every = [larger, part, failed, still, stored("brief", 1, 1, 0.5), stored("free", 1, 2, 0)]
    write_first_schema(
        url,
        clusters=[{"name": "prod", "watched_until": T0 + 30 * 3600}],
        incidents=[documents.to_row(each) | {"topic": each.id} for each in every],
    )
    with Store.open(url) as store:
        hours = store.gpu_hours([each.id for each in every])
        assert [hours[each.id] for each in every] == pytest.approx([16 + 4, 8, 6, 2 + 2 * 25, 0.5, 0])
        later = cost.lost_by_namespace(store.database, "prod", T0 + 3 * 3600)
        assert later == {("vision", "held"): pytest.approx(52)}

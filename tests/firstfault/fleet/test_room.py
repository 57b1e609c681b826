"""The real `serve`, on a PostgreSQL that is near its stated capacity."""

import json
import shlex
import time

from storage.db.space import measure
from storage.store import IncidentFilter, Store
from tests.support.browser import Serve
from tests.support.fake_slack import FakeSlack
from tests.support.fed import feed
from tests.support.program import run
from tests.support.small_disk import add_history
from tests.support.waiting import wait_until


def test_a_fleet_is_told_once_of_its_shared_database(migrated, redis, home):
    redis.flush()
    db = migrated("postgresql")
    with FakeSlack() as slack, Store.open(db) as store:
        for cluster in ("demo", "eu", "us"):
            add_history(store, time.time(), range(1, 61), cluster=cluster, log_bytes=100_000)
        feed(store, "eu", "us")
        feed(store, "demo", recording=True)
        settings = {"db": db, "redis": {"url": redis.url}, "slack": {"channel": slack.channel}}
        settings |= {"storage": {"capacity": int(measure(store.database).used / 0.85)}, "timing": {"recovery": 2}}
        (home / "firstfault.yaml").write_text(json.dumps(settings))
        with Serve(env={"SLACK_BOT_TOKEN": slack.token, "FIRSTFAULT_SLACK_API_URL": slack.api_url}):
            (message,) = wait_until(lambda: slack.messages)
            (incident,) = store.search(IncidentFilter(cause="database-full"))
            assert incident.cluster in ("eu", "us")
            assert run(*shlex.split(incident.commands[-1].command)[1:]).returncode == 0
            wait_until(lambda: message.text.startswith("✅"))
        assert slack.messages == [message]

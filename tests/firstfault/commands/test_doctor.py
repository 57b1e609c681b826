import json
import shutil
import threading
import uuid

import psycopg
import pytest
from sqlalchemy import make_url

from firstfault.commands import doctor
from firstfault.settings import Settings
from storage.errors import StorageError
from storage.store import Store
from tests.support.alertmanager import alertmanager
from tests.support.fake_slack import FakeSlack
from tests.support.on_call import OnCall
from tests.support.program import run
from tests.support.released import DATABASES
from tests.support.watching import allow, kubeconfig_for, token


@pytest.fixture
def slack():
    with FakeSlack() as slack:
        yield slack
    assert not [call for call in slack.calls if call.startswith("chat.")]


def findings(done, verdict):
    assert ("secret" not in done.stdout, done.stderr) == (True, "")
    return [line[8:] for line in done.stdout.splitlines() if line.startswith(f"  {verdict}")]


@pytest.mark.usefixtures("needs_server")
def test_a_sound_set_up_passes(cluster, slack, home):
    slack.add_channel("team", private=True)
    slack.add_user("lee", email="lee@corp.example")
    with alertmanager() as server:
        sinks = [{"type": "alertmanager", "name": "am", "url": server.url}]
        done = OnCall(cluster, slack, home, sinks=sinks, routes=[{"to": ["#team", "lee@corp.example", "am"]}]).run(
            "doctor"
        )
        assert server.alerts() == []
    assert (done.returncode, findings(done, "warn"), len(findings(done, "ok"))) == (0, [], 8)


def test_each_fault_comes_with_its_remedy_and_hides_no_other(cluster, slack, home):
    slack.add_channel("uninvited", member=False)
    slack.scopes -= {"channels:history"}
    routes = [{"to": ["#uninvited", "pager"], "mention": "gone@corp.example"}]
    sinks = [{"type": "pagerduty", "name": "pager", "url": slack.api_url}]
    on_call = OnCall(
        cluster, slack, home, db=str(home), env={"SLACK_APP_TOKEN": "xapp-old"}, routes=routes, sinks=sinks
    )
    allow(cluster, on_call.namespace, "pods")
    limited = kubeconfig_for(cluster, home, {"token": token(cluster, on_call.namespace)})
    done = on_call.run("doctor", "--kubeconfig", limited)
    expected = ["events", "is a folder", "/invite", "gone@corp.example", "Set SLACK_APP_TOKEN", "PAGERDUTY_ROUTING_KEY"]
    assert [part in line for part, line in zip(expected, findings(done, "FAIL"), strict=True)] == [True] * 6
    warnings = " ".join(findings(done, "warn"))
    assert (done.returncode, "Cannot get pods/log" in warnings, "may appear twice" in warnings) == (1, True, True)


def test_with_nothing_set_up_it_says_where_to_begin(home):
    (home / "firstfault.yaml").write_text(json.dumps({"kubeconfig": str(home / "missing")}))
    done = run("doctor")
    assert (done.returncode, len(findings(done, "FAIL")), "docs/slack.md" in findings(done, "warn")[0]) == (1, 1, True)


def test_no_check_waits_for_another_and_the_order_is_kept(monkeypatch, capsys):
    last_is_done = threading.Event()

    def slow(_settings):
        yield doctor.CheckResult("ok" if last_is_done.wait(60) else "FAIL", "slow")

    def last(_settings):
        yield doctor.CheckResult("ok", "quick")
        last_is_done.set()

    monkeypatch.setattr(doctor, "_cluster", slow)
    monkeypatch.setattr(doctor, "_redis", last)
    assert doctor.doctor(Settings())
    titles = [line for line in capsys.readouterr().out.splitlines() if line.isalpha()]
    assert titles == ["Cluster", "Database", "Slack", "Redis"]


def test_a_bug_in_a_check_does_not_pass_for_success(monkeypatch):
    monkeypatch.setattr(doctor, "_cluster", lambda _settings: (1 / 0 for _ in "a"))
    with pytest.raises(ZeroDivisionError):
        doctor.doctor(Settings(db=":memory:"))


def checked(db):
    first, *_others = doctor._database(Settings(db=str(db)))
    return first


def test_a_missing_database_is_not_created(home):
    (home / "empty.db").touch()
    results = [checked(home / path) for path in ("new/firstfault.db", "empty.db", "empty.db/firstfault.db")]
    assert [result.verdict for result in results] == ["ok", "ok", "FAIL"]
    assert ((home / "new").exists(), (home / "empty.db").stat().st_size) == (False, 0)


def test_a_database_of_the_last_release_is_not_migrated(home):
    path = shutil.copyfile(min(DATABASES.glob("*/sqlite.db")), home / "firstfault.db")
    with Store.open_unchanged(str(path)) as store:
        pending = store.pending_migration()
        verdict, text = checked(path)
        assert (verdict, f"has schema {pending.current}" in text, store.pending_migration()) == ("warn", True, pending)
    Store.open(str(path)).close()
    assert checked(path) == ("ok", f"{path} can be written, and its schema is current.")


def test_postgresql_is_left_as_it_is_and_the_right_to_migrate_is_checked(postgres):
    url, user = postgres.new_database(), f"user_{uuid.uuid4().hex}"
    postgres.execute(f"CREATE ROLE {user} LOGIN PASSWORD 'secret'")
    limited = make_url(url).set(username=user, password="secret").render_as_string(hide_password=False)
    with psycopg.connect(url, autocommit=True) as connection:
        connection.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
        assert "has no tables yet" in checked(url).text
        with pytest.raises(StorageError, match="cannot create or alter"):
            checked(limited)
        connection.execute(min(DATABASES.glob("*/postgresql.sql")).read_text(encoding="utf-8"))
        connection.execute(f"GRANT ALL ON SCHEMA public TO {user}; GRANT ALL ON ALL TABLES IN SCHEMA public TO {user}")
    with pytest.raises(StorageError, match="owns the tables"):
        checked(limited)
    assert checked(url).verdict == checked(url).verdict == "warn"

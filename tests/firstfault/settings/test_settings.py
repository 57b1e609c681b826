import json
from pathlib import Path

import pytest

from firstfault.errors import UsageError
from firstfault.settings import load
from tests.support.objects import START, finished, obj, pod
from tests.support.program import run

ALERTMANAGER = "routes: [{to: a}]\nsinks:\n- type: alertmanager\n  name: a\n  url: http://a\n"


@pytest.fixture
def write(home, monkeypatch):
    monkeypatch.chdir(home)
    return (home / "firstfault.yaml").write_text


def test_flags_beat_the_environment_which_beats_the_file(write, monkeypatch):
    write("db: file.db\ncluster: file\ncontext: file\nslack: {channel: file, api_url: 'http://file'}\nlogs:\n")
    monkeypatch.setenv("FIRSTFAULT_DB", "env.db")
    monkeypatch.setenv("FIRSTFAULT_SLACK_CHANNEL", "env\n")
    monkeypatch.setenv("FIRSTFAULT_CLUSTER", "")
    settings = load(None, {"db": "flag.db", "slack.channel": None, "logs.enabled": False})
    assert (settings.db, settings.cluster, settings.logs.enabled) == ("flag.db", "file", False)
    assert (settings.slack.channel, settings.slack.api_url) == ("env", "http://file")


def test_the_default_database_is_in_the_users_data_directory(write, home):
    assert Path(load(None).db).is_relative_to(home)


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("clustre: a", "no setting clustre.*cluster"),
        ("slack: {token: a}", "no setting slack.token.*SLACK_BOT_TOKEN"),
        ("timing: {settle: soon}", "timing.settle"),
        ("timing: {recovery: -1}", "timing.recovery"),
        ("timing: {recovery: .nan}", "timing.recovery"),
        ("namespaces: {one: two}", "takes names of namespaces"),
        ("logs: {namespaces: [Team A]}", r"logs.namespaces\[0\] takes"),
        ("signatures: [{match: '(', cause: a}]", r"signatures\[0\].*regular expression"),
        ("signatures: [{match: a, cause: a, colour: red}]", "no setting .*colour.*explanation"),
        ("kinds: [{group: a, kind: A, plural: as, phase: phase}]", "phase takes a path"),
        ("kafka:\n  password: @hunter2", "line 2: .*starts with @"),
        ("kafka: {password: #hunter2}", "line 1: .*starts with #"),
        ("prometheus: {url: 'host:9090'}", "prometheus.url takes a URL"),
        ("prometheus: {url: 'http://me:hunter2@host'}", "no login or query"),
        ("prometheus: {url: 'http://host?key=hunter2'}", "no login or query"),
        ("prometheus: {labels: {'a}': b}}", "labels' names"),
        (ALERTMANAGER + "  username: ana", "both username and password_env"),
        (ALERTMANAGER + "  username: ana\n  password_env: A\n  token_env: B", "either token_env"),
        (ALERTMANAGER + "  labels: {severity: page}", "other than alertname"),
        (ALERTMANAGER + "  labels: {my-team: ml}", "labels' names"),
        ("timing: {final: 10d}\nretention: 8d", "line 2: retention takes at least 10d"),
        ("- a", "keys and values"),
        ("db: 'postgresql://u:hunter2@h", "line 1: is not valid YAML"),
    ],
)
def test_a_bad_file_is_refused_by_name(write, text, complaint):
    write(text)
    with pytest.raises(UsageError, match=complaint) as refusal:
        load(None)
    assert "hunter2" not in str(refusal.value)


def test_a_kind_and_a_signature_from_the_file_reach_the_diagnosis(write, home):
    write("""
kinds:
  - {group: example.com, kind: Widget, plural: widgets, phase: status.stage, failed: [Broken]}
signatures:
  - {match: 'license \\d+ expired', cause: license-expired}
""")
    widget = obj("Widget", "w", status={"stage": "Broken"})
    objects = [widget, pod("p", finished(1, START, message="license 7 expired"), owner=widget)]
    (incident,) = json.loads(run("explain", "--json", "-", input=json.dumps(objects)).stdout)["incidents"]
    assert (incident["kind"], incident["pattern"], incident["cause"]) == ("Widget", "failed", "license-expired")
    assert "kubectl describe widgets.example.com/w -n ml" in [each["command"] for each in incident["commands"]]

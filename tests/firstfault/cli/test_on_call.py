"""Acts, silences and routes on the command line, with no `watch` running."""

import json
import os
import pty
import shutil
import subprocess
import time

import pytest
import yaml

from correlate.incident import Contact, Ref
from firstfault.errors import UsageError
from firstfault.settings import load
from storage.store import Store
from tests.support.forked import Forked
from tests.support.incidents import opened, then
from tests.support.program import PROGRAM, run

ID = opened().incident.id
PAGER = {"type": "pagerduty", "name": "pager"}


@pytest.fixture(autouse=True)
def stored(home, monkeypatch, migrated_sqlite):
    shutil.copy(migrated_sqlite, home / "test.db")
    monkeypatch.setenv("FIRSTFAULT_DB", str(home / "test.db"))
    with Store.open(str(home / "test.db")) as store:
        store.commit(
            "prod", [opened(severity="critical", contact=Contact(channel="general"))], watched_until=time.time()
        )


def shown():
    return json.loads(run("show", ID, "--json").stdout)


def test_each_act_goes_into_the_timeline_with_its_actor():
    assert "Acknowledged by sam" in run("ack", ID[:4], env={"LOGNAME": "sam"}).stdout
    assert run("ack", ID).stdout.startswith("Nothing changed.")
    run("snooze", ID, "tomorrow", "--as", "kim")
    assert "Snoozed:" in run("handover").stdout
    run("resolve", ID, "--as", "lee", "--note", "raised the limit")
    one = shown()
    assert (one["state"], one["resolution"], one["snoozed"]["until"][10:]) == ("resolved", "manual", "T09:00:00Z")
    assert [each["id"] for each in json.loads(run("handover", "--json").stdout)["resolved"]] == [ID]
    run("wrong", ID, "--as", "lee")
    run("reopen", ID, "--as", "lee")
    one = shown()
    assert (one["state"], one["acknowledged"], one["marked_wrong"]["cause"]) == ("open", None, "oom-killed")
    assert [each["actor"] for each in one["timeline"]] == ["firstfault", "sam", "kim", "lee", "lee", "lee"]
    assert one["timeline"][3]["note"] == "Resolved by lee (command line): raised the limit"


def test_a_silence_is_added_listed_and_ended():
    assert (
        "It covers 1 open incident" in run("silence", "label.team=vision", "1h30m", "new", "disk", "--as", "sam").stdout
    )
    (silence,) = json.loads(run("silence", "--json").stdout)["silences"]
    assert (silence["matchers"], silence["reason"], silence["by"]) == (["label.team=vision"], "new disk", "sam")
    assert silence["id"] in json.loads(run("route", ID, "--json").stdout)["held"]
    assert "was ended by kim" in run("silence", "end", silence["id"], "--as", "kim").stdout
    assert run("silence", "list").stdout == "No silence is in force.\n"


@pytest.mark.parametrize(
    ("arguments", "status", "problem"),
    [
        (["snooze", ID, "2020-01-01"], 2, "must end in the future"),
        (["snooze", ID, "999w"], 2, "within a year"),
        (["ack", "ffff"], 1, "No incident"),
        (["silence", "severity=bad", "1h"], 2, "there is no severity 'bad'"),
        (["silence", "namespace=", "1h"], 2, "lacks a value"),
        (["silence", "namespace=a"], 2, "and then an end"),
        (["why", "nothing"], 1, "No incident involves"),
        (["why", "speech/mnist"], 1, "No incident involves 'speech/mnist'"),
        (["incidents", "--since", "1d", "--since", "2d"], 2, "both '1d' and '2d'"),
        (["incidents", "--severity", "critical", "warning"], 2, "with a comma"),
        (["incidents", "--since", "yesterday", "--until", "today", "14:00"], 2, "quotes"),
        (["incidents", "--severity", "critical,dire"], 2, "'dire' is not one of"),
        (["incidents", "-n", "vision", "-n", "visoin"], 0, "no such namespace"),
        (["report", "-n", "vision", "-n", "visoin"], 2, "no such namespace"),
        (["report", "--week", "this", "--week", "last"], 2, "Give it once"),
        (["snooze", ID, "2h", "lunch"], 2, "--note"),
        (["report", "--json", "--format", "html"], 2, "only one of"),
        (["incidents", "--cause", "oom-kiled"], 0, "There is no cause 'oom-kiled'"),
        (["demo", "--slack-channel", "ml"], 2, "needs --send"),
    ],
)
def test_a_mistake_is_one_line(arguments, status, problem):
    done = run(*arguments)
    assert (done.returncode, problem in done.stderr, done.stderr.count("\n")) == (status, True, 1)


@pytest.mark.parametrize(
    ("end", "until", "echo"),
    [
        ("{day}T09:00", "00:00", "09:00 JST"),
        ("{day} 14:20", "05:20", "14:20 JST"),
        ("{day} 09:00 UTC", "09:00", "18:00 JST"),
    ],
)
def test_a_silence_ends_in_the_zone_of_the_settings_and_keeps_its_reason(home, end, until, echo):
    (home / "firstfault.yaml").write_text("timezone: Asia/Tokyo")
    day = time.strftime("%Y-%m-%d", time.gmtime(time.time() + 5 * 86400))
    assert (
        f"until {day} {echo}: disk swap"
        in run("silence", "node=x", *end.format(day=day).split(), "disk", "swap").stdout
    )
    (silence,) = json.loads(run("silence", "--json").stdout)["silences"]
    assert (silence["until"], silence["reason"]) == (f"{day}T{until}:00Z", "disk swap")


@pytest.mark.parametrize(("flags", "typed", "added"), [([], "n", 0), ([], "y", 1), (["--yes"], "n", 1)])
def test_a_long_silence_is_confirmed_at_a_terminal(home, flags, typed, added):
    keyboard, terminal = pty.openpty()
    os.write(keyboard, f"{typed}\n".encode())
    command, errors = [PROGRAM, "silence", "node=x", "7d", *flags], home / "errors"
    streams = {"stdin": os.ttyname(terminal), "stdout": os.devnull, "stderr": errors}
    code, said = Forked(command, env=dict(os.environ), cwd=home, **streams).wait(120), errors.read_text()
    os.close(keyboard), os.close(terminal)
    assert ("can hide critical incidents for 7 d" in said, code) == (not flags, 1 - added)
    assert "Traceback" not in said
    assert len(json.loads(run("silence", "--json").stdout)["silences"]) == added


@pytest.mark.parametrize(
    ("flags", "names"),
    [
        ("--severity critical --severity warning", ["etl", "mnist"]),
        ("--severity Critical,info", ["mnist", "notebook"]),
        ("-n vision -n ads --kind jobs,tfjob", ["etl", "mnist"]),
        ("--name etl --name note*", ["etl", "notebook"]),
        ("--severity critical, warning", ["etl", "mnist"]),
        ("--since 2020-01-01 09:00 --severity info", ["notebook"]),
        ("--since 90 years --name etl memory", ["etl"]),
        ("--state open --state resolved", ["etl", "mnist", "notebook"]),
    ],
)
def test_a_repeated_filter_keeps_each_value(home, flags, names):
    etl = opened("etl", subject=Ref("batch", "Job", "ads", "etl"), tree=())
    notebook = opened("notebook", subject=Ref("kubeflow.org", "Notebook", "ads", "notebook"), severity="info", tree=())
    with Store.open(str(home / "test.db")) as store:
        store.commit("prod", [etl, notebook, then(notebook, "resolved")], watched_until=time.time())
    found = json.loads(run("incidents", "--json", *flags.split()).stdout)["incidents"]
    assert sorted(incident["name"] for incident in found) == names


def test_an_ambiguous_id_exits_with_2(home):
    with Store.open(str(home / "test.db")) as store:
        store.commit("prod", [opened("twin", id=ID[:4] + "000000")], watched_until=time.time())
    done = run("show", ID[:4])
    assert (done.returncode, "Several ids" in done.stderr) == (2, True)


@pytest.mark.parametrize("arguments", [["incidents", "--json"], ["show", ID]])
def test_a_closed_pipe_ends_it_quietly(arguments):
    reader, writer = os.pipe()
    os.close(reader)
    env = os.environ | {"PYTHONUNBUFFERED": "1"}
    done = subprocess.run([PROGRAM, *arguments], stdout=writer, stderr=subprocess.PIPE, env=env)
    os.close(writer)
    assert (done.returncode, done.stderr) == (141, b"")


def test_route_says_where_and_why_and_needs_no_secret(home):
    settings = {
        "slack": {"channel": "ml-alerts"},
        "sinks": [PAGER | {"logs": False}],
        "routes": [
            {"name": "platform", "match": {"fixer": "platform"}, "to": "pager"},
            {"match": {"severity": "critical"}, "to": "#urgent", "mention": "@here", "continue": True},
        ],
        "escalation": {"steps": [{"after": "30m", "to": "pager"}]},
    }
    (home / "firstfault.yaml").write_text(yaml.safe_dump(settings))
    assert [line.strip() for line in run("route", ID).stdout.splitlines()[2:] if line] == [
        "Rules:",
        "The annotation firstfault/channel: general is ignored: annotations.channels does not allow it.",
        "Route platform does not match: its fixer is owner.",
        "Route 2 matches, and continues.",
        "The default route takes it.",
        "Goes to:",
        "Slack #urgent, mentioning @here. Route 2.",
        "Slack #ml-alerts. The default route.",
        "Unless acknowledged:",
        "After 15 min: a reminder.",
        "After 30 min: PagerDuty (pager), without log text.",
    ]


def test_a_channel_in_a_route_needs_the_bot(home):
    (home / "firstfault.yaml").write_text("routes: [{to: '#team'}]")
    assert "which only the Slack bot can reach" in run("watch", "--kubeconfig", home / "none").stderr


@pytest.mark.parametrize(
    ("text", "problem"),
    [
        ("routes: [{match: {namespaces: a}}]", r"no setting routes\[0\].match.namespaces. Did you mean namespace"),
        ("routes: [{goes_on: true}]", "keys there are: name, match, to, mention, continue"),
        ("routes: [{match: {severity: high}}]", "takes info, warning or critical"),
        ("routes: [{match: {cause: oomkilled}}]", "Did you mean oom-killed"),
        ("routes: [{to: defualt}]", "names no sink. Did you mean default"),
        ("routes:\n- to: #team", "in quotes"),
        ("routes: [{mention: dana}]", "mention takes a user group"),
        ("routes: [{to: default}, {to: owner}]", "none after it is reached"),
        ("sinks: [{type: pagerduty, name: pager}]", "no route or escalation step sends to sinks"),
        ("sinks: [{type: pagerduty, name: default}]", "other than default"),
        (
            "sinks: [{type: pagerduty, name: p, routing_key: hunter2}]",
            "no setting .*routing_key. .*routing_key_env",
        ),
        ("sinks: [{type: email, name: p}]", "sinks"),
        ("escalation: {steps: [{after: soon}]}", "takes a length of time"),
        ("quiet_hours: [{from: '25:00'}]", "takes a time of day"),
        ("quiet_hours: [{days: [someday]}]", "days"),
        ("timezone: ../Mars", "takes a time zone"),
        ("links: [{title: a, url: 'https://{name}/x'}]", "fixed host"),
        ("links: [{title: a, url: 'https://a.example/{name.__class__}'}]", "can hold only"),
        ("links: [{title: a, url: 'https://a.example/{'}]", "links"),
        ("slack: {allowed_users: [dana]}", "takes members' IDs"),
        ("slack: {channel_namespaces: {team: a}}", "IDs"),
    ],
)
def test_a_setting_that_could_not_work_is_refused(home, text, problem):
    (home / "settings.yaml").write_text(text)
    with pytest.raises(UsageError, match=problem) as caught:
        load(home / "settings.yaml")
    assert "hunter2" not in str(caught.value)

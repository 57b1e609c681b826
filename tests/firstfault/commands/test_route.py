"""`route` with a made-up incident, which needs no database."""

import json

import pytest

from tests.support.program import run

SETTINGS = """
cluster: prod
slack: {channel: ml-alerts}
annotations: {owners: "*@example.com"}
routes:
  - {match: {namespace: nlp, cluster: prod}, to: team-nlp}
  - {match: {kind: PyTorchJob, labels: {team: ads}}, to: owner}
  - {match: {fixer: platform, node: "gpu-*"}, to: platform}
quiet_hours: [{days: weekends}]
escalation: {steps: [{after: 30m, to: ml-leads, mention: "@ml-oncall"}]}
"""


@pytest.fixture(autouse=True)
def _settings(home):
    (home / "firstfault.yaml").write_text(SETTINGS)


def route(words):
    return json.loads(run("route", "--json", *words.split()).stdout)


def test_it_says_what_it_assumed_and_who_hears_when():
    lines = [line.strip() for line in run("route", "severity=critical", "namespace=nlp").stdout.splitlines() if line]
    assert lines == [
        "An incident with severity=critical namespace=nlp fixer=owner cluster=prod, and no silence",
        "Rules:",
        "Route 1 matches.",
        "Goes to:",
        "Slack #team-nlp. Route 1.",
        "Unless acknowledged:",
        "After 15 min: a reminder.",
        "After 30 min: Slack #ml-leads, mentioning @ml-oncall.",
    ]


@pytest.mark.parametrize(
    ("words", "target"),
    [
        ("namespace=nlp cluster=test", "#ml-alerts"),
        ("kind=pytorchjobs label.team=ads owner=lee@example.com", "lee@example.com"),
        ("cause=watcher-silent node=gpu-1,gpu-2", "#platform"),
        ("cause=oom-killed node=gpu-1", "#ml-alerts"),
    ],
)
def test_its_keys_decide_the_route(words, target):
    assert [one["target"] for one in route(words)["targets"]] == [f"Slack {target}"]


def test_quiet_hours_apply_at_the_given_time():
    held = [route(words)["held"] for words in ("at=saturday 14:00", "at=tuesday", "at=saturday severity=critical")]
    assert [text and text[:11] for text in held] == ["Quiet hours", None, None]


@pytest.mark.parametrize(
    ("words", "advice"),
    [
        ("severty=critical", "Did you mean severity?"),
        ("team=ads", "Did you mean label.team?"),
        ("cause=OOMKilled", "Did you mean oom-killed?"),
        ("severity=high", "info, warning, critical"),
        ("namespace=a,b", "plain values"),
        ("name=a name=b", "twice"),
        ("at=soon", "saturday 14:00"),
    ],
)
def test_a_wrong_word_is_refused(words, advice):
    done = run("route", *words.split())
    assert (done.returncode, advice in done.stderr) == (2, True)

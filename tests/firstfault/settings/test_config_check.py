"""`config check` finds everything in one run, and quotes no secret."""

import json
import re
from datetime import time
from pathlib import Path

import pytest

from firstfault.settings import Settings, check, load
from firstfault.settings.doubts import doubts
from firstfault.settings.forms import FORMS
from firstfault.settings.problems import in_order
from firstfault.settings.shapes import section_of
from tests.support.program import run
from tests.support.settings import SECTIONS, places

TYPED = Path(__file__).with_name("typed")


@pytest.fixture
def problems(home):
    def problems(text):
        (home / "s.yaml").write_text(text)
        checked = check(home / "s.yaml")
        found = in_order([*checked.read.problems, *doubts(checked)])
        return [str(problem).removeprefix(f"{home / 's.yaml'}, ") for problem in found]

    return problems


def test_a_new_users_file_means_what_it_says():
    done = run("config", "check", TYPED / "natural.yaml")
    assert (done.returncode, done.stdout) == (0, f"{TYPED / 'natural.yaml'} is valid.\n")
    settings = load(TYPED / "natural.yaml")
    (step,), (nights, weekends) = settings.escalation.steps, settings.quiet_hours
    assert (settings.policy().destinations, settings.policy().mentions) == (["#team-nlp", "#ml-leads"], ["@ml-oncall"])
    assert (nights.start, nights.end, weekends.days) == ("22:00", "07:00", ("sat", "sun"))
    assert (settings.timing.not_ready, settings.timing.waiting, step.after) == (900, 1800, 1800)
    assert (settings.expected_durations[0].seconds, settings.report.weekly()) == (86400, (0, time(9)))


def test_a_terse_file_means_what_it_says(problems):
    assert problems((TYPED / "terse.yaml").read_text()) == []
    settings = load(TYPED / "terse.yaml")
    assert settings.policy().destinations == ["pager", "#ml-urgent", "#ml-leads"]
    assert [" ".join(hours.days) for hours in settings.quiet_hours] == [
        "sat sun",
        "mon tue wed thu",
        "mon tue wed thu fri",
    ]
    assert (settings.routes[0].goes_on, settings.routes[0].escalation.steps[0].after) == (True, 5400)
    assert (settings.report.weekly(), settings.report.to) == ((4, time(16)), "#ml-weekly")


@pytest.mark.parametrize(
    ("name", "advice"),
    [
        (
            "alertmanager",
            {1: "environment", 4: "mean routes", 5: "mean to", 6: "Delete it", 7: "Delete it", 8: "remind_after"}
            | {9: "keys there", 12: "mean sinks", 13: "lacks type", 14: "`type`", 16: "lacks type"}
            | {19: "mean quiet_hours", 20: "mean days", 21: "mean Europe/Berlin", 22: "from and to"},
        ),
        (
            "helm",
            {1: "VARIABLE", 2: "mean json", 3: "mean America/Los_Angeles", 5: "keys there", 6: "in quotes"}
            | {7: "SLACK_BOT_TOKEN", 8: "mean quiet_hours", 9: "mean from", 10: "such as 22:00", 11: "mean saturday"}
            | {13: "under steps", 14: "in quotes", 15: "in quotes", 16: "400d", 18: "20Gi", 19: "enabled"}
            | {21: "FIRSTFAULT_PROMETHEUS_TOKEN"},
        ),
        (
            "kubernetes",
            {1: "Kubernetes object", 2: "mean namespaces", 3: "under slack", 5: "name in routing_key_env"}
            | {6: "name in url_env", 8: "mean match", 9: "mean labels", 10: "mean pager", 11: "mean oom-killed"}
            | {13: "mean PyTorchJob", 14: "@ml-oncall", 16: "mean not_ready", 17: "15m", 18: "from 1"}
            | {20: "mean duration", 21: "Monday 09:00"},
        ),
    ],
)
def test_a_file_from_memory_gets_all_its_errors_in_one_run(name, advice):
    done = run("config", "check", TYPED / f"{name}.yaml")
    found = [(int(line), text) for line, text in re.findall(r"line (\d+): (.*)", done.stdout)]
    assert (done.returncode, {line for line, _ in found}) == (2, set(advice))
    assert {line for line, text in found if advice[line] in text} == set(advice)
    assert "hunter2" not in done.stdout + done.stderr


def test_other_commands_list_every_error_too(home):
    (home / "firstfault.yaml").write_text("timezone: PST\nretention: 90\n")
    done = run("incidents")
    starts = [line.partition(" takes")[0] for line in done.stderr.splitlines()]
    assert (done.returncode, starts) == (
        2,
        ["firstfault: firstfault.yaml, line 1: timezone", "firstfault: firstfault.yaml, line 2: retention"],
    )


def test_a_missing_file_is_an_error_and_a_warning_is_none(home):
    assert run("config", "check").returncode == 2
    (home / "firstfault.yaml").write_text("escalation: {remind_after: 15}")
    done = run("config", "check")
    assert (done.returncode, done.stdout.splitlines()[-1]) == (0, "firstfault.yaml is valid, with 1 warning.")
    answer = json.loads(run("config", "check", "-o", "json").stdout)
    assert (answer["valid"], [(one["line"], one["level"]) for one in answer["problems"]]) == (True, [(1, "warning")])


def test_the_charts_values_are_checked_by_their_lines(home):
    (home / "values.yaml").write_text("image: {repository: a}\nsettings:\n  timezone: PST\n")
    assert "--helm" in run("config", "check", "values.yaml").stdout
    first, last = run("config", "check", "--helm", "values.yaml").stdout.splitlines()
    assert (first.startswith("values.yaml, line 3: timezone"), last) == (True, "values.yaml has 1 error.")


@pytest.mark.parametrize(
    ("text", "warning"),
    [
        ("escalation: {steps: [{after: 15}]}", "means 15 seconds. Write 15m or 15s"),
        ("timing: {not_ready: 15}", "means 15 seconds"),
        ("expected_durations: [{duration: 24}]", "means 24 seconds"),
        ("routes:\n- match: {namespace: 'team-*'}\n- match: {namespace: team-a, kind: Job}", "all taken at line 2"),
        (
            "routes:\n- match: {fixer: owner}\n- match: {fixer: platform}\n- match: {name: a}",
            "all taken at line 2 and line 3",
        ),
        ("routes:\n- match: {kind: jobs}\n- match: {kind: Job}", "all taken at line 2"),
        ("routes: [{match: {severity: [info, '!info']}}]", "rules out"),
        ("namespaces: [a]\nroutes: [{match: {namespace: b}}]", "not watched"),
        ("cluster: prod\nroutes: [{match: {cluster: production}}]", "its cluster"),
        ("routes: [{match: {severity: warning}, escalation: {remind_after: 5m}}]", "never escalates"),
        ("timezone: Etc/GMT+2", "sign reversed"),
        ("namespaces: [all]", "the name of one namespace"),
        ("timezone: EST", "America/New_York"),
        ("quiet_hours: [{timezone: UTC}]", "never ends"),
        ("namespaces: [a]\nlogs: {namespaces: [b]}", "no log is read"),
        ("routes: [{to: team}]", "slack.channel"),
        ("escalation: {remind_after: 0, steps: [{after: 1800}, {after: 15s}]}\ntiming: {settle: 2, node: 30}", None),
        ("expected_durations: [{seconds: 60, kind: Widget}]", None),
        ("routes:\n- match: {namespace: team-a}\n- match: {namespace: 'team-*'}\n- match: {namespace: '*-a'}", None),
        ("routes:\n- {match: {name: a}, continue: true}\n- match: {name: a}", None),
        ("routes:\n- match: {name: a, kind: Job}\n- match: {name: a}", None),
        ("cluster: prod\nredis: {url: 'redis://r'}\nroutes: [{match: {cluster: other}}]", None),
    ],
)
def test_warnings(problems, text, warning):
    assert [": warning: " in line and warning in line for line in problems(text)] == [True] * bool(warning)


@pytest.mark.parametrize("secret", ["hunter2", "https://u:hunter2@h/hunter2?a=(hunter2", "Hunter2 hunter2,{hunter2"])
def test_no_problem_quotes_a_value_wherever_it_stands(problems, secret):
    said = [line for _, build in places() for line in problems(json.dumps(build(secret)))]
    assert len(said) > 10
    assert not [line for line in said if "hunter2" in line.lower()]


@pytest.mark.parametrize(
    "text",
    [
        "kafka: {password:hunter2}",
        "kafka: {password: a,hunter}",
        "slack:\n  channel: a\n  xoxb-hunter: true",
        "{hunter2: a, hunter2: b}",
        "kafka:\n  password: *hunter2",
        "kafka:\n  password: !hunter2",
        "kafka: {to: a, password: @hunter2}",
        'db: "hunter2\\q"',
        "routes: [{match: {labels: {hunter2: [[]]}}}]",
    ],
)
def test_no_problem_quotes_a_secret_that_a_slip_made_into_something_else(problems, text):
    said = problems(text)
    assert (bool(said), "hunter" in " ".join(said)) == (True, False)


def test_errors_after_one_of_yaml_are_found_too(problems):
    text = "```yaml\nslack:\n\tchannel: #a\nroutes:\n- match: {name: *-x}\n  mention: @b\nretention: 3\n```\n"
    assert [int(line.split(":")[0][5:]) for line in problems(text)] == [1, 3, 3, 5, 6, 7, 8]


@pytest.mark.parametrize(
    ("text", "lines"),
    [
        ("cluster:prod\ntimezone: UTC", [1]),
        ("cluster:\xa0prod\ntimezone: UTC", [1]),
        ("routes:\n\t- name: a\n\t\tto: owner", [2, 3]),
        ("routes:\n  - name: a\n\tto: owner\n    mention: owner", [3]),
    ],
)
def test_a_slip_is_blamed_on_its_own_line(problems, text, lines):
    assert [int(line.split(":")[0][5:]) for line in problems(text) if "warning" not in line] == lines


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "cp1252"])
def test_a_file_from_windows_reads_the_same(home, encoding):
    (home / "s.yaml").write_bytes("# Für München\r\ncluster: zürich\r\n".encode(encoding))
    assert load(home / "s.yaml").cluster == "zürich"


def test_each_listed_form_belongs_to_a_setting():
    fields = {
        f"{base.__name__}.{key.attribute}"
        for section in SECTIONS
        for base in section.struct.__mro__
        for key in section.keys.values()
    }
    assert {name.removesuffix(" keys") for name in FORMS} <= fields


def test_the_schema_tells_an_editor_of_every_setting():
    definitions = json.loads(run("config", "schema").stdout)["$defs"]
    assert list(definitions["Settings"]["properties"]) == list(section_of(Settings).keys)
    not_ready = definitions["Timing"]["properties"]["not_ready"]
    assert (not_ready["default"], "Models load slowly" in not_ready["description"]) == (300, True)

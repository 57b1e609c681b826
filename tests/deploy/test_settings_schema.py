"""The real Helm refuses the settings that the program refuses, and accepts those that it accepts."""

import json
import re
from pathlib import Path

import pytest
import yaml
from yaml.representer import SafeRepresenter

from firstfault.settings import Settings, check, load
from firstfault.settings.problems import Place
from firstfault.settings.shapes import section_of
from firstfault.settings.values import Reader
from tests.deploy.test_chart import grants, settings_of
from tests.deploy.tools import CHART, helm, render
from tests.support.settings import places

TYPED = Path(__file__).parents[1] / "firstfault/settings/typed"
VALUES = [
    *(0, 7, 25, 900, 10**6, 10**10, -1, None, [], {}, ["a", "b"], ["a", None], [["a"]], {"a": "b"}, {"__a": "b"}),
    *("", "0", "900", "0s", "15m", "2 hours", "1h", "3M", "500ms", "6d", "7d", "167h", "1w", "2y", "an hour", "soon"),
    *("22:00", "9:30", "24:00", "25:00", "10pm", "13pm", "noon", "22:00-07:00", "Monday 9am", "0 9 * * 1"),
    *("sat", "Mon-Fri", "sat, sun", "weekends", "someday", "Europe/Berlin", "europe/berlin", "PST", "UTC"),
    *("a", "a,b", "a b", "A", "team-*", "!a", "team-.*", "all", ",", "Critical", "crit*", "owner", "default", "json"),
    *("#a", "#münchen", "@here", "@ml-oncall", "U0123456789", "C0123456789", "S0123456789", "lee@example.com", "slack"),
    *("https://a.example/b", "http://a:9090/", "http://a:0", "https://u:p@a.example", "a:9090", "https://a/b?c={name}"),
    *("https://a/{nope}", "redis://a", "postgresql://a/b", "mysql://a/b", "10.0.0.0/8", "10.0.0.256", "fd00::/8"),
    *("20Gi", "20GB", "500m", "status.phase", "MY_KEY", "${MY_KEY}", "xoxb-1-a", "0123456789abcdef" * 2, "off"),
]


def is_taken(settings):
    read = Reader()
    read.read(SafeRepresenter().represent_data(settings), section_of(Settings), Place(""))
    return not any(problem.is_error for problem in read.problems)


def test_each_form_of_value_gets_the_same_verdict(tmp_path):
    """One run judges them all, with the chart's definitions in a chart that takes a list of settings."""
    cases = [(path, value, build(value)) for path, build in places() for value in VALUES]
    schema = json.loads((CHART / "values.schema.json").read_text())
    each = {"not": {"not": {"$ref": "#/$defs/Settings"}}}  # This gives one line for each that is refused.
    schema |= {"properties": {"cases": {"items": each}}, "additionalProperties": True}
    (tmp_path / "values.schema.json").write_text(json.dumps(schema))
    (tmp_path / "Chart.yaml").write_text("{apiVersion: v2, name: cases, version: 1.0.0}")
    done = helm("template", tmp_path, values={"cases": [settings for _, _, settings in cases]})
    refused = {int(number) for number in re.findall(r"at '/cases/(\d+)", done.stderr)}
    assert 0 < len(refused) < len(cases), done.stderr[:1000]
    verdicts = ((path, value, is_taken(one), number not in refused) for number, (path, value, one) in enumerate(cases))
    assert [(path, value, program) for path, value, program, chart in verdicts if program != chart] == []


PAGER = "sinks: [{type: pagerduty, name: pager}]\n"


@pytest.mark.parametrize(
    ("text", "is_valid"),
    [
        *(((TYPED / f"{name}.yaml").read_text(), True) for name in ("natural", "terse")),
        *(((TYPED / f"{name}.yaml").read_text(), False) for name in ("alertmanager", "kubernetes")),
        ("{logs: , web: , kafka: , redis: , routes: , kinds: , namespaces: , escalation: , db: }", True),
        (PAGER + "routes: [{escalation: {steps: [{after: 5m, to: 'default, pager'}]}}]", True),
        ("signatures: [{match: a, cause: mine}]\nroutes: [{match: {cause: [Mine, '!oom-*']}}]", True),
        ("routes: [{continue: true}, {match: {name: a}}, {}]", True),
        ("namespaces: [all]\nkafka: {tls: 'on', ca_file: a, sasl: PLAIN, username: a}", True),
        ("kafka: {tls: false, ca_file: a}", False),
        ("kafka: {sasl: PLAIN, username: }", False),
        (PAGER, False),
        ("sinks: [{type: pagerduty, name: a}, {type: pagerduty, name: a}]\nroutes: [{to: a}]", False),
        ("routes: [{match: {}}, {to: owner}]", False),
        ("quiet_hours: [{match: {cause: OOMKilled}}]", False),
        ("slack: {allowed_users: }", False),
        ("slack: {channel: off}", False),
    ],
    ids=lambda value: str(value)[:30],
)
def test_a_whole_file_gets_the_same_verdict(text, is_valid, home):
    (home / "given.yaml").write_text(text)
    (home / "values.yaml").write_text("settings:\n" + re.sub("(?m)^", "  ", text))
    done = helm("template", CHART, f"--values={home / 'values.yaml'}", values={})
    assert (not check(home / "given.yaml").errors, done.returncode == 0) == (is_valid, is_valid), done.stderr
    assert "hunter2" not in done.stderr
    if is_valid:
        installed = settings_of(filter(None, yaml.safe_load_all(done.stdout)), home)
        assert installed == load(home / "given.yaml", {"db": installed.db})


def test_a_route_to_slack_needs_the_default_channel_that_watch_needs():
    assert "settings.slack.channel" in helm("template", CHART, values={"settings": {"routes": [{"to": "a"}]}}).stderr


def test_namespaces_with_commas_get_the_same_roles_as_a_list():
    with_commas = render({"settings": {"namespaces": "a, b", "logs": {"namespaces": "b"}}})
    assert grants(with_commas) == grants(
        render({"settings": {"namespaces": ["a", "b"], "logs": {"namespaces": ["b"]}}})
    )


def test_helm_quotes_no_secret_where_people_paste_one():
    url = "https://admin:hunter2@a.example"
    sinks = [
        {"type": "alertmanager", "name": "a", "url": url},
        {"type": "pagerduty", "name": "b", "routing_key_env": url},
    ]
    settings = {"db": url, "slack": {"channel": url, "api_url": url}, "sinks": sinks, "routes": [{"to": url}]}
    done = helm(
        "template", CHART, values={"settings": settings | {key: {"url": url} for key in ("redis", "prometheus")}}
    )
    assert (done.returncode, "/settings/prometheus/url" in done.stderr, "hunter2" in done.stderr) == (1, True, False)

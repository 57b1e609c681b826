"""The settings file means what its writer meant, or is refused with the cause."""

import subprocess
import sys
from datetime import datetime, time
from operator import attrgetter
from types import SimpleNamespace
from zoneinfo import ZoneInfo

import pytest

from firstfault.errors import UsageError
from firstfault.settings import load
from ingest.signals import Ref
from notify.routing import match

OWN_KINDS = "kinds: [{group: example.com, kind: Corpus, plural: corpora}]\n"


@pytest.fixture
def read(home):
    def read(text, **flags):
        (home / "settings.yaml").write_text(text)
        return load(home / "settings.yaml", flags)

    return read


def incident(group="batch", kind="Job", namespace="vision", labels=None):
    return SimpleNamespace(
        subject=Ref(group, kind, namespace, "train"),
        labels=labels or {},
        nodes=(),
        **dict.fromkeys(("cluster", "cause", "severity", "fixer"), ""),
    )


@pytest.mark.parametrize(
    ("text", "complaint"),
    [
        ("routes: []\ncluster: a\nroutes: []", "line 3: repeats the key routes of line 1"),
        ("slack: {logs: false}\n'slack': {channel: a}", "line 2: repeats the key slack of line 1"),
        ("routes:\n- match:\n    labels:\n      a: b\n      a: c", "line 5: repeats the key a of line 4"),
        ("cluster: a\n---\nslack: {logs: false}", "line 3: starts a second YAML document"),
        ("slack:\n  channel: #ml-alerts", "line 2: .*starts a comment. Put it in quotes"),
        ("slack:\r\n  channel: #ml-alerts  # ours\r\n  logs: false", "line 2: .*starts a comment. Put it in quotes"),
        ("slack:\n  channel:\n    #ml-alerts\n", "line 3: .*starts a comment. Put it in quotes"),
        ("slack: {channel: #x}\ncluster: a", "line 1: .*starts a comment. Put it in quotes"),
        ("routes:\n- to: #x", "line 2: .*starts a comment. Put it in quotes"),
        ("routes:\n- to:\n  - default\n  - #x", "line 4: .*starts a comment. Put it in quotes"),
        ("routes:\n- to: [default, #x]\n  name: a", "line 2: .*starts a comment. Put it in quotes"),
        ('routes:\n- to: ["#a", #x, default]\n- to: owner', "line 2: .*starts a comment. Put it in quotes"),
        ("routes:\n- to: [#x]", "line 2: .*starts a comment. Put it in quotes"),
        ("routes:\n- to: [\n    default,\n    #x\n  ]", "line 4: .*starts a comment. Put it in quotes"),
        ("routes:\n- to: default, #x", "line 2: .*starts a comment. Put it in quotes"),
        ("report:\n  to: #x", "line 2: .*starts a comment. Put it in quotes"),
        ("annotations:\n  channels: #team-*", r"line 2: .*starts a comment. Put it in quotes"),
        ("routes:\n- mention: @here", "line 2: .*refuses an @. Put it in quotes"),
        ("routes:\n- match:\n    namespace: !kube-system", "line 3: .*in quotes"),
        ("routes:\n- match:\n    namespace: ! kube-system", "line 3: .*in quotes"),
        ("routes:\n- match:\n    namespace: *-prod", "line 3: .*in quotes"),
        ("annotations:\n  owners: *@example.com", "line 2: .*in quotes"),
        ("routes: [{match: {namespace: vision nlp}}]", "match.namespace takes names, or globs"),
        ("routes: [{match: {name: 'a|b'}}]", "match.name takes names, or globs"),
        ("quiet_hours: [{match: {namespace: 'team-.*'}}]", "match.namespace takes names, or globs"),
        ("routes: [{match: {namespace: ''}}]", "match.namespace takes names, or globs"),
        ("slack:\n  allowed_users:\n  # - U0123456789", "allowed_users is blank"),
        ("slack: {channel: 'a,b'}", "one channel"),
        ("slack: {channel: off}", "no switch"),
        ("slack: {channel_namespaces: {'*': 'a,!b'}}", "and no !"),
        ("namespaces: all", "takes names of namespaces"),
        ("routes: [{match: {namespace: [a, '']}}]", r"what has none, give '!\*'"),
        ("routes: [{to: [default, pager]}]", "names no sink"),
        ("links: [{title: a, url: 'https://a/{{.Namespace}}'}]", "can hold only"),
        ("kafka: {ca_file: ca.pem}", "line 1: kafka: ca_file is set, but TLS is off"),
        ("kafka: {username: a}", "both username and sasl"),
        ("kafka: {sasl: PLAIN}", "both username and sasl"),
        ("namespaces: ','", "takes names of namespaces"),
        ("timing:\n  waiting: 1:30", "line 2: timing.waiting takes a length of time"),
        ("timing: {waiting: 3M}", "takes a length of time"),
        ("timing: {crashes: 3m}", "timing.crashes"),
        ("expected_durations: [{namespace: a b, duration: 1h}]", "takes names, or globs"),
        ("kafka: {brokers: kafka}", "host:port"),
        ("retention: 90", "length of time"),
        ("expected_durations: [{kind: Job}]", "needs one `duration`"),
        ("quiet_hours: [{from: 0700}]", "takes a time of day"),
        ("quiet_hours: [{from: 22.30}]", "takes a time of day"),
        ("slack:\n  channel: \u201c#ml-alerts\u201d", "line 2: has curly quotes"),
        ("slack:\n\tchannel: a", "line 2: .*a tab"),
        ("cluster: a\ncontext:\xa0b\ndb: c", "line 2: .*no-break space"),
        ("routes: &a [*a]", "routes"),
        ("slack: &a {channel: *a}", "slack.channel"),
    ],
)
def test_what_would_be_misread_is_refused(read, text, complaint):
    with pytest.raises(UsageError, match=complaint):
        read(text)


@pytest.mark.parametrize(
    ("text", "key", "value"),
    [
        ("timing: {waiting: 30 min}", "timing.waiting", 1800),
        ("timing: {waiting: 30\xa0min}", "timing.waiting", 1800),
        ("timing: {final: 1d 12h}", "timing.final", 129600),
        ("timing: {stuck: 1.5h}", "timing.stuck", 5400),
        ("timing: {stuck: 010}", "timing.stuck", 10),
        ("timing: {stuck: 1e3}", "timing.stuck", 1000),
        ("timing: {settle: 0.5}", "timing.settle", 0.5),
        ("redis: {lease: 1m}", "redis.lease", 60),
        ("kafka: {session_timeout: 45s}", "kafka.session_timeout", 45),
        ("escalation: {remind_after: 2 hours}", "escalation.remind_after", 7200),
        ("retention: 1 year", "retention", "1 year"),
        ("namespaces: [123, no, 010, 1e3, 2027-01-02]", "namespaces", ("123", "no", "010", "1e3", "2027-01-02")),
        ("namespaces: vision, nlp", "namespaces", ("vision", "nlp")),
        ("logs: {namespaces: ['a,b', c]}", "logs.namespaces", ("a", "b", "c")),
        ("kubectl_flags: ['--as-group=a,b']", "kubectl_flags", ("--as-group=a,b",)),
        ("cluster: 1.10", "cluster", "1.10"),
        ("listen: 9464", "listen", "9464"),
        ("slack: {logs: off}", "slack.logs", False),
        ("slack: {logs: 'false'}", "slack.logs", False),
        ("slack: {allowed_users: []}", "slack.allowed_users", ()),
        ("---\nslack: #ours\n  channel: a #main\ncluster: #old\n---\n", "slack.channel", "a"),
        ("slack:\n  channel: # from the environment\n  #logs: false", "slack.channel", None),
    ],
)
def test_values_are_read_as_their_setting_needs(read, text, key, value):
    assert attrgetter(key)(read(text)) == value


def test_names_and_texts_that_only_look_like_slips_are_kept(read):
    urls = ["https://logs.example/?q={{$.level=%22ERROR%22}}", "https://logs.example/?format={{{{.msg}}}}"]
    settings = read(
        "namespaces: [all, none]\nsignatures: [{match: a, cause: a, title: 'lacks ${TOKEN}'}]\n"
        f"links: {[{'title': 'Logs', 'url': url} for url in urls]}"
    )
    assert (settings.namespaces, settings.signatures[0].title) == (("all", "none"), "lacks ${TOKEN}")
    assert [link.url for link in settings.links] == urls


def test_days_and_times_of_day(read):
    settings = read(
        "quiet_hours: [{from: 22:00, to: 07:00, days: 'Fri-sunday, wed'}, {from: 10pm, to: 7}]\n"
        "report: {schedule: Monday 9am, night: 10pm - 6:30}"
    )
    friday_night = datetime.fromisoformat("2027-01-01T23:00Z").timestamp()
    ends = {hours.ends(friday_night, ZoneInfo("UTC")) for hours in settings.quiet_hours}
    assert ends == {datetime.fromisoformat("2027-01-02T07:00Z")}
    assert settings.quiet_hours[0].days == ("fri", "sat", "sun", "wed")
    assert (settings.report.weekly(), settings.report.night_hours()) == ((0, time(9)), (time(22), time(6, 30)))


def test_anchors_merge_keys_and_comments_in_lists(read):
    first, second = read("""
routes:
  - &first
    match: {namespace: a}
    to: [
      "#a", #the main one
      default,
    ]
  - <<: *first
    match: {namespace: b}
""").routes
    assert (first.to, second.to, second.match.namespace) == (("#a", "default"), ("#a", "default"), "b")


def test_commas_separate_values_everywhere(read):
    settings = read(
        "slack: {allowed_users: 'U0123456789, lee@example.com', channel_namespaces: {'*': 'vision,nlp'}}\n"
        "routes: [{match: {namespace: 'vision, nlp', severity: 'critical,warning'}, to: '#a,default'}]",
        namespaces=["a,b", "b"],
    )
    assert match.listed(settings.slack.allowed_users) == ("U0123456789", "lee@example.com")
    assert match.allows(settings.slack.channel_namespaces["*"], "nlp")
    assert (settings.policy().destinations, settings.namespaces) == (["#a", "default"], ("a", "b"))
    (route,) = read("routes: [{match: {namespace: 'vision,nlp', labels: {spot: true}}}]").routes
    fitting = [route.match.fits(incident(namespace=name, labels={"spot": "true"})) for name in ("vision", "nlp", "ads")]
    assert fitting == [True, True, False]


@pytest.mark.parametrize(
    ("words", "group", "kind", "fits"),
    [
        *((word, "batch", "Job", True) for word in ("jobs", "job", "jobs.batch", "Job.v1.batch", "cj,jobs", "!cj")),
        *((word, "batch", "Job", False) for word in ("!jobs", "cronjobs", "jobs.batch.volcano.sh")),
        ("jobs.batch", "batch.volcano.sh", "Job", False),
        ("deploy", "apps", "Deployment", True),
        ("no", "", "Node", True),
        ("rollouts", "argoproj.io", "Rollout", True),
        ("corpora.example.com", "example.com", "Corpus", True),
        ("!corpora", "example.com", "Corpus", False),
    ],
)
def test_kinds_take_kubectls_spellings(read, words, group, kind, fits):
    settings = read(
        f"{OWN_KINDS}routes: [{{match: {{kind: '{words}'}}}}]\n"
        f"expected_durations: [{{kind: '{words}', namespace: 'nlp,vision', duration: 24h}}]"
    )
    subject, (rule,) = incident(group, kind), settings.expected_durations
    silence = match.parse(match.with_own_kinds([f"kind={words}"], settings.kinds))
    assert (settings.routes[0].match.fits(subject), silence.fits(subject), rule.covers(subject.subject)) == (fits,) * 3
    assert rule.seconds == 86400


def test_plain_settings_import_no_parser_of_times():
    code = "import sys, firstfault.cli, firstfault.settings as s; s.Settings(); print(*sys.modules)"
    modules = subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()
    assert "notify.times" in modules
    assert not {"dateutil", "pytimeparse2"} & set(modules)

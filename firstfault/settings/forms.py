"""Lists the settings whose values have a narrower form than their types say."""

import re
from dataclasses import replace
from ipaddress import ip_network

from firstfault.settings.form import Form, any_case
from firstfault.settings.sections import StorageSettings
from ingest.kind_entry import PATH
from ingest.progress.prometheus.settings import TOKEN
from notify.alerts.settings import OWN_LABELS
from notify.report.settings import ReportSettings
from notify.routing.match import CLOSED_SETS, NAME_GLOB, NAMESPACE_GLOB, Match
from notify.routing.settings import CHANNEL_ID, DAY_RANGE, GROUP_ID, HANDLE, LINK_FIELDS, USER_ID, minutes_of
from notify.times.dates import WEEKDAY
from notify.times.zones import zone_names

UNITS = {
    1: any_case("s|secs?|seconds?"),
    60: "m|" + any_case("mins?|minutes?"),
    3600: any_case("hs?|hrs?|hours?"),
    86400: any_case("ds?|dys?|days?"),
    7 * 86400: any_case("ws?|wks?|weeks?"),
    30 * 86400: any_case("mos?|mths?|months?"),
    365 * 86400: any_case("ys?|yrs?|years?"),
}
_TERM = rf"(?:\d+(?:\.\d+)?|\.\d+) *(?:{'|'.join(UNITS.values())})"
_ARTICLE = any_case("(?:half )?(?:an?|one) (?:minute|hour|day|week|month|year)")
WITH_UNIT = rf" *(?:{_TERM}|{_ARTICLE})(?:(?:,? +and |,)? *{_TERM})* *"
NUMBER = r"\+?(?:\d+(?:_\d+)*(?:\.\d*)?|\.\d+)(?:[eE][+-]?\d\d?)?"

_DAY = any_case(WEEKDAY)
_HALF = r" ?[apAP]\.?[mM]\.?"
_CLOCK = rf" *(?:(?:[01]?\d|2[0-3]):[0-5]\d(?::00)?(?:{_HALF})?|(?:0?\d|1[0-2]){_HALF}|{any_case('noon|midnight')}) *"
_LETTER = r"[^\x00-\x2c/:-@\[-^`{-\x7f]"
_CHANNEL = rf"#{_LETTER}{{1,80}}"
_EMAIL = rf"(?:{_LETTER}|[+']){{1,64}}@{_LETTER}+\.{_LETTER}+"
# A longer run of letters is a pasted key.
_BARE_NAME = r"[a-z0-9]{1,23}(?:[._-]+[a-z0-9]{1,23})*"
_SINK = r"[a-z][a-z0-9_-]{0,39}"
_PORT = r"(?:[1-9]\d{0,3}|[1-5]\d{4}|6[0-4]\d{3}|65[0-4]\d\d|655[0-2]\d|6553[0-5])"
_HOST = r"(?:\[[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:]*\]|[\w.-]+)"
_SERVER = rf"https?://{_HOST}(?::{_PORT})?"
_BYTE = r"(?:25[0-5]|2[0-4]\d|1\d\d|[1-9]?\d)"
_PLACEHOLDER = r"\{(?:" + "|".join(LINK_FIELDS) + r"|label\.[^\s{}:!]+)\}"
_UNEXPANDED = r".*\$(?:\{[A-Za-z_]\w*(?::?-[^}]*)?\}|\([A-Z_][A-Z0-9_]*\)).*|\$[A-Z_][A-Z0-9_]*|\{\{ *\..*\}\}"


def _choice(field: str) -> Form:
    names = CLOSED_SETS[field]
    starts = "|".join(name[:length] for name in names for length in range(1, len(name) + 1))
    pattern = rf"!?(?:{any_case('|'.join(names))}|(?:{any_case(starts)})?[*?][A-Za-z*?]*)"
    return Form(one_of(names), pattern, read=lambda word: Match(**{field: word}), names=lambda: names)  # type: ignore[arg-type]


def one_of(names: tuple[str, ...]) -> str:
    return " or ".join(filter(None, (", ".join(names[:-1]), names[-1])))


def _compiled(text: str) -> re.Pattern[str] | None:
    try:
        return re.compile(text)
    except (re.error, OverflowError, RecursionError):
        return None


TEXT = Form("plain text, with no ${VARIABLE}, since none is expanded", never=_UNEXPANDED)
SWITCH = Form("true or false", any_case("true|false|yes|no|on|off"), kind="switch")
VARIABLE = Form(
    "the name of an environment variable, such as PAGER_KEY, and not the secret itself",
    r"[A-Za-z_][\w.-]*",
    never=r".*[^_]{32}.*|whsec_.*|xox.-.*",
    may_be_secret=True,
)
ZONE = Form("a time zone such as Europe/Berlin or UTC", names=zone_names, is_closed=True)
NAMESPACE = Form(
    "names of namespaces, such as [vision, nlp]. For all of them, leave it out",
    r"[a-z0-9](?:[-a-z0-9]{0,61}[a-z0-9])?",
    never_alone=("all", "none"),
)
_GLOB_WORDS = "names, or globs with * and ?, such as [vision, 'team-*', '!team-x']. It takes no regular expression"
GLOB = Form(_GLOB_WORDS, NAME_GLOB, never=r"[^,]*-\.[^,]*")
# Copies, since the checks that compare settings find their values by the form.
KIND, CAUSE = replace(GLOB), replace(GLOB)
_PYTHON_GLOB = replace(GLOB, pattern=r"[^\s,;|]+")
NEW_CAUSE = Form("a name in lower case, such as license-expired", r"[a-z][a-z0-9-]{0,62}")
SINK_NAME = Form(
    "a name in lower case, such as pager, other than default, owner, slack, slack-webhook and terminal",
    _SINK,
    never="default|owner|slack|slack-webhook|terminal",
)
DESTINATION = Form(
    'default, owner, a sink\'s name, a "#channel", a Slack ID or an e-mail address. For nowhere, give []',
    rf"{_BARE_NAME}|{_SINK}|{_CHANNEL}|{CHANNEL_ID.pattern}|@?{USER_ID.pattern}|{_EMAIL}",
    never=r"slack|slack-webhook|terminal|null|none|nowhere|blackhole|xox.-[^,]*|[a-z0-9]{32}",
    names=lambda: ("default", "owner"),
    may_be_secret=True,
)
_MENTION = Form(
    'a user group such as "@ml-oncall", an e-mail address, a Slack ID, owner, "@here" or "@channel"',
    rf"owner|{HANDLE.pattern}|@?(?:{USER_ID.pattern}|{GROUP_ID.pattern})|{_EMAIL}",
    names=lambda: ("owner", "@here", "@channel"),
)
_TIME_OF_DAY = Form("a time of day such as 22:00 or 10pm", rf"{_CLOCK}|[01]?\d|2[0-4]|24:00", read=minutes_of, most=24)
_URL = Form(
    "a URL such as http://host:9093, with no login", rf" *{_SERVER}(?:[/?][!-~]*)? *", _UNEXPANDED, may_be_secret=True
)
_PATH = Form("a path such as status.phase", rf"(?:{PATH})?")
_LABEL = Form("labels' names such as cluster", r"[a-zA-Z_]\w*", never="__.*")

FORMS: dict[str, Form] = {
    "Settings.db": Form(
        "a SQLite file, or a URL such as postgresql://user@host/name",
        r"(?:postgres|sqlite).*|(?:[^:]|:[^/]|:/[^/])*:?",
        _UNEXPANDED,
        may_be_secret=True,
    ),
    "Settings.namespaces": NAMESPACE,
    "Settings.retention": Form(
        "a length of time of at least 7d, such as 400d", WITH_UNIT, kind="length with unit", least=7 * 86400
    ),
    "Settings.timezone": ZONE,
    "Settings.listen": Form(
        "a port or an address, such as 9464 or 0.0.0.0:9464", rf"(?:{_HOST}?:)?(?:0|{_PORT})", most=65535
    ),
    "LogOptions.namespaces": NAMESPACE,
    "SlackSettings.channel": Form(
        'one channel, such as "#ml-alerts". A route can send to several, and a webhook goes in SLACK_WEBHOOK_URL',
        rf" *(?:#?{_LETTER}{{1,80}}|{_EMAIL})? *",
        never=r"xox.-.*|xapp-.*",
        may_be_secret=True,
    ),
    "SlackSettings.api_url": replace(
        _URL,
        words="the address of Slack's Web API, such as https://slack.com/api. A webhook goes in SLACK_WEBHOOK_URL",
        pattern=f"(?:{_URL.pattern})?",
        never=r".*//hooks\.slack.*",
    ),
    "SlackSettings.allowed_users": Form(
        "members' IDs, user groups' IDs and e-mail addresses", rf"{USER_ID.pattern}|{GROUP_ID.pattern}|{_EMAIL}"
    ),
    "SlackSettings.channel_namespaces keys": Form(
        'channels\' IDs and "*" as its keys, since anyone can name a channel', rf"\*|{CHANNEL_ID.pattern}"
    ),
    "SlackSettings.channel_namespaces": Form("the namespaces that a channel may see, and no !", never="![^,]*"),
    "PrometheusSettings.url": replace(
        _URL,
        words=f"a URL such as http://host:9090, with no login or query. A token goes in {TOKEN}",
        never=r".*[?#].*",
    ),
    "PrometheusSettings.labels keys": _LABEL,
    "PrometheusSettings.username": Form(
        f"a name with no colon. The password goes in {TOKEN}", never=".*:.*", may_be_secret=True
    ),
    "Kind.group": Form("an API group with no version, such as example.com", r"[a-z0-9.-]*"),
    "Kind.plural": Form("the name in lower case that kubectl api-resources lists, such as evalruns", r"[a-z0-9-]+"),
    **{f"Kind.{field}": _PATH for field in ("phase", "reason", "message", "ended", "counts", "details")},
    **{f"Kind.{field}": _PATH for field in ("started_by", "stopped_by", "applications")},
    "LogSignature.match": Form("a regular expression, with \\ before a plain ( or [", r"[\s\S]+", read=_compiled),
    "LogSignature.cause": NEW_CAUSE,
    **dict.fromkeys(("LogSignature.title", "LogSignature.explanation", "Route.name"), Form("text")),
    "ExpectedDuration.kind": KIND,
    **{f"ExpectedDuration.{field}": _PYTHON_GLOB for field in ("namespace", "name")},
    "_Settings.name": SINK_NAME,
    "_Settings.url": _URL,
    "AlertmanagerSettings.labels keys": Form(
        f"labels' names of letters, digits and _, other than {one_of(OWN_LABELS)}",
        _LABEL.pattern,
        never="|".join(OWN_LABELS),
    ),
    "Route.to": DESTINATION,
    "Route.mention": _MENTION,
    "EscalationStep.to": DESTINATION,
    "EscalationStep.mention": _MENTION,
    "Match.cluster": Form("names of clusters, or globs with * and ?", r"[^,\s](?:[^,]*[^,\s])?"),
    "Match.namespace": Form(_GLOB_WORDS, NAMESPACE_GLOB),
    "Match.kind": KIND,
    "Match.cause": CAUSE,
    **{f"Match.{field}": GLOB for field in ("name", "node", "labels")},
    **{f"Match.{field}": _choice(field) for field in CLOSED_SETS},
    "QuietHours.start": _TIME_OF_DAY,
    "QuietHours.end": _TIME_OF_DAY,
    "QuietHours.days": Form(
        "days such as sat, Sunday, mon-fri or weekends",
        rf"{_DAY}(?:(?:{DAY_RANGE}){_DAY})?|{any_case('weekdays?|weekends?')}",
        names=lambda: ("monday", "tuesday", "wednesday", "thursday", "friday", "saturday", "sunday"),
    ),
    "QuietHours.timezone": ZONE,
    "LinkTemplate.title": Form("a text of 1 to 75 characters", r"[\s\S]{1,75}"),
    "LinkTemplate.url": Form(
        "a URL of up to 500 characters, with https:// and a fixed host and no space. It can hold only "
        + ", ".join(f"{{{name}}}" for name in LINK_FIELDS)
        + " and {label.NAME}. Write other braces twice",
        rf"https?://[^/{{}}\s]+(?:/(?:[^\s{{}}]|\{{\{{|\}}\}}|{_PLACEHOLDER})*)?",
        never=r".{501,}|.*[^{]\{\{(?:\.|\$labels)[\w.]+\}\}.*",  # A Go template, as in Alertmanager.
        may_be_secret=True,
    ),
    "ReportSettings.schedule": Form(
        "a day and a time, such as Monday 09:00",
        rf" *(?:{any_case('every')} +)?{_DAY}s?[ ,]+(?:at )?{_CLOCK}",
        read=lambda text: ReportSettings(schedule=text),
    ),
    "ReportSettings.night": Form(
        "two times such as 22:00-07:00", f"{_CLOCK}-{_CLOCK}", read=lambda text: ReportSettings(night=text)
    ),
    "ReportSettings.timezone": ZONE,
    "ReportSettings.to": Form(
        'one "#channel", Slack ID or e-mail address',
        rf"{_BARE_NAME}|{_CHANNEL}|{CHANNEL_ID.pattern}|{USER_ID.pattern}|{_EMAIL}",
        never=f"owner|{DESTINATION.never}",
        may_be_secret=True,
    ),
    "WebSettings.url": Form(
        "a URL such as https://host/path, with no login, query, braces or spaces",
        rf"{_SERVER}(?:/[\w.~:+-]+)*/?",
        never=r".{401,}|.*/\.\.?(?:/.*)?",
        may_be_secret=True,
    ),
    "WebSettings.trusted_proxies": Form(
        "addresses and CIDRs such as 10.0.0.0/8",
        rf"{_BYTE}(?:\.{_BYTE}){{3}}(?:/(?:3[0-2]|[12]?\d))?|[0-9a-fA-F]*:[0-9a-fA-F]*:[0-9a-fA-F:.]*(?:/\d+)?",
        read=ip_network,
    ),
    "KafkaSettings.brokers": Form(
        "host:port, or several with commas, as one text", rf"(?: *{_HOST}:\d{{1,5}} *(?:,|$))*", may_be_secret=True
    ),
    "KafkaSettings.topic": Form("a name of letters, digits, dots, hyphens and underscores", r"[\w.-]{1,200}"),
    "RedisSettings.url": Form(
        "a URL such as redis://host:6379/0, or rediss:// for TLS",
        r"(?:(?:rediss?|unix)://.*)?",
        _UNEXPANDED,
        may_be_secret=True,
    ),
    "StorageSettings.capacity": Form(
        "a size of at least 1M, such as 20Gi or 500Mi",
        r"\d+(?:\.\d+)?(?:[MGTPE]i?|Ki|k|[eE]\+?\d+)|\d{7,}",
        # A bare 20 was meant as 20Gi, and 500m as 500Mi.
        read=lambda text: (StorageSettings(capacity=text).capacity_bytes or 0) >= 1_000_000 or None,
        least=1_000_000,
    ),
    "StorageSettings.attempts": Form(
        "a length of time of at least 1d, such as 35d", WITH_UNIT, kind="length with unit", least=86400
    ),
}
"""By class and field. For a list or a map, it is the form of each value."""

COMMA_LISTS = ("namespaces", "trusted_proxies", "pod_labels", "main_containers")
"""Commas separate names in these too. In other plain lists, such as kubectl_flags, a comma can belong to a value."""

"""Works out what was meant by a key or a name that does not exist."""

import re
from collections.abc import Iterator

from firstfault.settings.form import Form, nearest
from firstfault.settings.forms import ZONE
from firstfault.settings.shapes import Section
from notify.times.zones import zone_meant

# What Alertmanager, Helm charts and Kubernetes call our keys. Each applies only where we have that key.
_OTHER_NAMES = {
    "to": "receiver channel channels target targets sink send_to destination notify end end_time until",
    "from": "start start_time begin",
    "sinks": "receivers outputs",
    "match": "matchers match_re match_labels selector when filter regex pattern",
    "labels": "match_labels",
    "quiet_hours": "time_intervals mute_time_intervals",
    "days": "weekdays",
    "timezone": "location tz",
    "after": "delay wait for",
    "remind_after": "repeat_interval reminder",
    "mention": "ping",
    "cluster": "cluster_name",
    "db": "database database_url",
    "namespaces": "watch_namespaces",
    "brokers": "bootstrap_servers",
    "capacity": "size",
    "url": "host address endpoint external_url",
    "schedule": "cron",
    "title": "name",
    "listen": "port",
    "channel": "default_channel",
    "duration": "max limit timeout",
    "pages": "paging",
}
_OTHER_VALUES = {"critical": "page high error fatal", "warning": "warn medium", "info": "low"}
_SECRET = re.compile(r"token|password|secret|key$|webhook(?!_configs)", re.IGNORECASE)
_VARIABLES = {
    "slack": "SLACK_BOT_TOKEN, SLACK_APP_TOKEN or SLACK_WEBHOOK_URL",
    "kafka": "FIRSTFAULT_KAFKA_PASSWORD",
    "redis": "FIRSTFAULT_REDIS_PASSWORD",
    "prometheus": "FIRSTFAULT_PROMETHEUS_TOKEN",
    "web": "FIRSTFAULT_WEB_TOKEN",
}
_NOT_NEEDED = {
    "group_by group_wait group_interval inhibit_rules": "Delete it: each fault is one message already.",
    "send_resolved resolve_timeout": "Delete it: a recovery is always sent.",
    "api_version metadata spec data": "Give the settings alone, and not a Kubernetes object.",
    "settings": "If these are the chart's values, check them with `firstfault config check --helm`.",
    "global": "Delete it. Slack's channel goes under slack, and its token or webhook in the environment.",
    "times": "Give from and to in its place, with one entry for each span.",
    "repeat_interval": "Did you mean remind_after under escalation?",
    "pagerduty_configs webhook_configs": "Give `type`, and put that type's keys beside it.",
    "slack_configs": 'Slack is no sink. Set slack.channel, and give a route `to: "#channel"`.',
}


def key_meant(name: str, section: Section) -> str | None:
    """Returns the section's key that takes the same value as the unknown one was given."""
    if _SECRET.search(name):
        return nearest(name, section.keys, 0.95) if name.lower().endswith("env") else None
    exact = nearest(name, section.keys, 1)
    other = next((key for key in section.keys if nearest(name, _OTHER_NAMES.get(key, "").split(), 1)), None)
    return exact or other or (None if _advice(name, section) else nearest(name, section.keys))


def about_key(name: str, section: Section, path: str) -> str:
    """Says what to do about an unknown key that stands for no other of its section."""
    if variable := nearest(f"{name}_env", (key for key in section.keys if key.endswith("_env")), 0.7):
        return f"Put the value in an environment variable, and that variable's name in {variable}."
    if _SECRET.search(name):
        variables = next((names for key, names in _VARIABLES.items() if key in f"{path} {name}".lower()), None)
        return f"Secrets come only from the environment{f': set {variables}' if variables else ''}."
    keys = f"The keys there are: {', '.join(section.keys)}."
    if "labels" in section.keys and path.endswith("match"):
        return f"A workload's label goes under labels. {keys}"
    return _advice(name, section) or keys


def _advice(name: str, section: Section) -> str | None:
    for names, advice in _NOT_NEEDED.items():
        if nearest(name, names.split(), 1):
            return advice
    places = [
        f"{inner} under {outer}"
        for outer, inner in _inner_keys(section)
        if nearest(name, (inner, f"{outer}.{inner}"), 1) and not nearest(name, section.keys, 0.9)
    ]
    return f"Did you mean {' or '.join(places[:3])}?" if places else None


def _inner_keys(section: Section) -> Iterator[tuple[str, str]]:
    for outer, key in section.keys.items():
        if isinstance(key.shape, Section):
            yield from ((outer, inner) for inner in key.shape.keys)


def about_value(text: str, form: Form) -> str:
    """Returns a sentence that offers the nearest valid name, after a space, or nothing."""
    if form is ZONE and re.search(r"[+-]\d", text):
        return " An offset would not follow daylight saving."
    if text in ("", "!") and form.fits("!*"):
        return " To match what has none, give '!*', and for any, '*'."
    names = tuple(form.names())
    other = next((name for name in names if text.lower() in _OTHER_VALUES.get(name, "").split()), None)
    meant = (zone_meant(text) if form is ZONE else other) or nearest(text, names, 0.85 if form is ZONE else 0.72)
    return f" Did you mean {meant}?" if meant else ""

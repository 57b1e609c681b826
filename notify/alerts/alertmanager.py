"""Alertmanager's API v2, where an alert is its labels and lasts until its `endsAt`."""

import re
from base64 import b64encode
from collections.abc import Mapping
from typing import Any, ClassVar
from urllib.parse import urlencode

import msgspec

from correlate.incident import rfc3339
from notify.alerts import content
from notify.alerts.environment import read_secret
from notify.alerts.markup import defused, is_harmless
from notify.alerts.settings import AlertmanagerSettings
from notify.alerts.transport import Transport, encoded
from notify.errors import NotifyError
from notify.network import checked_url
from notify.sink import AlertSink
from notify.views import Alert
from notify.wording import clipped, one_line

Labels = dict[str, str]

_OWN_LABELS = ("alertname", "incident", "cluster", "namespace", "kind", "name", "severity", "fixer")
_LIFETIME = 300
_SKEW = 30
"""How far in the past an end is put. Alertmanager ignores an earlier end that is still ahead of its own clock."""
_MOST_READ = 4 << 20


class _Listed(msgspec.Struct):
    labels: Labels


class AlertmanagerSink(AlertSink):
    refresh: ClassVar[float | None] = 60

    def __init__(self, settings: AlertmanagerSettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        self._name = name = settings.describe()
        url = checked_url(settings.url, f"The url of {name}", "http://alertmanager.monitoring:9093")
        self._api = re.sub(r"(/api/v2(/alerts)?)?/*$", "", url) + "/api/v2"
        self._headers = _authorization(settings, environ)
        for label in settings.labels:
            if label in _OWN_LABELS:
                raise NotifyError(f"{name} sets the label {label} itself. Take it out of labels.")
            if not re.fullmatch(r"[A-Za-z_][A-Za-z0-9_]*", label):
                raise NotifyError(f"{name} cannot have the label {label!r}. Use letters, digits and underscores.")
        self._static = settings.labels
        credentials = "its token_env, or its username and password_env"
        self._transport = Transport(name, ca_file=ca_file, address="its url", credentials=credentials)

    def describe(self) -> str:
        return self._name

    def check(self) -> None:
        answer = self._transport.request(f"{self._api}/status", headers=self._headers, read=_MOST_READ)
        self._transport.require_success(answer)
        if b'"versionInfo"' not in answer.body:
            raise NotifyError(f"What answers for {self._name} is not an Alertmanager. Check its url.")

    def fingerprint(self, alert: Alert) -> str:
        return content.digest(alert.view.incident.id, content.news(alert))

    def send(self, alert: Alert) -> None:
        incident, labels, annotations = alert.view.incident, self._labels(alert), _annotations(alert)
        live = self._live(labels) or _told(alert, labels)
        ended = min(incident.resolved_at or alert.at, alert.at - _SKEW)
        if alert.state == "resolved":
            entries = [_entry(alert, old, annotations, ended) for old in live or [labels]]
        else:
            notice = f"Not over: it goes on as a {incident.severity} alert with the fixer {incident.fixer}."
            entries = [_entry(alert, old, annotations | {"notice": notice}, ended) for old in live if old != labels]
            entries.append(_entry(alert, labels, annotations, alert.at + _LIFETIME))
        answer = self._transport.request(f"{self._api}/alerts", encoded(entries), headers=self._headers)
        self._transport.require_success(answer)

    def _labels(self, alert: Alert) -> Labels:
        """Without empty ones, which Alertmanager drops."""
        one, subject = alert.view.incident, alert.view.incident.subject
        values = ("FirstfaultIncident", one.id, one.cluster, subject.namespace, subject.kind, subject.name)
        own = zip(_OWN_LABELS, (*values, one.severity, one.fixer), strict=True)
        labels = self._static | {label: clipped(defused(one_line(value)), 500) for label, value in own}
        return {label: value for label, value in labels.items() if value}

    def _live(self, labels: Labels) -> list[Labels]:
        """The sets that fire for this incident, whatever their severity and fixer. None, if they cannot be read.

        Ending every set that might fire would do without asking, but receivers would be told of each as resolved.
        """
        query = urlencode({"filter": f'incident="{labels["incident"]}"'})
        answer = self._transport.request(f"{self._api}/alerts?{query}", headers=self._headers, read=_MOST_READ)
        try:
            listed = msgspec.json.decode(answer.body, type=list[_Listed])
        except ValueError:
            return []
        routing = {label: labels[label] for label in ("severity", "fixer")}
        return [each.labels for each in listed if each.labels | routing == labels]


def _told(alert: Alert, labels: Labels) -> list[Labels]:
    previous = alert.previous
    return [labels | {"severity": previous.severity}] if previous and previous.state != "resolved" else []


def _entry(alert: Alert, labels: Labels, annotations: dict[str, str], end: float) -> dict[str, Any]:
    start = min(content.onset(alert), end)
    return {"labels": labels, "annotations": annotations, "startsAt": rfc3339(start), "endsAt": rfc3339(end)}


def _annotations(alert: Alert) -> dict[str, str]:
    view = alert.view
    texts = {"summary": content.summary(view.incident), **content.details(view, can_show=is_harmless)}
    annotations = {name: text if name == "commands" else defused(text) for name, text in texts.items()}
    if view.links:
        annotations["links"] = "\n".join(f"{link.title}: {link.url}" for link in view.links)
    return annotations | {"state": alert.state}


def _authorization(settings: AlertmanagerSettings, environ: Mapping[str, str]) -> dict[str, str]:
    name, username, password_env = settings.describe(), settings.username, settings.password_env
    if (username is None) != (password_env is None) or (username is not None and settings.token_env is not None):
        raise NotifyError(f"{name} has an unclear login. Give either token_env, or both username and password_env.")
    if settings.token_env is not None:
        token = read_secret(environ, settings.token_env, setting="token_env", sink=name)
        if not re.fullmatch(r"[!-~]+", token.value):
            raise NotifyError(f"The token of {name} holds a space or an odd character. Check {token.source}.")
        return {"Authorization": f"Bearer {token.value}"}
    if password_env is not None:
        password = read_secret(environ, password_env, setting="password_env", sink=name)
        login = f"{username}:{password.value}".encode(errors="surrogateescape")
        return {"Authorization": f"Basic {b64encode(login).decode()}"}
    return {}

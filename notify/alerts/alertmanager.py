"""Sends alerts to Alertmanager's API v2, which identifies an alert by its labels and ends it at its `endsAt`."""

import json
import re
from base64 import b64encode
from collections.abc import Mapping, Sequence
from datetime import datetime
from email.utils import parsedate_to_datetime
from math import inf
from typing import Any, ClassVar
from urllib.parse import urlencode

import msgspec

from correlate.incident import rfc3339
from notify.alerts import content
from notify.alerts.environment import read_secret
from notify.alerts.markup import defused, is_harmless
from notify.alerts.settings import OWN_LABELS, AlertmanagerSettings
from notify.alerts.transport import Answer, Transport, encoded
from notify.errors import NotifyError
from notify.network import checked_url
from notify.sink import AlertSink
from notify.views import Alert
from notify.wording import clipped, one_line

Labels = dict[str, str]

_LIFETIME = 30 * 86400
"""Alertmanager tells its receivers that an alert is resolved at its `endsAt`, so this must outlast our own outages."""
_ABANDONED = 300
"""Seconds without a refresh after which no running firstfault is sending an alert."""
_SKEW = 30
"""How far in the past an end is put. Alertmanager ignores an earlier end that is still ahead of its own clock."""
_MAX_ANSWER = 4 << 20


class _ListedAlert(msgspec.Struct, rename="camel"):
    labels: Labels
    ends_at: datetime


class AlertmanagerSink(AlertSink):
    refresh: ClassVar[float | None] = 60
    """Alertmanager forgets its alerts when it restarts."""

    def __init__(self, settings: AlertmanagerSettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        self.name = name = settings.describe()
        url = checked_url(settings.url, f"The url of {name}", "http://alertmanager.monitoring:9093")
        self._api = re.sub(r"(/api/v2(/alerts)?)?/*$", "", url) + "/api/v2"
        self._headers = _authorization(settings, environ)
        self._static = settings.labels
        credentials = "its token_env, or its username and password_env"
        self._transport = Transport(name, ca_file=ca_file, address="its url", credentials=credentials)

    def check(self) -> None:
        answer = self._transport.request(f"{self._api}/status", headers=self._headers, read=_MAX_ANSWER)
        self._transport.require_success(answer)
        if b'"versionInfo"' not in answer.body:
            raise NotifyError(f"What answers for {self.name} is not an Alertmanager. Check its url.")

    def fingerprint(self, alert: Alert) -> str:
        return content.digest(alert.view.incident.id, content.news(alert))

    def identity(self, alert: Alert, identities: Sequence[str]) -> str:
        return json.dumps(self._labels(alert, identities), sort_keys=True)

    def send(self, alert: Alert) -> None:
        self.send_replacing(alert, ())

    def send_replacing(self, alert: Alert, identities: Sequence[str]) -> None:
        incident, labels, annotations = alert.view.incident, self._labels(alert, identities), _annotations(alert)
        sent: list[Labels] = [json.loads(identity) for identity in identities]
        listed, server_time = self._list(labels)
        # Ending every set that might fire would do without asking, but receivers would be told of each as resolved.
        live = [found.labels for found in listed if found.labels in sent or _differ_only_in(found.labels, labels)]
        live = live or sent or _previous_labels(alert, labels)
        past = min(alert.at, server_time) - _SKEW
        start, ended = min(content.onset(alert), past), min(incident.resolved_at or past, past)
        if alert.state == "resolved":
            entries = [_entry(old, annotations, start, ended) for old in live or [labels]]
        else:
            notice = {"notice": f"Not over: it goes on as a {incident.severity} alert with the fixer {incident.fixer}."}
            former = live + [found.labels for found in listed if _is_abandoned(found, labels, alert.at)]
            entries = [_entry(old, annotations | notice, start, ended) for old in former if old != labels]
            entries.append(_entry(labels, annotations, start, alert.at + _LIFETIME))
        answer = self._transport.request(f"{self._api}/alerts", encoded(entries), headers=self._headers)
        self._transport.require_success(answer)

    def _labels(self, alert: Alert, identities: Sequence[str]) -> Labels:
        """Returns the alert's labels. Leaves out empty ones, as Alertmanager does.

        While it fires, it keeps the name that its cluster had, since a new label would page again.
        """
        incident = alert.view.incident
        subject = incident.subject
        values = ("FirstfaultIncident", incident.id, incident.cluster, subject.namespace, subject.kind, subject.name)
        own = zip(OWN_LABELS, (*values, incident.severity, incident.fixer), strict=True)
        labels = self._static | {label: clipped(defused(one_line(value)), 500) for label, value in own}
        if identities and (earlier := json.loads(identities[0])).get("cluster") != labels["cluster"]:
            labels |= {label: earlier.get(label) for label in ("cluster", "name")}
        return {label: value for label, value in labels.items() if value}

    def _list(self, labels: Labels) -> tuple[list[_ListedAlert], float]:
        """Returns the alerts that fire for this subject, or none if they cannot be read, and the server's time."""
        wanted = [label for label in ("alertname", "cluster", "namespace", "name") if label in labels]
        query = urlencode([("filter", f"{label}={encoded(labels[label]).decode()}") for label in wanted])
        answer = self._transport.request(f"{self._api}/alerts?{query}", headers=self._headers, read=_MAX_ANSWER)
        try:
            return msgspec.json.decode(answer.body, type=list[_ListedAlert]), _server_time(answer)
        except ValueError:
            return [], _server_time(answer)


def _server_time(answer: Answer) -> float:
    try:
        return parsedate_to_datetime(answer.headers.get("date", "")).timestamp()
    except (ValueError, OverflowError):
        return inf


def _differ_only_in(one: Labels, other: Labels, *also: str) -> bool:
    """Compares two label sets apart from their severity, their fixer, and the labels in `also`."""
    return one | {label: other[label] for label in ("severity", "fixer", *also)} == other


def _is_abandoned(found: _ListedAlert, labels: Labels, now: float) -> bool:
    """Returns whether `found` is this subject's alert for an older incident, which a lost database left firing."""
    is_another = found.labels.get("incident") != labels["incident"]
    sent_at = found.ends_at.timestamp() - _LIFETIME
    return is_another and sent_at < now - _ABANDONED and _differ_only_in(found.labels, labels, "incident")


def _previous_labels(alert: Alert, labels: Labels) -> list[Labels]:
    """Returns the labels that the alert was last sent with, if it may still be firing."""
    previous = alert.previous
    return [labels | {"severity": previous.severity}] if previous and previous.state != "resolved" else []


def _entry(labels: Labels, annotations: dict[str, str], start: float, end: float) -> dict[str, Any]:
    return {"labels": labels, "annotations": annotations, "startsAt": rfc3339(min(start, end)), "endsAt": rfc3339(end)}


def _annotations(alert: Alert) -> dict[str, str]:
    view = alert.view
    texts = {"summary": content.summary(view.incident), **content.details(view, can_show=is_harmless)}
    annotations = {name: text if name == "commands" else defused(text) for name, text in texts.items()}
    if view.links:
        annotations["links"] = "\n".join(f"{link.title}: {link.url}" for link in view.links)
    return annotations | {"state": alert.state}


def _authorization(settings: AlertmanagerSettings, environ: Mapping[str, str]) -> dict[str, str]:
    name, username, password_env = settings.describe(), settings.username, settings.password_env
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

"""Sends alerts to PagerDuty's Events API v2."""

import re
from collections.abc import Mapping
from typing import Any, ClassVar, Literal

from correlate.incident import rfc3339
from notify.alerts import content
from notify.alerts.environment import read_secret
from notify.alerts.settings import PagerDutySettings
from notify.alerts.transport import Transport, encoded
from notify.errors import NotifyError
from notify.network import checked_url
from notify.sink import AlertSink, CallKind
from notify.views import Alert
from notify.wording import clipped, one_line

Action = Literal["trigger", "acknowledge", "resolve"]

_PATH = "/v2/enqueue"
_PAUSE = 30
"""What PagerDuty asks for after a 429, for which it sends no Retry-After."""
_MAX_LINKS = 20
_MAX_URL = 2_000


class PagerDutySink(AlertSink):
    # A key may make about 120 calls a minute, and a send is usually one or two.
    intervals: ClassVar[Mapping[CallKind, float]] = {"post": 1.0}

    def __init__(self, settings: PagerDutySettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        self.name = name = settings.describe()
        url = checked_url(settings.url, f"The url of {name}", "https://events.eu.pagerduty.com")
        self._url = url.rstrip("/").removesuffix(_PATH) + _PATH
        self._key = read_secret(environ, settings.routing_key_env, setting="routing_key_env", sink=name)
        self._remedy = f"Put the Integration Key of an Events API v2 integration in {self._key.source}."
        if not re.fullmatch(r"[!-~]{32}", self._key.value):
            raise NotifyError(f"The routing key of {name} does not have 32 characters. {self._remedy}")
        self._transport = Transport(name, ca_file=ca_file, address="its url", credentials=self._key.source)

    def fingerprint(self, alert: Alert) -> str:
        """Covers the diagnosis only while firing, because a needless trigger reopens what was resolved in PagerDuty."""
        incident = alert.view.incident
        by_state = {"firing": content.diagnosis(alert), "acknowledged": incident.severity, "resolved": None}
        return content.digest(incident.id, alert.state, by_state[alert.state])

    def send(self, alert: Alert) -> None:
        key = {"routing_key": self._key.value, "dedup_key": f"firstfault-{alert.view.incident.id}"}
        for action in _actions(alert):
            event = {**key, "event_action": action, **(_trigger(alert) if action == "trigger" else {})}
            answer = self._transport.request(self._url, encoded(event), read=4_096)
            if answer.status == 400 and re.search(rb"(?i)routing[ _]key", answer.body):
                raise NotifyError(f"{self.name} refuses the routing key. {self._remedy}")
            self._transport.require_success(answer, pause=_PAUSE)


def _actions(alert: Alert) -> list[Action]:
    """Returns the events to send. To page again it resolves first, as a trigger only adds to an open alert's log."""
    previous = alert.previous
    if alert.state == "resolved":
        # Even with no `previous`: a trigger's answer may have been lost, and a stray resolve is dropped.
        return ["resolve"]
    acknowledge: list[Action] = ["acknowledge"] if alert.state == "acknowledged" else []
    if previous is None or previous.state == "resolved":
        return ["trigger", *acknowledge]
    if content.pages_again(alert):
        return ["resolve", "trigger"]
    return acknowledge or ["trigger"]


def _trigger(alert: Alert) -> dict[str, Any]:
    view, incident = alert.view, alert.view.incident
    names = {
        "source": incident.cluster,
        "component": str(incident.subject),
        "group": incident.subject.namespace,
        "class": incident.cause,
    }
    links = [link for link in view.links if len(link.url) <= _MAX_URL][:_MAX_LINKS]
    return {
        "client": "firstfault",
        "links": [{"href": link.url, "text": clipped(link.title, 255)} for link in links],
        "payload": {
            "summary": content.summary(incident),
            # PagerDuty has all our severities, and "error" too.
            "severity": incident.severity,
            "timestamp": rfc3339(content.onset(alert)),
            "source": "firstfault",
            **{field: clipped(line, 255) for field, text in names.items() if (line := one_line(text))},
            "custom_details": {**content.details(view), "fixer": incident.fixer},
        },
    }

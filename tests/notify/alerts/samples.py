"""Alerts and sinks for the tests beside this file."""

import time

from correlate.incident import Command, Ref
from notify.alerts.build import build_sink
from notify.alerts.settings import AlertmanagerSettings, PagerDutySettings, WebhookSettings
from notify.views import Alert, IncidentView, LastSent
from tests.support.incidents import incident

_WIDE = "\U0001f4a5" * 20_000
HUGE = {
    **dict.fromkeys(["cluster", "cause", "pattern", "title", "summary", "explanation"], _WIDE),
    "subject": Ref("", _WIDE, _WIDE, _WIDE),
    "evidence": (_WIDE,) * 30,
    "log": f"{_WIDE}\n" * 30 + "the last line",
    "affected": (Ref("", "Job", "vision", _WIDE),) * 100,
    "commands": (Command(f"echo {_WIDE}", "Say it"),) * 30,
}


def alert(state="firing", previous=None, *, view=None, event="1", at=None, **fields):
    at = time.time() if at is None else at
    times = {"onset": at - 600, "opened_at": at - 480, "updated_at": at - 480}
    shown = IncidentView(incident(**times | fields), **view or {})
    return Alert(shown, state, previous and LastSent(*previous), event, at)


def pagerduty_sink(service, *, key=None, ca_file=None):
    environ = {"PAGERDUTY_ROUTING_KEY": key or service.routing_key}
    return build_sink(PagerDutySettings(name="pager", url=service.url), environ, ca_file=ca_file)


def alertmanager_sink(service, *, environ=None, ca_file=None, **settings):
    settings = AlertmanagerSettings(**{"name": "prometheus", "url": service.url, **settings})
    return build_sink(settings, environ or {}, ca_file=ca_file)


def webhook_sink(service, *, secret=None, ca_file=None):
    environ = {"HOOK_URL": service.url, "HOOK_SECRET": secret or service.secret}
    settings = WebhookSettings(name="tickets", url_env="HOOK_URL", secret_env="HOOK_SECRET")
    return build_sink(settings, environ, ca_file=ca_file)

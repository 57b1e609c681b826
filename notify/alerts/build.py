"""From an entry under `sinks:` to its sink."""

from collections.abc import Mapping

from notify.alerts.alertmanager import AlertmanagerSink
from notify.alerts.pagerduty import PagerDutySink
from notify.alerts.settings import AlertmanagerSettings, PagerDutySettings, SinkSettings
from notify.alerts.webhook import WebhookSink
from notify.sink import AlertSink


def build_sink(settings: SinkSettings, environ: Mapping[str, str], *, ca_file: str | None) -> AlertSink:
    """Makes no request. `environ` gives the secrets; proxies come from the process's own environment."""
    if isinstance(settings, PagerDutySettings):
        return PagerDutySink(settings, environ, ca_file=ca_file)
    if isinstance(settings, AlertmanagerSettings):
        return AlertmanagerSink(settings, environ, ca_file=ca_file)
    return WebhookSink(settings, environ, ca_file=ca_file)

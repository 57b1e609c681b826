"""Lists the types of sink, and builds the sink for an entry under `sinks:`."""

from collections.abc import Callable, Mapping

from notify.alerts.alertmanager import AlertmanagerSink
from notify.alerts.apprise.chat import AppriseChat
from notify.alerts.apprise.pager import ApprisePager
from notify.alerts.pagerduty import PagerDutySink
from notify.alerts.settings import (
    AlertmanagerSettings,
    AppriseSettings,
    PagerDutySettings,
    SinkSettings,
    WebhookSettings,
)
from notify.alerts.webhook import WebhookSink
from notify.sink import AlertSink, Capabilities, Sink

SINK_TYPES: dict[type[SinkSettings], type[Sink]] = {
    PagerDutySettings: PagerDutySink,
    AlertmanagerSettings: AlertmanagerSink,
    WebhookSettings: WebhookSink,
    AppriseSettings: AppriseChat,
}
"""Each class is an `AlertSink` or a `MessageSink`, and takes the arguments of `build_sink`."""


def build_sink(settings: SinkSettings, environ: Mapping[str, str], *, ca_file: str | None) -> Sink:
    """Builds a sink without making a request. Secrets come from `environ`, and proxies from `os.environ`."""
    construct: Callable[..., Sink] = _class_of(settings)
    return construct(settings, environ, ca_file=ca_file)


def capabilities_of(settings: SinkSettings) -> Capabilities:
    """Returns a sink's capabilities without reading its secrets."""
    return _class_of(settings).capabilities


def _class_of(settings: SinkSettings) -> type[Sink]:
    """Returns the sink's class. A type that the table lacks counts as alerts."""
    if isinstance(settings, AppriseSettings) and settings.pages:
        return ApprisePager
    return SINK_TYPES.get(type(settings), AlertSink)

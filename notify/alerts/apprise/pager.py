"""Opens, acknowledges and closes alerts through Apprise.

Each page has a key of its own, which delivery stores. To page again, a new alert opens before the old one is closed:
some pagers work through requests later and in any order, so closing and reopening one key could lose the page.
"""

import sys
from collections.abc import Mapping, Sequence
from typing import Any, ClassVar, Literal

from notify.alerts import content
from notify.alerts.apprise import text
from notify.alerts.apprise.service import Service
from notify.alerts.settings import AppriseSettings
from notify.alerts.transport import encoded
from notify.sink import AlertSink, CallKind
from notify.views import Alert

_KEY_ATTRIBUTES = ("dedup", "external_id", "thirdparty", "entity_id", "alias")
_ALERT_APIS = {"NotifyOpsgenie": "OPSGENIE_API_LOOKUP", "NotifyJira": "JIRA_API_LOOKUP"}
"""Apprise closes these by a request's id that it keeps in memory, and would close nothing after a restart."""
_PRIORITIES = {"critical": 1, "warning": 3, "info": 5}


def key_attribute(plugin: Any) -> str | None:
    """Returns the plugin's attribute that identifies an alert, or None if the service only takes messages."""
    names = _KEY_ATTRIBUTES if "map" in _actions(plugin) else ()
    return next((name for name in names if hasattr(plugin, name)), None)


def _actions(plugin: Any) -> Sequence[str]:
    return tuple(plugin.template_args.get("action", {}).get("values") or ())


class ApprisePager(AlertSink):
    """Sends to a pager. A service without alerts, such as SMS, gets a message for each page and for the end."""

    intervals: ClassVar[Mapping[CallKind, float]] = {"post": 1.0}

    def __init__(self, settings: AppriseSettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        self.name = settings.describe()
        self._service = Service(settings, environ, ca_file=ca_file)
        self._plugin = self._service.plugin
        self._key_attribute = key_attribute(self._plugin)
        self._api = _ALERT_APIS.get(type(self._plugin).__name__, "")
        self._acknowledge = next((action for action in _actions(self._plugin) if action.startswith("acknowledge")), "")

    def fingerprint(self, alert: Alert) -> str:
        incident = alert.view.incident
        return content.digest(incident.id, alert.state, alert.state != "resolved" and incident.severity == "critical")

    def identity(self, alert: Alert, identities: Sequence[str]) -> str:
        page = max((int(key.rpartition("-")[2]) for key in identities), default=1)
        # With two keys on record, this is another try at a page that already has its key.
        return f"firstfault-{alert.view.incident.id}-{page + (content.pages_again(alert) and len(identities) == 1)}"

    def send(self, alert: Alert) -> None:
        self.send_replacing(alert, ())

    def send_replacing(self, alert: Alert, identities: Sequence[str]) -> None:
        key, is_over = self.identity(alert, identities), alert.state == "resolved"
        is_new = alert.previous is None or alert.previous.state == "resolved"
        if self._key_attribute is None:
            if is_over or is_new or content.pages_again(alert):
                self._act("close" if is_over else "open", key, alert)
            return
        # Opening a key that is already open does nothing, and an earlier try may have closed it or never arrived.
        if alert.state == "firing" or (not is_over and (is_new or len(identities) > 1)):
            self._act("open", key, alert)
        if alert.state == "acknowledged" and self._acknowledge:
            self._act("acknowledge", key, alert)
        for old in (identities or [key]) if is_over else sorted({*identities} - {key}):
            self._act("close", old, alert)

    def _act(self, action: Literal["open", "acknowledge", "close"], key: str, alert: Alert) -> None:
        plugin, incident = self._plugin, alert.view.incident
        with self._service.sending((action, key)):
            if self._api and action != "open":
                self._by_alias(action, key)
                return
            if self._key_attribute:
                setattr(plugin, self._key_attribute, key)
                plugin.action = self._acknowledge if action == "acknowledge" else "map"
            if self._api:
                plugin.store.clear()
                plugin.batch_size = plugin.default_batch_size  # A second request for one alias adds no responders.
                if "priority" not in self._service.options:
                    plugin.priority = _PRIORITIES[incident.severity]
            draft = text.message(alert.view)
            if action == "close" and incident.state == "open":
                draft = text.Draft(f"No longer paging: {draft.title}", ())
            # To some pagers `info` means a note on an alert, and opens none.
            kind = "success" if action == "close" else "failure" if incident.severity == "critical" else "warning"
            self._service.notify(draft, kind)

    def _by_alias(self, action: str, key: str) -> None:
        plugin, transport = self._plugin, self._service.transport
        alerts = getattr(sys.modules[type(plugin).__module__], self._api)[plugin.region_name]
        login = {"Authorization": f"GenieKey {plugin.apikey}"}
        url = f"{alerts}/{key}/{action}?identifierType=alias"
        transport.require_success(transport.request(url, encoded({"source": "firstfault"}), headers=login), pause=30)

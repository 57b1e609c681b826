"""Posts an incident as JSON, signed as the Standard Webhooks specification says."""

import json
from base64 import b64decode
from collections.abc import Mapping
from datetime import UTC, datetime
from typing import Any

from msgspec.structs import replace

from correlate.incident import as_json, rfc3339
from notify.alerts import content
from notify.alerts.environment import Secret, read_secret
from notify.alerts.settings import WebhookSettings
from notify.alerts.transport import Transport
from notify.errors import NotifyError
from notify.network import checked_url
from notify.sink import AlertSink
from notify.views import Alert

_VERSION = 1
_PREFIX = "whsec_"


class WebhookSink(AlertSink):
    def __init__(self, settings: WebhookSettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        from standardwebhooks import Webhook

        self.name = name = settings.describe()
        url = read_secret(environ, settings.url_env, setting="url_env", sink=name)
        self._url = checked_url(url.value, f"For {name}, {url.source}", "https://example.com/hooks/firstfault")
        secret = read_secret(environ, settings.secret_env, setting="secret_env", sink=name)
        self._signer = Webhook(_key(secret, name))
        credentials = f"that it has the secret in {secret.source}, and the right time"
        self._transport = Transport(name, ca_file=ca_file, address=url.source, credentials=credentials)

    def fingerprint(self, alert: Alert) -> str:
        return content.digest(alert.view.incident.id, content.news(alert))

    def send(self, alert: Alert) -> None:
        # A digest, because an id may hold no full stop.
        message, timestamp = f"msg_{content.digest(alert.view.incident.id, alert.event)}", int(alert.at)
        body = json.dumps(_body(alert), separators=(",", ":")).encode()
        headers = {
            "webhook-id": message,
            "webhook-timestamp": str(timestamp),
            "webhook-signature": self._signer.sign(message, datetime.fromtimestamp(timestamp, UTC), body),
        }
        self._transport.require_success(self._transport.request(self._url, body, headers=headers))


def _key(secret: Secret, sink: str) -> bytes:
    """Returns the signing key: the base64 after `whsec_`, or else the secret's own bytes."""
    if not secret.value.startswith(_PREFIX):
        return secret.value.encode(errors="surrogateescape")
    text = secret.value.removeprefix(_PREFIX).rstrip("=")
    try:
        key = b64decode(text + "=" * (-len(text) % 4), validate=True)
    except ValueError:
        key = b""
    if not key:
        raise NotifyError(f"The secret of {sink} is not base64 after {_PREFIX}. Check {secret.source}.")
    return key


def _body(alert: Alert) -> dict[str, Any]:
    view = alert.view
    incident = replace(view.incident, onset=content.onset(alert))
    return {
        "version": _VERSION,
        "type": f"incident.{alert.state}",
        "timestamp": rfc3339(alert.at),
        "state": alert.state,
        "previous": alert.previous._asdict() if alert.previous else None,
        "incident": as_json(incident, alert.at) | {"gpu_hours": round(alert.gpu_hours, 3)} | view.handling.as_json(),
        "links": [link._asdict() for link in view.links],
        "recurrence": view.recurrence,
        "notice": view.notice,
    }

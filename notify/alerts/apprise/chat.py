"""Posts messages through Apprise, which can neither edit nor thread them."""

from collections.abc import Hashable, Mapping, Sequence
from typing import ClassVar

from correlate.incident import Incident
from notify.alerts.apprise import text
from notify.alerts.apprise.pager import key_attribute
from notify.alerts.apprise.service import Service
from notify.alerts.settings import AppriseSettings
from notify.errors import Misaddressed, NotifyError, RateLimited, Rejected, Unavailable
from notify.sink import CallKind, MessageSink
from notify.views import DigestView, News, View
from storage.outbox.delivery import MessageRef


class AppriseChat(MessageSink):
    intervals: ClassVar[Mapping[CallKind, float]] = {"post": 1.0}

    def __init__(self, settings: AppriseSettings, environ: Mapping[str, str], *, ca_file: str | None) -> None:
        self.name = settings.describe()
        self._service = Service(settings, environ, ca_file=ca_file)
        if key_attribute(self._service.plugin):
            pager = self._service.plugin.service_name
            raise NotifyError(f"{self.name} sends to {pager}, which is a pager. Add pages: true to the sink.")

    def post(self, view: View, *, marker: str, plain: bool) -> MessageRef:
        if isinstance(view, DigestView):
            self._send((view.cluster, view.name), text.message(view), view.incidents, plain)
        else:
            self._send((view.incident.id, view.incident.state), text.message(view), [view.incident], plain)
        return MessageRef()

    def reply(self, address: MessageRef, view: View, news: Sequence[News], *, marker: str, plain: bool) -> None:
        self._send(marker, text.follow_up(news), [item.incident for item in news], plain)

    def _send(self, message: Hashable, draft: text.Draft, incidents: Sequence[Incident], plain: bool) -> None:
        severities = {incident.severity for incident in incidents if incident.state == "open"}
        kind = "failure" if "critical" in severities else "warning" if "warning" in severities else "info"
        if not severities and all(incident.outcome != "failed" for incident in incidents):
            kind = "success"
        try:
            with self._service.sending(message):
                self._service.notify(draft._replace(parts=()) if plain else draft, kind)
        except (Unavailable, RateLimited):
            raise
        except NotifyError as error:
            if isinstance(error, Rejected) and not plain:
                raise
            # The default target is then told in its place.
            raise Misaddressed(str(error)) from None

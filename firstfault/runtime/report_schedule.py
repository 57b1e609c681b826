"""Posts the weekly report when it is due, or as soon afterwards as possible."""

import json
import logging
import threading
import time
from collections.abc import Callable
from dataclasses import dataclass
from datetime import time as time_of_day

from firstfault.errors import UsageError
from firstfault.oncall.access import Access
from firstfault.oncall.filters import alternatives, unknown_place
from firstfault.oncall.report import zone_of
from firstfault.settings import Settings
from notify.delivery.post_once import post_once
from notify.errors import NotifyError, RateLimited
from notify.report import build
from notify.report.forms.slack import summary
from notify.report.model import Scope
from notify.report.period import latest_due
from notify.sink import Publisher
from notify.sinks import Sinks
from notify.slack.render.answers import said
from notify.slack.render.blocks import Payload
from storage.errors import StorageError
from storage.history.coverage import Coverage
from storage.outbox.posts import report_post
from storage.store import Store

log = logging.getLogger(__name__)

_CHECK_EVERY = 15
_LONGEST_RETRY = 900


@dataclass
class Schedule:
    store: Store
    settings: Settings
    weekly: tuple[int, time_of_day]
    publisher: Publisher
    clock: Callable[[], float]

    def run(self, stop: threading.Event) -> None:
        """Posts each report that falls due until `stop` is set. Logs every failure, so that none ends the process."""
        delay: float = 0
        while not stop.wait(delay):
            try:
                self.post_if_due()
                delay = _CHECK_EVERY
            except (NotifyError, StorageError) as error:
                asked = error.retry_after if isinstance(error, RateLimited) else 0
                delay = max(asked, min(2 * delay or 2, _LONGEST_RETRY))
                log.error("The weekly report is not posted yet. %s Trying again in %g s.", error, delay)
            except Exception:
                delay = _LONGEST_RETRY
                log.exception("A bug in firstfault keeps the weekly report from being posted. Please report it.")

    def post_if_due(self) -> None:
        now, database = self.clock(), self.store.database
        scope = Scope(cluster=self.settings.report.cluster, namespace=self.settings.report.namespace)
        period = latest_due(*self.weekly, zone_of(self.settings), now)
        watched = Coverage(database).watched(now, now)
        if not any(span.since < period.end for name, span in watched.items() if scope.has_cluster(name)):
            return

        def compose() -> Payload:
            if unknown := unknown_place(self.store, Access(), scope.cluster, scope.namespace):
                return said(f"There is no failure report for {period.week}. {unknown} It is set under report.")
            report = build.build(database, period, scope, self.settings.report.night_hours(), now).report
            return summary(report, self.settings.web.url)

        assert period.week is not None
        series = json.dumps([self.publisher.describe(), scope.cluster, scope.namespace])
        if post_once(report_post(database, series, period.week), self.publisher, compose, self.clock):
            log.info("The report for %s is posted to %s.", period.week, self.publisher.describe())


def scheduled(
    store: Store, settings: Settings, sinks: Sinks, clock: Callable[[], float] = time.time
) -> Schedule | None:
    """Returns the job that posts the report, or None without a schedule, without Slack, and in shadow mode."""
    weekly, wanted = settings.report.weekly(), settings.report
    if weekly is None or sinks.targets.shadow:
        return None
    target = sinks.targets.named(wanted.to)
    if target is None:
        raise UsageError(
            f"report.to is {wanted.to}, which only the Slack bot can reach. "
            "Set SLACK_BOT_TOKEN, and a default channel with --slack-channel."
        )
    if not isinstance(publisher := sinks.open(target), Publisher):
        log.warning("report.schedule is set but Slack is not, so no report is posted. firstfault report prints it.")
        return None
    for cluster in sorted(set(alternatives(wanted.cluster)) - set(store.clusters())):
        log.warning("report.cluster is %s, but no such cluster is watched yet. Check its name.", cluster)
    return Schedule(store, settings, weekly, publisher, clock)

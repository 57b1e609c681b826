"""Runs `firstfault worker`, which correlates its share of the clusters' signals from Kafka into the database."""

import asyncio
import logging
import sys
import threading
from collections.abc import Iterator
from functools import partial

from firstfault.fleet import kafka_client
from firstfault.fleet.cluster_reader import Context
from firstfault.fleet.consumer import Consumer
from firstfault.fleet.faust_app import FaustApp
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.state import RedisState
from firstfault.runtime.metrics import Metric, by_label, counter, gauge, ready
from firstfault.runtime.probes import Probes, serving
from firstfault.runtime.supervisor import run_until_signal
from firstfault.settings import Settings
from ingest.kafka.batches import Record
from storage.store import Store

log = logging.getLogger(__name__)

_SWITCH_EVERY = 0.0005
"""Seconds. After each call to a server, a thread waits this long for a busy one, and a commit makes hundreds."""
_COUNTERS = {
    "records": "Records read from Kafka, those that were only replayed included.",
    "dead_letters": "Records that could not be read.",
    "signals_skipped": "Signals that could not be decoded, such as those of a newer release.",
    "fencings": "Partitions dropped because another worker had claimed them.",
    "snapshots_saved": "Snapshots written to Redis.",
    "snapshots_failed": "Snapshots that Redis did not take.",
    "snapshots_restored": "Clusters taken over from a snapshot.",
    "rebuilds": "Clusters taken over by replaying their session from its start.",
    "listings_asked": "Requests to a watcher to list again.",
}


def work(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    kafka_client.aiokafka_options(settings.kafka)  # Bad settings are reported before any server is tried.
    threading.excepthook = _log_thread_failure
    sys.setswitchinterval(_SWITCH_EVERY)
    redis, stop = RedisState(Redis(settings.redis)), threading.Event()
    with Store.open(settings.db) as store:
        run_until_signal(_work(settings, store, redis, stop), stop)


def _log_thread_failure(failure: threading.ExceptHookArgs) -> None:
    """Logs only the error's type. aiokafka lets a harmless cancellation escape if it stops while Kafka is down."""
    if failure.exc_type is not asyncio.CancelledError:
        log.error("The thread that reads from Kafka has failed (%s).", failure.exc_type.__name__)


async def _work(settings: Settings, store: Store, redis: RedisState, stop: threading.Event) -> None:
    await kafka_client.ensure_topics(settings.kafka)
    async with FaustApp.open(settings.kafka) as app:
        context = Context(settings, store, redis, partial(_dead_letter, app, asyncio.get_running_loop()), stop=stop)
        consumer = Consumer(context, app)
        probes = Probes(app.liveness_problems, consumer.readiness_problems, partial(_metrics, context, consumer))
        async with serving(settings.listen, probes):
            log.info("Reading %s. Incidents are kept in %s.", settings.kafka.topic, context.store.name)
            try:
                await app.start(consumer.handle, consumer.assign)
                await consumer.run()
            finally:
                await consumer.stop()


def _dead_letter(app: FaustApp, loop: asyncio.AbstractEventLoop, record: Record, why: str) -> bool:
    return asyncio.run_coroutine_threadsafe(app.dead_letter(record, why), loop).result()


def _metrics(context: Context, consumer: Consumer) -> Iterator[Metric]:
    yield ready(consumer.readiness_problems())
    for name, meaning in _COUNTERS.items():
        yield counter(f"worker_{name}", meaning, context.counts[name])
    lags = {str(number): assigned.lag for number, assigned in consumer.assignments.items() if assigned.partition}
    yield gauge("worker_partitions", "Partitions that this worker has claimed.", len(lags))
    yield by_label("partition", "gauge", "worker_lag_records", "Records yet to be judged.", lags)
    yield gauge("worker_kafka_up", "1 while Kafka answers.", consumer.kafka_outage.problem is None)

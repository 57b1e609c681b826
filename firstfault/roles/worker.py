"""`firstfault worker`: correlates its share of the clusters' signals, from Kafka into the database."""

import asyncio
import contextlib
import logging
import signal
import threading
from collections.abc import Iterator
from functools import partial

from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, Metric

from firstfault.fleet import kafka_client
from firstfault.fleet.consumer import Consumer
from firstfault.fleet.faust_app import FaustApp
from firstfault.fleet.partition import Context
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.state import RedisBoard
from firstfault.runtime.fleet_probes import serving
from firstfault.settings import Settings
from storage.store import Store

log = logging.getLogger(__name__)

_COUNTERS = {
    "records": "Records read from Kafka, those that were only folded again included.",
    "dead_letters": "Records that could not be read.",
    "signals_skipped": "Signals that could not be decoded, such as those of a newer release.",
    "fencings": "Partitions dropped because another worker had claimed them.",
    "snapshots_saved": "Snapshots written to Redis.",
    "snapshots_failed": "Snapshots that Redis did not take.",
    "snapshots_restored": "Clusters taken over from a snapshot.",
    "rebuilds": "Clusters taken over by folding their session from its start.",
    "listings_asked": "Requests to a watcher to list again.",
}


def work(settings: Settings) -> None:
    """Runs until SIGTERM or SIGINT."""
    kafka_client.aiokafka_options(settings.kafka)  # Bad settings are told before any server is tried.
    threading.excepthook = _thread_failed
    board = RedisBoard(Redis(settings.redis))
    with Store.open(settings.db) as store, contextlib.suppress(asyncio.CancelledError):
        asyncio.run(_work(Context(settings, store, board)))
    log.info("Stopped.")


def _thread_failed(failure: threading.ExceptHookArgs) -> None:
    """Without the library's words. aiokafka lets a cancellation escape when it is stopped while Kafka is down."""
    if failure.exc_type is not asyncio.CancelledError:
        log.error("The thread that reads from Kafka has failed (%s).", failure.exc_type.__name__)


async def _work(context: Context) -> None:
    main, settings = asyncio.current_task(), context.settings
    assert main is not None

    def interrupt() -> None:
        if not context.stop.is_set():
            context.stop.set()
            main.cancel()

    for number in (signal.SIGTERM, signal.SIGINT):
        asyncio.get_running_loop().add_signal_handler(number, interrupt)
    await kafka_client.ensure_topics(settings.kafka)
    async with contextlib.AsyncExitStack() as stack:
        carrier = await stack.enter_async_context(FaustApp.made(settings.kafka))
        crew = Consumer(context, carrier)
        if settings.listen is not None:
            metrics = partial(_metrics, context, crew)
            probes = serving(settings.listen, dead=carrier.dead, unready=crew.unready, metrics=metrics)
            log.info("/healthz, /readyz and /metrics are at %s.", await stack.enter_async_context(probes))
        log.info("Reading %s. Incidents are kept in %s.", settings.kafka.topic, context.store.name)
        try:
            await carrier.start(crew.take, crew.assign)
            await crew.run()
        finally:
            await crew.stop()


def _metrics(context: Context, crew: Consumer) -> Iterator[Metric]:
    for name, meaning in _COUNTERS.items():
        yield CounterMetricFamily(f"firstfault_worker_{name}", meaning, context.counts[name])
    owned = {number: lane for number, lane in crew.lanes.items() if lane.partition is not None}
    yield GaugeMetricFamily("firstfault_worker_partitions", "Partitions that this worker has claimed.", len(owned))
    lag = GaugeMetricFamily("firstfault_worker_lag_records", "Records yet to be read.", labels=["partition"])
    for number, lane in owned.items():
        lag.add_metric([str(number)], lane.lag)
    yield lag
    yield GaugeMetricFamily("firstfault_worker_kafka_up", "1 while Kafka answers.", crew.kafka.problem is None)

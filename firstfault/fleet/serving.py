"""Runs a fleet's delivery beside the web page, with its metrics and heartbeat."""

import asyncio
import threading
import time
from collections.abc import AsyncIterator, Iterator
from contextlib import asynccontextmanager

from prometheus_client.core import GaugeMetricFamily, Metric

from firstfault.fleet.delivery import FleetDelivery
from firstfault.runtime import metrics
from firstfault.runtime.heartbeat import Heartbeat
from firstfault.settings import Settings
from storage.coordination.leases import fed_clusters
from storage.store import Store


class Serving:
    def __init__(self, store: Store, settings: Settings) -> None:
        self.delivery = FleetDelivery(store, settings)
        self._capacity = settings.storage.capacity_bytes
        self._heartbeat = Heartbeat.from_environment(settings.ca_file)

    @asynccontextmanager
    async def running(self, ended: asyncio.Event) -> AsyncIterator[None]:
        """Sets `ended` if delivery stops by itself."""
        stop = threading.Event()
        delivering = asyncio.create_task(asyncio.to_thread(self.delivery.run, stop))
        delivering.add_done_callback(lambda _: ended.set())
        beating = self._heartbeat and asyncio.create_task(self._heartbeat.run(self._problems))
        try:
            yield
        finally:
            stop.set()
            if beating:
                beating.cancel()
            await delivering

    async def metrics(self) -> bytes:
        one = self.delivery
        is_chatting = one.chatops.socket.is_connected if one.chatops else None
        ours = [metrics.gauge("clusters_delivered", "Clusters that this replica delivers for.", len(one.clusters))]
        return await metrics.exposition(
            [*ours, *metrics.of_delivery(one.calls, one.failures, is_chatting)], self._stored()
        )

    async def _problems(self) -> list[str]:
        return await asyncio.to_thread(self.delivery.unheard)

    def _stored(self) -> Iterator[Metric]:
        store = self.delivery.store
        feeds = fed_clusters(store.database)
        yield from metrics.of_database(store, feeds, self.delivery.targets, self._capacity)
        ages = GaugeMetricFamily("firstfault_judged_age_seconds", "Since a worker last judged it.", labels=["cluster"])
        for cluster in (name for name, is_recording in feeds.items() if not is_recording):
            ages.add_metric([cluster], max(0.0, time.time() - (store.watched_until(cluster) or time.time())))
        yield ages

"""Polls the runs' logs in turn, within a limit on requests and bytes that does not grow with the cluster."""

import asyncio
import logging
import time
from contextlib import suppress
from heapq import heappop, heappush
from itertools import count

from ingest.cluster.errors import RequestError
from ingest.cluster.list_watch import WatchContext
from ingest.cluster.logs import log_path
from ingest.cluster.options import LogOptions
from ingest.progress.outputs import QUIET, Answer, Request
from ingest.progress.run_progress import RunProgress
from ingest.progress.runs import Runs
from ingest.signals import SECOND_LOOK, Progress

log = logging.getLogger(__name__)

_BURST = 20
"""Seconds' worth of the limits that may be used at once, so that `explain` need not wait."""
_FORBIDDEN_RETRY = 600
_MISSED_POLLS = 3
"""After this many, what was last read has expired."""


class LogPoller:
    def __init__(self, context: WatchContext, options: LogOptions, runs: Runs) -> None:
        self._context = context
        self._options = options
        self._runs = runs
        self._due: list[tuple[float, int, RunProgress]] = []
        self._order = count()
        self._woken = asyncio.Event()
        self._awaited: set[RunProgress] = set()
        self._next_request = 0.0
        self._forbidden_until: dict[str, float] = {}

    @property
    def pending(self) -> int:
        return len(self._runs.ungrouped) + len(self._awaited)

    async def run(self) -> None:
        """Starts each run's poll when it is due and there is room. Nothing is read before the cluster is listed."""
        context = self._context
        room = asyncio.Semaphore(context.tuning.polls_at_once)
        async with asyncio.TaskGroup() as tasks:
            while True:
                await self._wait_for_work()
                await asyncio.sleep(context.tuning.tick)
                for new in self._runs.regroup() if context.sync_state.ticked_at else ():
                    self._awaited.add(new)
                    self._schedule(new, 0)
                while self._due and self._due[0][0] <= time.monotonic():
                    await room.acquire()
                    polling = tasks.create_task(self._poll(heappop(self._due)[2]))
                    polling.add_done_callback(lambda _: room.release())
                    if self._runs.ungrouped:
                        break

    def wake(self) -> None:
        """Makes `run` look at the pods that have changed."""
        self._woken.set()

    async def _wait_for_work(self) -> None:
        """Returns when a pod has changed, or when the next poll is a tick away."""
        while not self._runs.ungrouped:
            left = self._due[0][0] - time.monotonic() - self._context.tuning.tick if self._due else None
            if left is not None and left <= 0:
                return
            self._woken.clear()
            with suppress(TimeoutError):
                async with asyncio.timeout(left):
                    await self._woken.wait()

    def _schedule(self, run: RunProgress, delay: float) -> None:
        self.wake()
        heappush(self._due, (time.monotonic() + delay, next(self._order), run))

    async def _poll(self, run: RunProgress) -> None:
        if self._runs.followed.get(run.run) is not run:
            self._awaited.discard(run)
            return
        began, is_first = time.monotonic(), not run.polled_at
        progress = await self._progress_of(run) if self._runs.prepare(run) else None
        if progress:
            await self._context.queue.put([progress])
        if progress and is_first and progress.longest_gap and progress.silent_until - progress.last_output >= QUIET:
            self._schedule(run, min(progress.time_to_confirm, SECOND_LOOK) + self._context.tuning.tick)
        else:
            self._awaited.discard(run)
            self._schedule(run, self._context.tuning.poll - (time.monotonic() - began))

    async def _progress_of(self, run: RunProgress) -> Progress | None:
        sync_state, tuning, now = self._context.sync_state, self._context.tuning, time.time()
        namespace = run.run.namespace
        may_read = self._options.allows(namespace) and self._forbidden_until.get(namespace, 0) <= time.monotonic()
        is_lost = any(scope.kind == run.run.kind for scope in sync_state.lost)
        usual = max(tuning.poll, len(self._runs.followed) / tuning.polls_per_second)
        return await run.poll(
            self._read if may_read else None,
            now,
            watched_until=0 if is_lost else sync_state.ticked_at,
            valid_for=_MISSED_POLLS * max(usual, min(now - (run.polled_at or now), 10 * usual), QUIET / 2),
        )

    async def _read(self, request: Request) -> Answer | None:
        context, tuning = self._context, self._context.tuning
        await asyncio.sleep(self._spend(1 / tuning.polls_per_second))
        query = {"container": request.container, "timestamps": "true"}
        query |= {"tailLines": str(request.lines), "limitBytes": str(request.most_bytes)}
        asked_at, body = time.time(), bytearray()
        context.counts["polls"] += 1
        try:
            opened = context.connection.open(log_path(request.pod), query, timeout=tuning.answer / 2, accept="*/*")
            async with opened as stream, asyncio.timeout(tuning.answer):
                while len(body) < request.most_bytes and (chunk := await stream.readany()):
                    body += chunk
        except RequestError as error:
            self._note_failure(request, error)
            return None
        finally:
            self._spend(len(body) / tuning.poll_bytes_per_second)
        return Answer(asked_at, bytes(body))

    def _spend(self, seconds: float) -> float:
        """Uses up a share of the limits, and returns how long it is until there is room for it."""
        now = time.monotonic()
        turn = max(now - _BURST, self._next_request)
        self._next_request = turn + seconds
        return max(turn - now, 0)

    def _note_failure(self, request: Request, error: RequestError) -> None:
        counts, now = self._context.counts, time.monotonic()
        if error.retry_after:
            self._next_request = max(self._next_request, now + error.retry_after)
        if error.status in (400, 404):  # The container has just ended.
            return
        counter, remedy = "polls_failed", ""
        if error.status == 403:
            counter, remedy = "polls_forbidden", "; grant get on pods/log"
            self._forbidden_until = {name: until for name, until in self._forbidden_until.items() if until > now}
            self._forbidden_until[request.pod.namespace] = now + _FORBIDDEN_RETRY
        level = logging.DEBUG if counts[counter] else logging.WARNING
        log.log(level, "Cannot tell whether %s makes progress%s: %s", request.pod, remedy, error)
        counts[counter] += 1

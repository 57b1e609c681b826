"""Fetches the log tails of failed containers beside the watch, within rate limits."""

import asyncio
import logging
import re
import time
from collections import Counter, deque
from collections.abc import Iterable
from datetime import datetime
from math import inf
from urllib.parse import quote

from msgspec import Struct

from ingest.cluster.errors import RequestError
from ingest.cluster.list_watch import WatchContext
from ingest.cluster.options import LogOptions
from ingest.redact import clean_tail
from ingest.signals import Container, Exit, Gone, LogTail, Pod, Ref, Seen, Signal

log = logging.getLogger(__name__)

# How old a failure found in a list may be: one that the container has since recovered from, and a final one.
_RECENT = 15 * 60
_RECENT_FINAL = 24 * 3600
_KEPT_BYTES = 64 << 10
_STAMP = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d) ", re.MULTILINE)
# The kubelet has sent its 200 by the time it finds that the log is gone.
_GONE = ("unable to retrieve container logs for ", "failed to try resolving symlinks in path ")
# The runtime may stamp the last lines a little after the exit.
_FLUSH = 1


class Run(Struct, frozen=True, gc=False):
    """Identifies one finished run of a container."""

    pod: Ref
    uid: str
    container: str
    exit: Exit
    previous: bool
    """Whether the run was the container's last state, and not its current one, when seen."""


class LogTails:
    """Picks the failed runs out of the Pod signals, and queues a `LogTail` for each."""

    def __init__(self, context: WatchContext, options: LogOptions) -> None:
        self._context = context
        self._options = options
        self._noticed: dict[Ref, dict[str, Exit]] = {}
        # Fresh failures go first: their pods may be deleted any moment, while a list's have lasted so far.
        self._fresh: deque[Run] = deque()
        self._from_lists: deque[Run] = deque()
        self._waiting = asyncio.Semaphore(0)
        self._by_owner: Counter[Ref] = Counter()
        self._window_ends = self._next_request = 0.0
        self._warned: set[str] = set()
        self.pending = 0

    def observe(self, signals: Iterable[Signal], *, listed: bool) -> None:
        for signal in signals:
            if type(signal) is Gone:
                self._noticed.pop(signal.ref, None)
            elif type(signal) is Seen and type(pod := signal.obj) is Pod:
                for container in pod.containers:
                    # Any exit counts once a restart follows: a server that ends with 0 is in a crash loop too.
                    if container.exit and (container.exit.code or container.state != "terminated"):
                        self._notice(pod, container, container.exit, signal.at, listed)

    async def run(self) -> None:
        async with asyncio.TaskGroup() as tasks:
            for _ in range(self._context.tuning.logs_at_once):
                tasks.create_task(self._work())

    def _notice(self, pod: Pod, container: Container, ended: Exit, at: float, listed: bool) -> None:
        if pod.deleting is not None or not self._options.allows(pod.ref.namespace):
            return
        noticed = self._noticed.setdefault(pod.ref, {})
        if noticed.get(container.name) == ended:
            return
        noticed[container.name] = ended
        if listed and not _matters_now(pod, container, at - (ended.finished or at)):
            return
        tuning, now = self._context.tuning, time.monotonic()
        if now >= self._window_ends:
            self._by_owner.clear()
            self._window_ends = now + tuning.logs_window
        owner, waiting = pod.owner or pod.ref, self._from_lists if listed else self._fresh
        if self._by_owner[owner] >= tuning.logs_per_owner:
            self._context.counts["logs_skipped_for_owner"] += 1
        elif len(waiting) >= tuning.logs_waiting:
            self._fail("logs_skipped_for_load", "Too many containers are failing to read all their logs")
        else:
            self._by_owner[owner] += 1
            waiting.append(Run(pod.ref, pod.uid, container.name, ended, container.state != "terminated"))
            self.pending += 1
            self._waiting.release()

    async def _work(self) -> None:
        while True:
            await self._waiting.acquire()
            run = (self._fresh or self._from_lists).popleft()
            text = await self._fetch(run)
            if text is not None:
                self._context.counts["logs_fetched"] += 1
                tail = LogTail(time.time(), run.pod, run.uid, run.container, text, run.exit.finished)
                await self._context.queue.put([tail])
            self.pending -= 1

    async def _fetch(self, run: Run, *, again: bool = True) -> str | None:
        tuning = self._context.tuning
        try:
            text = await self._tail(run)
        except RequestError as error:
            if error.status == 403:
                self._fail("logs_forbidden", f"Diagnosing without logs; grant get on pods/log to use them: {error}")
                return None
            if error.status != 404:
                if again and not error.hung and error.retry_after <= tuning.patience:
                    await asyncio.sleep(error.retry_after + tuning.first_retry)
                    return await self._fetch(run, again=False)
                self._fail("logs_failed", f"Cannot read the log of {run.pod}: {error}")
                return None
            text = None
        if text is None:
            self._context.counts["logs_gone"] += 1
        return text

    async def _tail(self, run: Run) -> str | None:
        """Returns the redacted end of one run's log, or None if that log is gone.

        The API offers only "current" and "previous", and a restart between seeing the failure and asking turns the one
        into the other. So lines are requested with timestamps, which show the run that wrote them.
        """
        started, finished = run.exit.started or -inf, run.exit.finished or inf
        likely = None
        for previous in (run.previous, not run.previous):
            await self._throttle()
            try:
                text, written = await self._read(run, previous)
            except RequestError as error:
                if error.status == 400:  # no such run, or none yet
                    continue
                if likely is None:
                    raise
                break
            if written and started <= written[-1] <= finished + _FLUSH:
                likely = _STAMP.sub("", text)
                # Times are in whole seconds, so a current log that begins as the run ended may be the next run's.
                if previous or written[0] < finished:
                    break
            elif not written and previous == run.previous and not text.startswith(_GONE):
                # Not every kind of node can stamp lines. An empty log may be a new run's that has printed nothing yet.
                likely = text
                if text or previous:
                    break
        return None if likely is None else clean_tail(likely)

    async def _read(self, run: Run, previous: bool) -> tuple[str, list[float]]:
        """Returns the end of the log, and the times at which its lines were written."""
        connection, timeout = self._context.connection, self._context.tuning.answer
        path = f"/api/v1/namespaces/{quote(run.pod.namespace, safe='')}/pods/{quote(run.pod.name, safe='')}/log"
        query = {"container": run.container, "tailLines": str(self._options.lines), "timestamps": "true"}
        if previous:
            query["previous"] = "true"
        # The API's own limitBytes would keep the start and cut the end.
        head = tail = b""
        async with connection.open(path, query, timeout=timeout, accept="*/*") as stream, asyncio.timeout(timeout):
            async for chunk in stream.iter_any():
                head += chunk[: 64 - len(head)]
                tail = (tail + chunk)[-_KEPT_BYTES:]
        text = tail.decode(errors="replace")
        # One long line, such as a progress bar, leaves no stamp in the tail.
        stamps = _STAMP.findall(text) or _STAMP.findall(head.decode(errors="replace"))
        try:
            return text, [datetime.fromisoformat("".join(stamp)).timestamp() for stamp in stamps]
        except ValueError:
            return text, []

    async def _throttle(self) -> None:
        now = time.monotonic()
        turn = max(now, self._next_request)
        self._next_request = turn + 1 / self._context.tuning.logs_per_second
        await asyncio.sleep(turn - now)

    def _fail(self, counter: str, message: str) -> None:
        self._context.counts[counter] += 1
        log.log(logging.DEBUG if counter in self._warned else logging.WARNING, "%s", message)
        self._warned.add(counter)


def _matters_now(pod: Pod, container: Container, age: float) -> bool:
    if pod.phase in ("Failed", "Succeeded"):
        return age < _RECENT_FINAL
    return container.state != "running" or not container.ready or age < _RECENT

"""Fetches the end of the log of one particular run of a container.

The API offers only "current" and "previous", and a restart between seeing the failure and asking turns the one into
the other. So lines are asked for with timestamps, which tell whose they are.
"""

import asyncio
import re
from collections.abc import Awaitable, Callable
from datetime import datetime
from math import inf
from urllib.parse import quote

from msgspec import Struct

from ingest.cluster.connection import Connection
from ingest.cluster.errors import RequestError
from ingest.redact import clean_tail
from ingest.signals import Exit, Ref

_KEPT_BYTES = 64 << 10
_STAMP = re.compile(r"^(\d{4}-\d\d-\d\dT\d\d:\d\d:\d\d)(?:\.\d+)?(Z|[+-]\d\d:\d\d) ", re.MULTILINE)
# The kubelet has sent its 200 by the time it finds that the log is gone.
_GONE = ("unable to retrieve container logs for ", "failed to try resolving symlinks in path ")
# The runtime may stamp the last lines a little after the exit.
_FLUSH = 1


class Run(Struct, frozen=True, gc=False):
    pod: Ref
    uid: str
    container: str
    exit: Exit
    previous: bool
    """Whether it was the container's last state, and not its current one, when seen."""


async def fetch_tail(
    connection: Connection, run: Run, *, lines: int, timeout: float, pace: Callable[[], Awaitable[None]]
) -> str | None:
    """The redacted tail, or None if the log of this run is gone. `pace` is awaited before each request."""
    started, finished = run.exit.started or -inf, run.exit.finished or inf
    likely = None
    for previous in (run.previous, not run.previous):
        await pace()
        try:
            text, written = await _read(connection, run, previous, lines, timeout)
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


async def _read(
    connection: Connection, run: Run, previous: bool, lines: int, timeout: float
) -> tuple[str, list[float]]:
    """The end of the text, and when its lines were written."""
    path = f"/api/v1/namespaces/{quote(run.pod.namespace, safe='')}/pods/{quote(run.pod.name, safe='')}/log"
    query: dict[str, str | int] = {"container": run.container, "tailLines": lines, "timestamps": "true"}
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

"""Starts a pipeline from what the database holds, and retries the database. `watch` and `worker` share both."""

import logging
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING, TypeVar

from correlate.attempt import History, as_allowed
from correlate.own import incidents
from firstfault.pipeline import WATERMARK_EVERY, Past, Pipeline
from firstfault.pipeline.event_counts import EventCounter
from firstfault.settings import Settings
from ingest.signals import Ref
from notify.log_throttle import ThrottledLog
from storage.errors import StorageError
from storage.store import Store

if TYPE_CHECKING:
    from tenacity import RetryCallState

log = logging.getLogger(__name__)

_bugs = ThrottledLog(log, every=60)
_FIRST_RETRY, _LONGEST_RETRY = 0.5, 15
_Result = TypeVar("_Result")


def load_past(store: Store, cluster: str, settings: Settings) -> Past:
    timing, watched_until = settings.timing, store.watched_until(cluster)
    recent = store.recent(cluster, (watched_until or time.time()) - max(timing.final, timing.reopen))
    known = [incident for incident in recent if not incidents.is_own(incident.subject)]
    history = store.attempts.remembered(cluster)
    attempts = as_allowed(history.attempts, settings.logs.allows)
    return Past(known, watched_until, History(attempts, history.nodes, history.records, history.holds))


def resume(store: Store, cluster: str, settings: Settings, kubectl_flags: Sequence[str] = ()) -> Pipeline:
    """Returns the pipeline of a `watch`. Its Event counts may wait, since a restart lists the Events again."""
    past, counter = load_past(store, cluster, settings), EventCounter(store, cluster, counts_every=WATERMARK_EVERY)
    return Pipeline.start(cluster, settings, past, counter, kubectl_flags=kubectl_flags, on_bug=log_bug)


def log_bug(ref: Ref, error: Exception) -> None:
    """Logs a failure to judge one object. Ending the process instead would not help: a restart meets it again."""
    text = f"A bug in firstfault keeps {ref} from being judged. Please report it."
    _bugs.log(logging.ERROR, text, traceback=error, key="bug")


def retry_storage(work: Callable[[], _Result], stop: threading.Event) -> _Result:
    """Retries while the database is locked, full, read-only or unreachable. Gives up once `stop` is set."""
    import tenacity

    return tenacity.Retrying(
        retry=tenacity.retry_if_exception(lambda error: isinstance(error, StorageError) and error.transient),
        wait=tenacity.wait_exponential(_FIRST_RETRY, _LONGEST_RETRY),
        stop=tenacity.stop_when_event_set(stop),
        sleep=tenacity.sleep_using_event(stop),
        before_sleep=_log_retry,
        reraise=True,
    )(work)


def _log_retry(state: "RetryCallState") -> None:
    log.error("%s Trying again in %g s.", state.outcome and state.outcome.exception(), state.upcoming_sleep)

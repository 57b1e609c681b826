"""Finds out when one run last showed progress, with as few reads of its logs as that takes."""

from collections.abc import Iterable

from ingest.progress.outputs import INTERVAL, QUIET, ContainerLog, Output, Read, Reports
from ingest.signals import Progress, Ref

_LONGEST_WAIT = 600
"""Between two reads of a pod that is not the one that prints."""
_AT_ONCE = 2
"""Lines of two pods that are this close in time may have come in either order."""


class RunProgress:
    """Reads only the pod that prints the steps while it does. When that falls silent, it reads the others too."""

    def __init__(self, run: Ref) -> None:
        self.run = run
        self.reports = Reports()
        self.polled_at = 0.0
        self._logs: list[ContainerLog] = []
        """The one that prints comes first."""

    def follow(self, logs: Iterable[ContainerLog]) -> None:
        """Sets the run's logs, and keeps what is known of those whose container has not restarted."""
        known = {_identity(log): log for log in self._logs}
        printing = [log for log in self._logs[:1] if log.rhythm.steps]
        self._logs = sorted((known.get(_identity(log), log) for log in logs), key=lambda log: log not in printing)

    async def poll(self, read: Read | None, now: float, *, watched_until: float, valid_for: float) -> Progress | None:
        """Returns the run's progress, or None if it is unknown. Without `read`, only the run's own reports count.

        Those have been seen up to `watched_until`.
        """
        self.polled_at, self.reports.read_at = now, watched_until
        if not self._logs or (read and not await self._read(read, now)):
            return None
        outputs = self._outputs(with_logs=read is not None)
        read_at = max([now, *(output.read_at for output in outputs)])
        return self._progress(outputs, read_at, read_at + valid_for) if outputs else None

    def _outputs(self, *, with_logs: bool = True) -> list[Output]:
        return [*(self._logs if with_logs else ()), *((self.reports,) if self.reports.last_output else ())]

    async def _read(self, read: Read, now: float) -> bool:
        first, *others = self._logs
        if not await first.update(read):
            return False
        if first.rhythm.steps and self._silence(now) >= QUIET and not await first.read_the_past(read):
            return False
        for log in others:
            if (wait := self._wait_for_others(now)) is None:
                break
            if now - log.read_at >= wait and not await log.update(read):
                return False
        stepping = [log for log in self._logs if log.rhythm.is_known] or [log for log in self._logs if log.rhythm.steps]
        if stepping:
            latest = max(log.last_output for log in stepping)
            first = next(log for log in stepping if log.last_output > latest - INTERVAL)
            self._logs.sort(key=lambda log: log is not first)
            return self._silence(now) < QUIET or await first.read_the_past(read)
        return True

    def _silence(self, now: float) -> float:
        return now - max((output.last_output for output in self._outputs()), default=now)

    def _wait_for_others(self, now: float) -> float | None:
        """Returns how old a reading of the other pods may be, or None if the run is known to be at work."""
        outputs, silence = self._outputs(), self._silence(now)
        if gaps := [output.rhythm.longest_gap for output in outputs if output.rhythm.is_known]:
            return min(silence / 10, _LONGEST_WAIT) if silence >= max(QUIET, 2 * min(gaps)) else None
        if any(output.rhythm.steps and now - output.last_output < QUIET for output in outputs):
            return None
        age = now - max((log.started for log in self._logs), default=now)
        return min(age / 2, _LONGEST_WAIT)

    def _progress(self, outputs: list[Output], now: float, valid_until: float) -> Progress:
        lead = self.reports if self.reports.rhythm.is_known and not outputs[0].rhythm.is_known else outputs[0]
        rhythm = lead.rhythm
        last = max(outputs, key=lambda output: output.last_output)
        shown = last if last.last_output > lead.last_output + max(rhythm.usual_gap, _AT_ONCE) else lead
        log = shown if isinstance(shown, ContainerLog) else self._logs[0]
        recent = (output for output in outputs if output.last_output >= last.last_output - _AT_ONCE)
        is_log = isinstance(lead, ContainerLog)
        return Progress(
            now,
            self.run,
            log.pod,
            log.uid,
            log.container,
            last.last_output,
            silent_until=min(output.read_at for output in outputs),
            valid_until=valid_until,
            watched=max(lead.read_at - lead.noticed_at, 0),
            last_step=max(output.last_step for output in outputs),
            usual_gap=rhythm.usual_gap,
            longest_gap=rhythm.longest_gap if rhythm.is_known else None,
            may_pause=not lead.knows_the_past or any(output.may_pause for output in recent),
            likely_pause=rhythm.likely_pause,
            line=log.line if is_log else "",
            source="log" if is_log else "status",
            percent=self.reports.percent,
            stepped_for=rhythm.span,
        )


def _identity(log: ContainerLog) -> tuple[object, ...]:
    return log.pod, log.uid, log.container, log.started

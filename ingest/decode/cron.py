"""Works out when a cron schedule's next run is due."""

from datetime import UTC, datetime, timedelta
from itertools import islice, pairwise
from zoneinfo import ZoneInfo

from cronsim import CronSim, CronSimError

_MACROS = {
    "@hourly": "0 * * * *",
    "@daily": "0 0 * * *",
    "@midnight": "0 0 * * *",
    "@weekly": "0 0 * * 0",
    "@monthly": "0 0 1 * *",
    "@yearly": "0 0 1 1 *",
    "@annually": "0 0 1 1 *",
}
_DAY = 86400
_WEEK = 7 * _DAY
_SLACK = timedelta(seconds=60)
NO_RUN = (None, 0.0)
_SAMPLE = 30


def upcoming(expressions: list[str], zone: str, last: float | None, first: float | None) -> tuple[float | None, float]:
    """Returns the next run and the longest gap between runs, or `NO_RUN` where an error could open an incident.

    Without a zone the controller's own applies, which is assumed to be UTC. A last run that does not fit the expression
    shows that this is wrong, or that the expression has been edited since.
    """
    start = last or first
    if start is None or not expressions:
        return NO_RUN
    try:
        moment = datetime.fromtimestamp(start, ZoneInfo(zone) if zone else UTC)
        crons = [_MACROS.get(expression.strip(), expression).replace("?", "*") for expression in expressions]
        if last and not any(next(CronSim(cron, moment - _SLACK)) <= moment for cron in crons):
            return NO_RUN
        runs = sorted(
            run.timestamp() for cron in crons for run in islice(CronSim(cron, moment), _SAMPLE) if _exists(run)
        )
        following, period = runs[0], max(later - earlier for earlier, later in pairwise(runs))
    except (CronSimError, LookupError, ValueError, OSError, OverflowError, StopIteration):
        return NO_RUN
    every_hour = all(cron.split()[-4] == "*" for cron in crons)
    if any(cron.split()[-3:] != ["*"] * 3 for cron in crons):
        period = max(period, _WEEK)  # Its longest pause, such as a weekend, may lie beyond the sample.
    elif not every_hour:
        period = max(period, _DAY)
    return following if last or zone or every_hour else following + _DAY, period


def _exists(run: datetime) -> bool:
    """Tells whether daylight saving keeps this local time. cronsim moves a skipped run; Kubernetes and Argo drop it."""
    return datetime.fromtimestamp(run.timestamp() - 1, run.tzinfo).utcoffset() == run.utcoffset()

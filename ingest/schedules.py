"""When a schedule's next run is due."""

from datetime import UTC, datetime, timedelta, tzinfo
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
_ANY_ZONE = 86400
_SLACK = timedelta(seconds=60)


def next_run(expressions: list[str], zone: str, last: float | None, created: float | None) -> float | None:
    """None where it cannot be known for sure, since a wrong answer would be a false incident.

    Without a zone the controller's own applies, which is assumed to be UTC. A last run that does not fit the
    expression shows that this is wrong, or that the expression has been edited since.
    """
    start = last or created
    if start is None or not expressions:
        return None
    try:
        moment = datetime.fromtimestamp(start, _zone(zone))
        crons = [_MACROS.get(each.strip(), each).replace("?", "*") for each in expressions]
        if last and not any(next(CronSim(each, moment - _SLACK)) <= moment for each in crons):
            return None
        following = min(next(CronSim(each, moment)) for each in crons).timestamp()
    except (CronSimError, KeyError, ValueError, OSError, OverflowError, StopIteration):
        return None
    every_hour = all(each.split()[-4] == "*" for each in crons)
    return following if last or zone or every_hour else following + _ANY_ZONE


def _zone(name: str) -> tzinfo:
    return ZoneInfo(name) if name else UTC

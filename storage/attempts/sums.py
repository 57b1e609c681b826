"""Replaces old attempts by their sums, which keep the time that each namespace's pods ran and held GPUs."""

from collections import defaultdict

from sqlalchemy import Connection, case, delete, select, update

from storage.attempts.cost import GIVEN_UP, OWN_LOSS
from storage.db.statements import add_to
from storage.history.grouping import QUARTER_HOUR
from storage.tables import attempt_sums, attempts, clusters, gpu_losses

_GROUP = ("at", "namespace", "outcome", "cause", "result")
_SUMS = ("attempts", "seconds", "gpu_seconds")


def sum_oldest(connection: Connection, cluster: str, before: float, most: int) -> int:
    """Deletes some attempts that ended before that time, adds them to the sums, and returns how many there were."""
    columns = attempts.c["key", *_GROUP[1:], "started", "ended", "gpus", "pod", "is_side"]
    given_up = case((attempts.c.result == GIVEN_UP, select(gpu_losses.c.ended).where(OWN_LOSS).scalar_subquery()))
    oldest = select(*columns, given_up.label("given_up")).where(attempts.c.cluster == cluster)
    oldest = oldest.where(attempts.c.ended < before).order_by(attempts.c.ended)
    if not (rows := connection.execute(oldest.limit(most)).all()):
        return 0
    sums: dict[tuple[object, ...], list[float]] = defaultdict(lambda: [0, 0.0, 0.0])
    for row in rows:
        if row.pod and not row.is_side:  # The other sorts overlap these.
            seconds = 0.0 if row.started is None else max(0.0, row.ended - row.started)
            at, result = row.given_up or row.ended, "failed" if row.result == GIVEN_UP else row.result
            total = sums[at // QUARTER_HOUR * QUARTER_HOUR, row.namespace, row.outcome, row.cause, result]
            total[:] = total[0] + 1, total[1] + seconds, total[2] + seconds * row.gpus
    added = [
        dict(zip((*_GROUP, *_SUMS), (*group, *total), strict=True), cluster=cluster) for group, total in sums.items()
    ]
    add_to(connection, attempt_sums, added)
    connection.execute(delete(attempts).filter_by(cluster=cluster).where(attempts.c.key.in_(row.key for row in rows)))
    is_later = clusters.c.summed_until.is_(None) | (clusters.c.summed_until < before)
    connection.execute(update(clusters).filter_by(name=cluster).where(is_later).values(summed_until=before))
    return len(rows)

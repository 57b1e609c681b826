"""Says how much free space the database has, and which commands make more."""

import math
import os

from correlate.incident import Command
from firstfault.runtime.database_space.invocation import Invocation
from firstfault.settings import Settings
from storage.db.database import Database
from storage.db.space import DatabaseSpace
from storage.incidents import retention

_AIM = 0.4
"""The share that is to be free after pruning. It is well above that at which the incident resolves."""
_DAY = 86400


def summary(space: DatabaseSpace) -> str:
    if space.free is None:
        return f"The database holds {amount(space.used)}. Set storage.capacity to be warned before it is full."
    return f"The database holds {amount(space.used)}, and has room for {amount(space.free)} more."


def amount(size: float) -> str:
    unit, name = (1 << 30, "GiB") if size >= 1 << 30 else (1 << 20, "MiB")
    return f"{size / unit:,.{1 if size < 10 * unit else 0}f} {name}"


def commands(database: Database, space: DatabaseSpace, settings: Settings, now: float) -> tuple[Command, ...]:
    """Returns the commands that make space, read-only ones first. Offers pruning only if it would delete something."""
    here, found = Invocation(settings), []
    if database.path is not None:
        found.append(Command(here.program("df", "-h", str(database.path.parent)), f"See its disk{here.conditions}"))
    share = (_AIM - space.free_share) * space.scale / max(1, space.used)
    least_days = math.ceil(settings.least_retention / _DAY)
    if (cutoff := retention.cutoff(database, share, now - least_days * _DAY)) is not None:
        days = max(least_days, math.ceil((now - cutoff) / _DAY) - 1)
        deletes = f"Delete the history that is over {days} days old, for good{here.conditions}"
        if share > 1:
            deletes += f". That frees at most {amount(space.used)}, so give the disk more room too"
        counts = f"Count what pruning would delete{here.conditions}"
        found.append(Command(here.firstfault("prune", f"{days}d", "--dry-run"), counts))
        found.append(Command(here.firstfault("prune", f"{days}d"), deletes, mutates=True))
    namespace, _, claim = os.environ.get("FIRSTFAULT_CLAIM", "").partition("/")
    # Where the stated capacity is the limit, a larger volume would not help.
    if claim and space.volume != settings.storage.capacity_bytes:
        patch = f'{{"spec":{{"resources":{{"requests":{{"storage":"{math.ceil(2 * space.volume / (1 << 30))}Gi"}}}}}}}}'
        why = "Double the volume, if its StorageClass allows that. Set the chart's persistence.size to the same"
        found.append(Command(here.kubectl("patch", "pvc", claim, "-n", namespace, "-p", patch), why, mutates=True))
    return tuple(found)

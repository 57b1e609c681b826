"""Shortens the waits that have no setting, in a forked `firstfault` that is about to start.

Only the pauses between attempts and the time to give a lock up are shortened. How long a server may take to answer
stays as it is, so a slow machine does not look like an outage.
"""

from unittest.mock import patch

from ingest.cluster.options import Tuning
from ingest.cluster.watcher import Watcher
from storage.db import engines


def shorten_waits() -> None:
    defaults = Watcher.__init__.__kwdefaults__
    assert type(defaults["tuning"]) is Tuning
    defaults["tuning"] = Tuning(watch=30, last_retry=4, forbidden_retry=4, discovery=5)
    patch.object(engines, "LOCK_WAIT", 3.0).start()

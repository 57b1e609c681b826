"""Every cause: its headline, who usually fixes it, what it means, and what to type. The names are public."""

from correlate.describe.causes.ending import CRASHES, FAILURES
from correlate.describe.causes.entry import Cause
from correlate.describe.causes.starting import PLACEMENT, PULLS, SET_UP
from correlate.describe.causes.waiting import SHARED, WAITING

CAUSES: dict[str, Cause] = CRASHES | FAILURES | PULLS | PLACEMENT | SET_UP | WAITING | SHARED

OWN_TITLES = {
    ("Node", "node-not-ready"): "is not ready",
    ("Node", "node-memory-pressure"): "is short of memory",
    ("Node", "node-disk-pressure"): "is short of disk space",
    ("Pod", "stuck-terminating"): "will not go away",
    ("Pod", "evicted"): "was evicted",
    ("Watcher", "access-denied"): "has lost a permission",
}
"""For when the subject is itself what the cause speaks of."""

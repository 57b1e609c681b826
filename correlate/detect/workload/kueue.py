"""Reads the messages in which Kueue says why it does not admit a workload."""

import re

from correlate.finding import SuspectedRoot
from ingest.signals import Ref

_BUSY = re.compile(r"unused quota for \S+ in flavor ([\w.-]+)")
_UNFIT = re.compile(r"(?:insufficient quota for \S+ in|, |: ) ?flavor ([\w.-]+)")


def is_ordinary_wait(text: str) -> bool:
    """Says whether every pod set has a flavor that is only busy. Kueue lists its objection to each flavor."""
    pod_sets = text.split("couldn't assign flavors to pod set")[1:]
    return bool(pod_sets) and all(set(_BUSY.findall(pod_set)) - set(_UNFIT.findall(pod_set)) for pod_set in pod_sets)


def inactive_queue(text: str) -> SuspectedRoot | None:
    """Returns the ClusterQueue that the message calls inactive."""
    queue = re.search(r"ClusterQueue ([a-z0-9][\w.-]*) is inactive", text)
    return SuspectedRoot(Ref("kueue.x-k8s.io", "ClusterQueue", "", queue[1]), "service") if queue else None

"""Every cause: its headline, who usually fixes it, what it means, and what to type. The names are public."""

from correlate.causes.cause import Cause
from correlate.causes.ending import CRASHES, FAILURES
from correlate.causes.starting import PLACEMENT, PULLS, SET_UP
from correlate.causes.waiting import SHARED, WAITING
from correlate.rules import Rules

CAUSES: dict[str, Cause] = CRASHES | FAILURES | PULLS | PLACEMENT | SET_UP | WAITING | SHARED

OWN_TITLES = {
    ("Node", "node-not-ready"): "is not ready",
    ("Node", "node-memory-pressure"): "is short of memory",
    ("Node", "node-disk-pressure"): "is short of disk space",
    ("Pod", "stuck-terminating"): "will not go away",
    ("Node", "gpu-unhealthy"): "has a faulty GPU",
    ("Experiment", "stuck-created"): "has Trials stuck in Created",
    ("Registry", "registry-unreachable"): "does not answer",
    ("Registry", "registry-tls"): "is not trusted",
    ("Registry", "registry-rate-limit"): "is limiting pulls",
    ("ClusterQueue", "*"): "admits nothing",
    ("Webhook", "*"): "is down",
    ("TrainingRuntime", "*"): "breaks new TrainJobs",
    ("ClusterTrainingRuntime", "*"): "breaks new TrainJobs",
    ("Pod", "evicted"): "was evicted",
    ("Watcher", "access-denied"): "has lost a permission",
}
"""For when the subject is itself what the cause speaks of."""


def cause_of(rules: Rules, name: str) -> Cause:
    """A user's own cause is a kind of `app-error`, with whatever words the user gave it."""
    cause = CAUSES.get(name) or CAUSES["app-error"]._replace(title=f"fails with {name}")
    own = next((each for each in rules.signatures if each.cause == name), None)
    if own is None:
        return cause
    return Cause(own.title or cause.title, own.fixer or cause.fixer, own.explanation or cause.explanation, cause.steps)

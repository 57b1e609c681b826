"""Which hyperparameter sets the failed Trials apart from those that succeeded."""

from correlate.state.cluster import ClusterState
from correlate.text import count, listing
from ingest.signals import Ref, Workload


def to_blame(view: ClusterState, experiment: Ref) -> str:
    """A sentence, or nothing. With few Trials several parameters may divide them by chance, and then all are named."""
    trials = [each for each in view.objects.children(experiment) if type(each) is Workload and each.parameters]
    bad = [each.parameters for each in trials if each.state == "failed"]
    good = [each.parameters for each in trials if each.state == "succeeded"]
    if len(bad) < 2 or not good:
        return ""
    shared = sorted(set.intersection(*(set(each) for each in bad + good)))
    splits = [split for name in shared if (split := _split(name, [b[name] for b in bad], [g[name] for g in good]))]
    if not splits:
        return ""
    which = " or ".join(splits[:2])
    return f"Only the Trials with {which} fail: {len(bad)} did, and {count(len(good), 'other')} succeeded."


def _split(name: str, bad: list[str], good: list[str]) -> str:
    try:
        low, high = min(bad, key=float), max(bad, key=float)
        if float(low) > max(map(float, good)):
            return f"{name} of {low} or more"
        return f"{name} of {high} or less" if float(high) < min(map(float, good)) else ""
    except ValueError:
        values = sorted(set(bad))
        return f"{name} {listing(values)}" if len(values) < len(bad) and set(good).isdisjoint(values) else ""

"""Detects stalled Suggestions, and finds the hyperparameter that sets failed Trials apart."""

from itertools import islice

from correlate.detect.workload.create_refused import real_errors
from correlate.finding import Finding, later
from correlate.state.cluster import ClusterState
from correlate.text import count, listing, sentence
from ingest.signals import Ref, Workload


def stalled_suggestion(view: ClusterState, suggestion: Workload) -> Finding | None:
    if suggestion.ref.kind != "Suggestion":
        return None
    asked, given = suggestion.counts.get("total", 0), suggestion.counts.get("succeeded", 0)
    if asked <= given:
        return None
    # Some algorithms give no more until a round of Trials has ended.
    siblings = view.objects.unsucceeded(suggestion.owner) if suggestion.owner else ()
    if any(sibling.ref.kind == "Trial" and sibling.state in ("new", "active") for sibling in siblings):
        return later(suggestion.ref, view.now + max(view.timing.stuck, 1))
    prior = view.findings.by_object.get(suggestion.ref)
    facts = {"given": str(given)}
    since = prior.since if prior and prior.facts == facts else (None if given else suggestion.created) or view.now
    errors = real_errors(view.events.about(suggestion, "ReconcileError"))
    return Finding(
        about=suggestion.ref,
        pattern="stuck",
        cause="suggestion-stalled",
        since=since,
        due=since + 2 * view.timing.stuck,
        what=f"The algorithm has given {given} of the {asked} suggestions asked of it, so no new Trial starts.",
        evidence=tuple(sentence(error.message) for error in errors[:1]),
        facts=facts,
    )


def to_blame(view: ClusterState, experiment: Ref) -> str:
    """Names the parameter values with which only Trials fail: up to two, since few Trials may divide by chance."""
    trials = [trial for trial in view.objects.child_workloads(experiment) if trial.parameters]
    bad = [trial.parameters for trial in trials if trial.state == "failed"]
    good = [trial.parameters for trial in trials if trial.state == "succeeded"]
    if len(bad) < 2 or not good:
        return ""
    shared = sorted(set.intersection(*(set(parameters) for parameters in bad + good)))
    splits = (_split(name, [trial[name] for trial in bad], [trial[name] for trial in good]) for name in shared)
    which = " or ".join(islice(filter(None, splits), 2))
    if not which:
        return ""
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

"""Finds what a person means by NAME, KIND/NAME, NAMESPACE/NAME or NAMESPACE/KIND/NAME."""

from collections.abc import Collection
from difflib import get_close_matches

from correlate.spellings import qualifies
from correlate.status.families import is_within, known
from correlate.status.health import HealthReport
from ingest.signals import Ref

_MOST_NEAR = 5


def matches(survey: HealthReport, text: str, namespaces: Collection[str] = ()) -> list[Ref]:
    """One for each workload that has something of that name: the topmost, as a Trial is above its Job."""
    *qualifiers, name = text.split("/")
    best: dict[Ref, tuple[int, Ref]] = {}
    for ref in _nameable(survey, namespaces):
        if ref.name == name and all(qualifies(each, ref, survey.view.kind(ref)) for each in qualifiers):
            chain = survey.chain(ref)
            best[chain[-1]] = min((len(chain), ref), best.get(chain[-1], (len(chain), ref)))
    return sorted(ref for _, ref in best.values())


def near(survey: HealthReport, text: str, namespaces: Collection[str] = ()) -> list[Ref]:
    """Workloads with a similar name, or with one that begins a deleted pod's."""
    name = text.rpartition("/")[2].lower()
    by_name: dict[str, list[Ref]] = {}
    for ref in _nameable(survey, namespaces):
        if ref.name == name or len(survey.chain(ref)) == 1:
            by_name.setdefault(ref.name, []).append(ref)
    partly = sorted(each for each in by_name if name and (name in each or name.startswith(each + "-")))
    names = dict.fromkeys((*get_close_matches(name, by_name, _MOST_NEAR, 0.7), *partly[:_MOST_NEAR]))
    return [ref for each in names for ref in sorted(by_name[each])][:_MOST_NEAR]


def _nameable(survey: HealthReport, namespaces: Collection[str]) -> set[Ref]:
    """Pods, workloads and their unseen owners. A disruption budget often has its workload's name, and runs nothing."""
    view = survey.view
    inside = (each for each in known(view) if each.namespace and is_within(each.namespace, namespaces))
    found: set[Ref] = set()
    for ref in inside:
        chain, kind = survey.chain(ref), view.catalog.find(ref.group, ref.kind)
        role = kind.role if kind else "run"
        if ref.kind == "Pod" or (role != "core" and (role != "part" or len(chain) > 1)):
            found.update(each for each in chain if each not in found and not view.is_gone(each))
    return found

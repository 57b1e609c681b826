"""Finds what a person means by NAME, KIND/NAME, NAMESPACE/NAME or NAMESPACE/KIND/NAME."""

from collections.abc import Collection
from difflib import get_close_matches

from correlate.spellings import qualifies, spells
from correlate.status.families import is_within, known
from correlate.status.report import HealthReport
from ingest.signals import Ref

MOST_NEAR = 5


def matches(report: HealthReport, text: str, namespaces: Collection[str] = ()) -> list[Ref]:
    """Returns the topmost object of that name in each workload. A Trial, for instance, is above its Job."""
    best: dict[Ref, tuple[int, Ref]] = {}
    for ref in _nameable(report, namespaces):
        if is_named(report, ref, text):
            chain = report.chain(ref)
            best[chain[-1]] = min((len(chain), ref), best.get(chain[-1], (len(chain), ref)))
    return sorted(ref for _, ref in best.values())


def is_named(report: HealthReport, ref: Ref, text: str) -> bool:
    *qualifiers, name = text.split("/")
    return ref.name == name and all(qualifies(qualifier, ref, report.view.kind(ref)) for qualifier in qualifiers)


def of_kind(report: HealthReport, word: str, namespaces: Collection[str] = ()) -> list[Ref]:
    """Returns the top-level workloads that are of the kind which the word spells, or own something that is."""
    refs = (ref for ref in _nameable(report, namespaces) if spells(word, report.view.kind(ref)))
    return sorted({report.chain(ref)[-1] for ref in refs})


def near(report: HealthReport, text: str, namespaces: Collection[str] = ()) -> list[Ref]:
    """Returns the workloads with a similar name, or with a name that a deleted pod's name begins with."""
    name = text.rpartition("/")[2].lower()
    by_name: dict[str, list[Ref]] = {}
    for ref in _nameable(report, namespaces):
        if ref.name == name or len(report.chain(ref)) == 1:
            by_name.setdefault(ref.name, []).append(ref)
    partly = sorted(other for other in by_name if name and (name in other or name.startswith(other + "-")))
    names = dict.fromkeys((*get_close_matches(name, by_name, MOST_NEAR, 0.7), *partly[:MOST_NEAR]))
    return [ref for other in names for ref in sorted(by_name[other])][:MOST_NEAR]


def _nameable(report: HealthReport, namespaces: Collection[str]) -> set[Ref]:
    """Returns pods, workloads and unseen owners, but no disruption budget, which often has its workload's name."""
    view = report.view
    inside = (ref for ref in known(view) if ref.namespace and is_within(ref.namespace, namespaces))
    found: set[Ref] = set()
    for ref in inside:
        chain, kind = report.chain(ref), view.catalog.find(ref.group, ref.kind)
        role = kind.role if kind else "run"
        if ref.kind == "Pod" or (role != "core" and (role != "part" or len(chain) > 1)):
            found.update(owner for owner in chain if owner not in found and not view.is_gone(owner))
    return found

"""Surveys a live cluster as it is now, or files as of their end. Stores nothing and sends nothing."""

from collections.abc import Iterator, Sequence
from pathlib import Path

from correlate.status import names
from correlate.status.families import families, is_within
from correlate.status.health import HealthReport
from correlate.status.tree import tree
from correlate.text import listing
from firstfault.commands.output import print_json, remark
from firstfault.commands.status import as_json, as_text
from firstfault.commands.status.views import Detail, Overview
from firstfault.errors import UsageError
from firstfault.pipeline.sources import Source, pipeline_for, play
from firstfault.settings import Settings
from ingest.cluster.scopes import is_of_node_events
from ingest.files.source import Playback
from ingest.signals import ANY, Listed, LostSight, Ref, Signal, namespace_shown
from notify.wording import by_urgency
from storage.errors import NotFound

_MOST_CANDIDATES = 10


class _Files(Playback):
    """Plays files, and at their end raises `NotFound` for a namespace that was asked for and is not in them."""

    def __init__(self, paths: Sequence[Path], settings: Settings, namespaces: Sequence[str]) -> None:
        super().__init__(paths, settings.catalog, remark)
        self._namespaces = namespaces

    def signals(self, until: float | None = None) -> Iterator[Signal]:
        shown = set()
        for signal in super().signals(until):
            if type(signal) is Listed and signal.scope.kind == "Pod":
                shown.add(signal.scope.namespace)
            shown.add(namespace_shown(signal))
            yield signal
        if missing := [name for name in dict.fromkeys(self._namespaces) if name not in shown]:
            known = listing(sorted(shown - {"", ANY}), _MOST_CANDIDATES) or "none"
            raise NotFound(f"There is no such namespace in the input: {listing(missing)}. It has {known}.")


def status(
    name: str | None,
    paths: Sequence[Path],
    settings: Settings,
    namespaces: Sequence[str],
    *,
    everything: bool,
    json: bool,
) -> None:
    if paths:
        survey = survey_of(_Files(paths, settings, namespaces), settings)
    else:
        from firstfault.roles.record import Listing

        live = Listing(settings)
        survey = survey_of(live, settings, settings.command_flags(live.context, here=True))
    if name is None:
        listed = overview(survey, namespaces, everything=everything)
        if json:
            print_json(as_json.overview(listed))
        else:
            as_text.print_overview(listed, settings.zone)
    else:
        one = detail(survey, name, namespaces, everything=everything)
        if json:
            print_json(as_json.detail(one))
        else:
            as_text.print_detail(one, settings.zone)


def survey_of(source: Source, settings: Settings, flags: Sequence[str] = ()) -> HealthReport:
    pipeline = pipeline_for(source, settings, flags)
    for _ in play(source.signals(), pipeline):
        pass
    return pipeline.correlator.survey()


def overview(survey: HealthReport, namespaces: Sequence[str] = (), *, everything: bool = False) -> Overview:
    found = families(survey, namespaces)
    told = {each.ref for family in found for each in family.workloads}
    told |= {each.part_of.subject for family in found for each in family.workloads if each.part_of}
    others = (each for each in survey.incidents if each.subject not in told)
    of_families = {loss for family in found for loss in family.unreadable}
    return Overview(
        cluster=survey.view.cluster.name,
        now=survey.view.now,
        families=found,
        everything=everything,
        others=by_urgency(each for each in others if is_within(each.subject.namespace, namespaces)),
        unreadable=[each for each in _unreadable(survey, namespaces) if each not in of_families],
    )


def detail(survey: HealthReport, name: str, namespaces: Sequence[str] = (), *, everything: bool = False) -> Detail:
    named = _find(survey, name, namespaces)
    top = survey.chain(named)[-1]
    standing = survey.standing(top)
    return Detail(
        cluster=survey.view.cluster.name,
        now=survey.view.now,
        standing=standing,
        reasons=survey.with_room(standing.reasons),
        named=named,
        named_reasons=() if named == top else survey.with_room(survey.reasons(named)),
        tree=tree(survey, named, fold=not everything),
        unreadable=_unreadable(survey, [top.namespace]),
    )


def _find(survey: HealthReport, name: str, namespaces: Sequence[str]) -> Ref:
    found = names.matches(survey, name, namespaces)
    if len(found) == 1:
        return found[0]
    if found:
        raise UsageError(f"{name!r} could be {_spelled(survey, found)}. Give one of those.")
    words = [f"No workload or pod is named {name!r}" + (f" in {listing(namespaces)}." if namespaces else ".")]
    if near := names.near(survey, name, namespaces):
        words.append(f"Near names: {_spelled(survey, near)}.")
    if lost := _unreadable(survey, namespaces):
        words.append(f"{listing(sorted({each.scope.kind for each in lost}))} objects could not be read.")
    raise NotFound(" ".join(words))


def _spelled(survey: HealthReport, refs: list[Ref]) -> str:
    """Each as it can be typed to mean just that."""
    groups = {kind: {each.group for each in refs if each.kind == kind} for kind in {each.kind for each in refs}}
    shown = refs[:_MOST_CANDIDATES]
    kinds = (survey.view.kind(each).resource if len(groups[each.kind]) > 1 else each.kind for each in shown)
    names = ", ".join(f"{ref.namespace}/{kind}/{ref.name}" for ref, kind in zip(shown, kinds, strict=True))
    return names + (f" or {len(refs) - len(shown):,} more" if len(refs) > len(shown) else "")


def _unreadable(survey: HealthReport, namespaces: Sequence[str]) -> list[LostSight]:
    return [
        loss
        for scope, loss in sorted(survey.view.visibility.lost.items())
        if is_within(scope.namespace, namespaces) or is_of_node_events(scope, namespaces)
    ]

"""Runs `firstfault status` on a live cluster as it is now, or on files as of their end. Stores and sends nothing."""

from collections.abc import Iterator, Sequence
from datetime import tzinfo
from pathlib import Path

from msgspec.structs import replace

from correlate.attempt import Attempt
from correlate.incident import Severity
from correlate.spellings import spells
from correlate.status import names
from correlate.status.families import families, is_within
from correlate.status.model import HEALTHS, Family
from correlate.status.pod_defaults import pod_defaults
from correlate.status.report import HealthReport
from correlate.status.tree import tree
from correlate.text import listing
from firstfault.commands import exit_codes, progress
from firstfault.commands.output import DATA, Form, print_block, print_data, remark
from firstfault.commands.status import as_json, as_text
from firstfault.commands.status.attempts import KnownAttempts, ending, gone_as_json, gone_as_text
from firstfault.commands.status.views import Detail, Overview
from firstfault.errors import UsageError
from firstfault.oncall import attempts as presented
from firstfault.pipeline.sources import Source, pipeline_for, play
from firstfault.settings import Settings
from ingest.cluster.scopes import is_of_node_events
from ingest.files.source import Playback
from ingest.kinds import POD
from ingest.signals import ANY, Listed, LostSight, Ref, Signal, namespace_shown
from notify.wording import by_urgency, one_line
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
    form: Form,
    fail_on: Severity | None = None,
) -> int:
    """Returns the exit code."""
    source: Source
    if paths:
        with progress.reading(paths):
            source, known, flags = _Files(paths, settings, namespaces), KnownAttempts(settings), None
    else:
        from firstfault.roles.record import Listing

        source = live = Listing(settings)
        known, flags = KnownAttempts(settings, live.identities), settings.command_flags(live.context, here=True)
    report = health_report(source, settings, flags or (), known if name else None)
    if name and (found := names.matches(report, name, namespaces)):
        one = detail_of(report, only(report, name, found), everything=everything)
        print_detail(one, known, settings.zone, form, everything=everything)
        return exit_codes.for_workload((one.standing.incident, one.standing.part_of), one.standing.health, fail_on)
    kinds = [kind for kind in settings.catalog if spells(name or "", kind) and (kind.role != "core" or kind == POD)]
    if name and not kinds:
        if not (gone := known.matching(name, namespaces)):
            raise not_found(report, name, namespaces)
        attempts = gone[only(report, name, sorted(gone))]
        _print_gone(attempts, report, settings.zone, form, everything=everything)
        return exit_codes.for_workload((), ending(attempts).outcome, fail_on)
    listed = _of_kind(report, name, kinds[0].kind, namespaces) if name else overview(report, namespaces)
    listed = replace(listed, everything=everything)
    if form in DATA:
        print_data(as_json.overview(listed), form)
    else:
        as_text.print_overview(listed, settings.zone, wide=form == "wide")
    return exit_codes.for_faults(listed.faults, fail_on)


def print_detail(one: Detail, known: KnownAttempts, zone: tzinfo, form: Form, *, everything: bool, **more: str) -> None:
    """Prints one workload. JSON and YAML also get the fields in `more`."""
    attempts = known.named([one.standing.ref.name]).get(one.standing.ref, [])
    if form in DATA:
        print_data(as_json.detail(one) | {"attempts": presented.as_json(attempts)} | more, form)
    else:
        as_text.print_detail(one, zone, presented.table(attempts, zone, everything=everything), wide=form == "wide")


def _print_gone(attempts: list[Attempt], report: HealthReport, zone: tzinfo, form: Form, *, everything: bool) -> None:
    if form in DATA:
        ended = gone_as_json(attempts, report.view.cluster.name, report.view.now)
        print_data(ended | {"attempts": presented.as_json(attempts)}, form)
    else:
        print(one_line(gone_as_text(attempts, report.view.now, zone)))
        print_block("Attempts", presented.table(attempts, zone, everything=everything))


def health_report(
    source: Source, settings: Settings, flags: Sequence[str] = (), attempts: KnownAttempts | None = None
) -> HealthReport:
    pipeline = pipeline_for(source, settings, flags)
    with progress.counting("Diagnosing", source.signals()) as signals:
        for commit in play(signals, pipeline):
            if attempts is not None:
                attempts.add(commit)
    return pipeline.correlator.survey()


def _of_kind(report: HealthReport, word: str, title: str, namespaces: Sequence[str]) -> Overview:
    """Lists one kind as if it were a family, as `kubectl get KIND` does."""
    found = sorted(
        map(report.health_of, names.of_kind(report, word, namespaces)), key=lambda one: HEALTHS.index(one.health)
    )
    lost = [
        loss
        for loss in _unreadable(report, namespaces)
        if spells(word, report.view.catalog.get(loss.scope.group, loss.scope.kind))
    ]
    return Overview(
        cluster=report.view.cluster.name,
        now=report.view.now,
        families=[Family(title, tuple(found), tuple(lost))],
        everything=False,
        others=[],
        unreadable=[loss for loss in _unreadable(report, namespaces) if loss not in lost],
    )


def overview(report: HealthReport, namespaces: Sequence[str] = (), *, everything: bool = False) -> Overview:
    found = families(report, namespaces)
    shown = {workload.ref for family in found for workload in family.workloads}
    shown |= {workload.part_of.subject for family in found for workload in family.workloads if workload.part_of}
    others = (incident for incident in report.incidents if incident.subject not in shown)
    of_families = {loss for family in found for loss in family.unreadable}
    return Overview(
        cluster=report.view.cluster.name,
        now=report.view.now,
        families=found,
        everything=everything,
        others=by_urgency(incident for incident in others if is_within(incident.subject.namespace, namespaces)),
        unreadable=[loss for loss in _unreadable(report, namespaces) if loss not in of_families],
    )


def detail(report: HealthReport, name: str, namespaces: Sequence[str] = (), *, everything: bool = False) -> Detail:
    if not (found := names.matches(report, name, namespaces)):
        raise not_found(report, name, namespaces)
    return detail_of(report, only(report, name, found), everything=everything)


def detail_of(report: HealthReport, named: Ref, *, everything: bool = False) -> Detail:
    top = report.chain(named)[-1]
    health = report.health_of(top)
    return Detail(
        cluster=report.view.cluster.name,
        now=report.view.now,
        standing=health,
        reasons=report.with_capacity(health.reasons),
        named=named,
        named_reasons=() if named == top else report.with_capacity(report.assessment(named).reasons),
        tree=tree(report, named, fold=not everything),
        pod_defaults=pod_defaults(report.view, named),
        unreadable=_unreadable(report, [top.namespace]),
    )


def not_found(report: HealthReport, name: str, namespaces: Sequence[str]) -> NotFound:
    words = [f"No workload or pod is named {name!r}" + (f" in {listing(namespaces)}." if namespaces else ".")]
    if near := names.near(report, name, namespaces):
        words.append(f"Near names: {_qualified_names(report, near)}.")
    if lost := _unreadable(report, namespaces):
        words.append(f"{listing(sorted({loss.scope.kind for loss in lost}))} objects could not be read.")
    return NotFound(" ".join(words))


def only(report: HealthReport, name: str, found: list[Ref]) -> Ref:
    if len(found) > 1:
        raise UsageError(f"{name!r} could be {_qualified_names(report, found)}. Give one of those.")
    return found[0]


def _qualified_names(report: HealthReport, refs: list[Ref]) -> str:
    """Lists the objects, each in a form that names only that object when it is typed."""
    groups = {kind: {ref.group for ref in refs if ref.kind == kind} for kind in {ref.kind for ref in refs}}
    shown = refs[:_MOST_CANDIDATES]
    kinds = (report.view.kind(ref).resource if len(groups[ref.kind]) > 1 else ref.kind for ref in shown)
    names = ", ".join(f"{ref.namespace}/{kind}/{ref.name}" for ref, kind in zip(shown, kinds, strict=True))
    return names + (f" or {len(refs) - len(shown):,} more" if len(refs) > len(shown) else "")


def _unreadable(report: HealthReport, namespaces: Sequence[str]) -> list[LostSight]:
    return [
        loss
        for scope, loss in sorted(report.view.visibility.lost.items())
        if is_within(scope.namespace, namespaces) or is_of_node_events(scope, namespaces)
    ]

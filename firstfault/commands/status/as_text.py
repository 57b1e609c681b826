"""Prints `status` for a terminal."""

import textwrap
from collections import Counter
from collections.abc import Iterator, Sequence
from datetime import UTC, tzinfo

from msgspec.structs import replace

from correlate.health.model import Reason
from correlate.status.model import HEALTHS, Branch, Family, Health, Usage, WorkloadHealth, total
from correlate.text import count, listing
from firstfault.commands.output import console, print_block, print_lines
from firstfault.commands.status.views import PHRASES, Detail, Overview, gist, told
from ingest.signals import ANY, LostSight, Ref
from notify.terminal.columns import aligned
from notify.terminal.render import render_incident
from notify.wording import duration, headline, moment, one_line

_HEADER = ("NAMESPACE", "WORKLOAD", "HEALTH", "READY", "AGE", "CPU", "MEMORY", "GPU")
_WIDE_HEADER = ("RESTARTS", "SEVERITY", "FIXER", "CAUSE")
_TREE_HEADER = ("OBJECT", "STATE", "RESTARTS", "AGE", "NODE", "")
_ENDS: dict[Health, str] = {"finished": "succeeded", "failed": "failed", "stopped": "stopped"}


def print_overview(view: Overview, zone: tzinfo = UTC, *, wide: bool = False) -> None:
    rows = {family.name: [_row(one, view.now, wide) for one in view.listed(family)] for family in view.families}
    header, *body = aligned(
        [(*_HEADER, *_WIDE_HEADER * wide, "REASON"), *(row for some in rows.values() for row in some)]
    )
    table = iter(body)
    lines = []
    for family in view.families:
        lines.append(_heading(view, family))
        if rows[family.name]:
            lines += [f"  {line}" for line in (header, *(next(table) for _ in rows[family.name]))]
            lines += [f"  {one_line(note)}" for note in _notes(view, family)] + [""]
    if not view.families:
        lines.append("No ML workloads seen.")
    if lines[-1]:
        lines.append("")
    if view.others:
        faults = f"{count(len(view.others), 'fault')} outside the ML families"
        if len(view.others) == 1:
            lines.append(f"{faults}: {headline(view.others[0])}.")
        else:
            lines.append(f"{faults}. firstfault explain lists them.")
    lines += blind_spots(view.unreadable)
    first = next((workload.ref for family in view.families for workload in view.listed(family)), None)
    hint = f" For one workload, add its name, such as {first.namespace}/{first.name}." if first else ""
    print_lines([*lines, one_line(f"As of {moment(view.now, zone, seconds=True)}.{hint}")])


def print_detail(view: Detail, zone: tzinfo = UTC, attempts: Sequence[str] = (), *, wide: bool = False) -> None:
    out, (heading, *paragraphs) = console(), introduction(view)
    print(heading)
    for paragraph in paragraphs:
        print_lines(_wrapped(paragraph, "  ", out.width))
    for reason in reasons(view, zone):
        print_lines(_wrapped(reason, "  - ", out.width))
    print_lines(["", *tree(view)])
    print_block("PodDefaults", [line for one in pod_defaults(view) for line in _wrapped(one, "- ", out.width - 2)])
    print_block("Attempts", attempts)
    for incident in filter(None, (view.standing.incident, view.standing.part_of)):
        print()
        out.print(render_incident(incident, zone, full=wide))
    print_lines(["", *closing(view, zone)])


def introduction(view: Detail) -> list[str]:
    """Returns a heading with the workload's health, and the paragraphs under it."""
    one = view.standing
    facts = [f"{one.usage.ready:,} of {count(one.usage.pods, 'pod')} ready" if one.usage.pods else "no live pod seen"]
    facts += [_requests(one.usage), runs(one), f"{duration(view.now - one.created)} old" if one.created else ""]
    paragraphs = [one_line(f"{one.ref}: {_health(one)}"), " · ".join(filter(None, facts))]
    if one.health in ("broken", "failed") and (one.incident or one.part_of):
        paragraphs.append(f"It {'' if one.incident else 'is '}{gist(one)[0]}. The diagnosis is below.")
    elif not view.reasons and 0 < one.usage.ready == one.usage.pods:
        paragraphs.append("Every pod is running and ready.")
    if view.named != one.ref:
        paragraphs.append(f"{view.named.kind} {view.named.name} belongs to it.")
    return paragraphs


def reasons(view: Detail, zone: tzinfo) -> list[str]:
    return [_reason(reason, view.standing.ref, view.now, zone) for reason in _named_first(view)]


def tree(view: Detail) -> list[str]:
    return aligned([_TREE_HEADER, *_branches(view.tree, 0, view)])


def pod_defaults(view: Detail) -> Iterator[str]:
    everyone = {pod for one in view.pod_defaults for pod in one.pods}
    for one in view.pod_defaults:
        pods = f" to {listing(one.pods)}" if len(one.pods) < len(everyone) else ""
        yield f"{one.name}: {'' if one.is_applied else 'not '}applied{pods}. {one.text}"


def closing(view: Detail, zone: tzinfo) -> list[str]:
    return [*blind_spots(view.unreadable), f"As of {moment(view.now, zone, seconds=True)}."]


def in_a_line(one: WorkloadHealth) -> str:
    """Returns the workload's health and its gist, which quote no container's output."""
    return one_line("; ".join(filter(None, (f"{one.ref}: {_health(one)}", gist(one)[0]))))


def _named_first(view: Detail) -> list[Reason]:
    """Returns the reasons with the named part's first, each counting the siblings that share it."""
    others = {(reason.state, reason.text, reason.about.kind): reason for reason in view.reasons}
    first = [
        replace(reason, count=others.pop((reason.state, reason.text, reason.about.kind), reason).count)
        for reason in view.named_reasons
    ]
    return [*first, *others.values()]


def _heading(view: Overview, family: Family) -> str:
    title, listed = family.name[:1].upper() + family.name[1:], view.listed(family)
    if listed:
        healths = Counter(workload.health for workload in listed)
        tally = ", ".join(f"{healths[health]:,} {_word(health)}" for health in HEALTHS if healths[health])
        usage = total(workload.usage for workload in listed)
        ready = f"{usage.ready:,} of {count(usage.pods, 'pod')} ready" if usage.pods else ""
        return one_line(" · ".join(filter(None, (f"{title}: {tally}", ready, _requests(usage)))))
    state = "unreadable." if family.unreadable else "nothing is running." if family.workloads else "no workloads."
    return one_line(" ".join((f"{title}: {state}", *_notes(view, family))))


def _notes(view: Overview, family: Family) -> Iterator[str]:
    if past := view.left_out(family):
        tally = ", ".join(f"{past[health]:,} {words}" for health, words in _ENDS.items() if past[health])
        yield f"Not listed without --all: {count(past.total(), 'finished run')} ({tally})."
    yield from blind_spots(family.unreadable)


def blind_spots(losses: Sequence[LostSight]) -> Iterator[str]:
    for cause, why in (("access-denied", "access is denied"), ("api-unreachable", "the API server does not answer")):
        if scopes := [loss.scope for loss in losses if loss.cause == cause]:
            namespaces = sorted({scope.namespace for scope in scopes})
            where = "" if ANY in namespaces else f" in {listing(namespaces)}"
            yield one_line(f"Cannot read {listing(sorted({scope.kind for scope in scopes}), 5)} objects{where}: {why}.")


def _row(one: WorkloadHealth, now: float, wide: bool) -> tuple[str, ...]:
    usage, (reason, since) = one.usage, gist(one)
    if reason in ("finished", "stopped", "failed"):
        reason = f"{reason} {duration(now - since)} ago" if since else ""
    elif since and one.health in ("waiting", "suspect", "stopped"):
        reason += f", for {duration(now - since)}"
    fault = one.incident or one.part_of
    more = (str(usage.restarts), *((fault.severity, fault.fixer, fault.cause) if fault else ("", "", "")))
    cells = (
        one.ref.namespace,
        f"{one.ref.kind}/{one.ref.name}",
        _health(one),
        f"{usage.ready}/{usage.pods}" if usage.pods else "",
        _age(one.created, now),
        _number(usage.cpu),
        _bytes(usage.memory),
        _number(usage.gpus),
        *more * wide,
    )
    return *(one_line(cell) or "-" for cell in cells), one_line("; ".join(filter(None, (reason, runs(one)))))


def _health(one: WorkloadHealth) -> str:
    return _word(one.health) + (f" (says {one.claimed})" if one.status_disagrees else "")


def _word(health: str) -> str:
    return health.replace("-", " ")


def runs(one: WorkloadHealth) -> str:
    noun = "Trial" if one.ref.kind == "Experiment" else "run"
    ended = [(number, how) for how, number in one.runs.items() if number]
    return ", ".join(
        f"{f'{number:,}' if index else count(number, noun)} {how}" for index, (number, how) in enumerate(ended)
    )


def _requests(usage: Usage) -> str:
    amounts = (
        usage.cpu and f"{_number(usage.cpu)} CPU",
        usage.memory and f"{_bytes(usage.memory)} of memory",
        usage.gpus and count(usage.gpus, "GPU"),
    )
    return f"requests {listing(amount for amount in amounts if amount)}" if any(amounts) else ""


def _reason(one: Reason, top: Ref, now: float, zone: tzinfo) -> str:
    phrase = PHRASES[one.state]
    more = f" and {one.count - 1:,} more" if one.count > 1 else ""
    lead = phrase[0].upper() + phrase[1:] if one.about == top else f"{one.about.kind} {one.about.name}{more}: {phrase}"
    if one.state in ("finished", "failed"):
        said = one.text.partition(": ")[2]
        when = f" at {moment(one.since, zone)} ({duration(now - one.since)} ago)" if one.since else ""
        return f"{lead}{when}. {said}"
    return f"{lead}{_since(one.since, now, zone)}. {told(one, lambda at: moment(at, zone))} {one.capacity}"


def _since(at: float | None, now: float, zone: tzinfo) -> str:
    return f", since {moment(at, zone)} ({duration(now - at)})" if at else ""


def _branches(branch: Branch, depth: int, view: Detail) -> Iterator[tuple[str, ...]]:
    indent = "  " * depth
    marks = [f"<- failing: {branch.cause}".removesuffix(": failed")] if branch.failing else []
    marks += ["<- the one you named"] if depth and branch.ref == view.named else []
    cells = (
        branch.state,
        "" if branch.restarts is None else str(branch.restarts),
        _age(branch.created, view.now),
        branch.node + (f" ({branch.node_state})" if branch.node_state else ""),
        " ".join(marks),
    )
    yield indent + one_line(f"{branch.ref.kind} {branch.ref.name}"), *map(one_line, cells)
    for child in branch.children:
        yield from _branches(child, depth + 1, view)
    if branch.more:
        alike = one_line(f"and {count(branch.more, f'more {branch.ref.kind}')} alike")
        yield indent + alike, one_line(branch.state), "", "", "", ""


def _wrapped(text: str, first: str, width: int) -> list[str]:
    lines = textwrap.wrap(one_line(text), max(20, width - len(first)), break_long_words=False, break_on_hyphens=False)
    return [(" " * len(first) if number else first) + line for number, line in enumerate(lines)]


def _age(created: float | None, now: float) -> str:
    if created is None:
        return ""
    age = max(0, int(now - created))
    size, unit = next(
        ((size, unit) for size, unit in ((86400, "d"), (3600, "h"), (60, "m")) if age >= 2 * size), (1, "s")
    )
    return f"{age // size}{unit}"


def _number(value: float) -> str:
    return f"{value:,.3f}".rstrip("0").rstrip(".") if value else ""


def _bytes(value: float) -> str:
    size, unit = (2**40, "Ti") if value >= 2**40 else (2**30, "Gi") if value >= 2**30 else (2**20, "Mi")
    return f"{value / size:.1f}".removesuffix(".0") + unit if value else ""

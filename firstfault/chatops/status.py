"""Answers `/firstfault status`, `why` and `mine`, from the correlators' present state and the stored incidents."""

import time
from collections.abc import Callable
from contextlib import suppress
from functools import partial

from correlate.incident import Incident
from correlate.status.report import HealthReport
from correlate.text import count, listing
from firstfault.chatops.caller import SlackCaller
from firstfault.commands.status import as_text
from firstfault.commands.status.views import Detail
from firstfault.errors import UsageError
from firstfault.oncall import attempts, health
from firstfault.oncall.health import Result
from notify import wording
from notify.slack.render import answers, details, status
from storage.errors import NotFound
from storage.store import IncidentFilter

_LATELY = 3 * 86400
"""Long enough for Monday to show what died on Friday night."""


def answer_status(caller: SlackCaller, name: str) -> None:
    """Answers with the workload's status, or if it is gone, with its last incident."""
    if not (
        _answer_if_present(caller, name) or _answer_if_stored(caller, name, "No workload of that name is seen now. ")
    ):
        raise _not_found(caller, name, f"No workload or pod that you may see is named {name[:200]!r}.")


def answer_why(caller: SlackCaller, name: str) -> None:
    """Answers with an open or failed incident, or else with the status, which says more than one that was mended."""
    if not (
        _answer_if_stored(caller, name, only_unmended=True)
        or _answer_if_present(caller, name)
        or _answer_if_stored(caller, name)
    ):
        words = f"No incident involves {name[:200]!r}{caller.queries.bounds}. That does not prove it healthy."
        raise _not_found(caller, name, words)


def answer_mine(caller: SlackCaller) -> None:
    queries, names = caller.queries, caller.own_names

    def is_theirs(incident: Incident) -> bool:
        owner = incident.contact.owner or incident.contact.profile_owner
        return owner.removeprefix("@").lower() in names

    still = queries.search(IncidentFilter(state="open", absorbed=True))
    ended = queries.search(IncidentFilter(resolved_since=time.time() - _LATELY, absorbed=True))
    own = [view for view in still if is_theirs(view.incident)]
    taken = [view for view in still if (ack := view.handling.acknowledged) and ack.by == caller.request.user_name[:80]]
    sections = {
        "Open": sorted(own, key=lambda view: wording.urgency(view.incident)),
        "Failed in the last 3 days": [v for v in ended if v.incident.outcome == "failed" and is_theirs(v.incident)],
        "Acknowledged by you": [view for view in taken if not is_theirs(view.incident)],
    }
    found = _read_all(caller, partial(health.owned, is_theirs=is_theirs, access=queries.access))
    workloads = [as_text.in_a_line(one) for some in found.values() for one in some or ()]
    heading = f"Yours: {count(len(workloads), 'ML workload')} and {count(len(own), 'open incident')}."
    if not (workloads or any(sections.values())):
        heading += " A workload is yours if firstfault/owner or its Kubeflow Profile names you."
    heading += _about_unread([cluster for cluster, some in found.items() if some is None])
    caller.answer(answers.listing(heading, sections, {"Workloads": workloads}, rest="Ask for one with status NAME."))


def _answer_if_stored(caller: SlackCaller, name: str, preface: str = "", *, only_unmended: bool = False) -> bool:
    with suppress(NotFound):
        view, how = caller.queries.why(name)
        if not only_unmended or view.incident.outcome in ("open", "failed"):
            caller.answer(details.answer(view, caller.timeline(view), f"{preface}{how}".strip()))
            return True
    return False


def _answer_if_present(caller: SlackCaller, name: str) -> bool:
    queries = caller.queries
    cluster, _, rest = name.partition(":") if ":" in name else ("", "", name)
    reader = partial(health.details, name=rest, access=queries.access, logs=queries.presenter.logs)
    found = [one for some in _read_all(caller, reader, cluster).values() for one in some or ()]
    if len(found) > 1:
        is_fleet = len({one.cluster for one in found}) > 1
        forms = [
            f"{one.cluster}:" * is_fleet + f"{one.named.namespace}/{one.named.kind}/{one.named.name}" for one in found
        ]
        raise UsageError(f"{name!r} could be {', '.join(forms)}. Give one of those.")
    if found:
        _answer_with(caller, found[0])
    return bool(found)


def _answer_with(caller: SlackCaller, detail: Detail) -> None:
    queries, one, zone = caller.queries, detail.standing, caller.zone
    stored = queries.store.attempts.of(detail.cluster, one.ref, most=attempts.MOST_READ)
    tried = stored if queries.presenter.logs else [attempt.without_logs() for attempt in stored]
    heading, *paragraphs = as_text.introduction(detail)
    larger = one.part_of if one.part_of and queries.access.sees(one.part_of) else None
    caller.answer(
        status.answer(
            heading,
            [*paragraphs, *as_text.reasons(detail, zone), *as_text.pod_defaults(detail)],
            [as_text.tree(detail), attempts.table(tried, zone)],
            one.incident or larger,
            " ".join([*as_text.closing(detail, zone), f"Cluster {detail.cluster}."]),
        )
    )


def _not_found(caller: SlackCaller, name: str, words: str) -> NotFound:
    """Adds near names to an error, which is the same for what does not exist and for what the asker may not see."""
    found = _read_all(caller, partial(health.near, name=name, access=caller.queries.access))
    near = [f"{ref.namespace}/{ref.name}" for some in found.values() for ref in some or ()]
    words += f" Near names: {listing(near, 5)}." if near else ""
    return NotFound(words + _about_unread([cluster for cluster, some in found.items() if some is None]))


def _about_unread(clusters: list[str]) -> str:
    return f" The present state of {listing(clusters)} cannot be read just now." if clusters else ""


def _read_all(
    caller: SlackCaller, reader: Callable[[HealthReport], Result], only: str = ""
) -> dict[str, Result | None]:
    found: dict[str, Result | None] = {}
    if (source := caller.health) is not None:
        for cluster in source.clusters():
            if only in ("", cluster):
                with source.lend(cluster) as read:
                    found[cluster] = read(reader)
    return found

"""Says where the present settings would send a stored or a made-up incident, and why."""

import time
from collections.abc import Sequence
from datetime import UTC

from firstfault.commands.made_up import made_up
from firstfault.commands.output import DATA, Form, print_data, print_lines, print_sections
from firstfault.runtime import destinations
from firstfault.settings import Settings
from notify import wording
from notify.routing.mutes import ActiveMutes
from notify.routing.routes import Routes, RouteTarget
from storage.incidents.actions import ActiveActions
from storage.store import Store


def print_route(settings: Settings, words: Sequence[str], form: Form) -> None:
    """Takes a stored incident's id, or the words that make one up."""
    policy, targets = settings.policy(buttons=bool(destinations.app_token())), destinations.targets(settings)
    destinations.check_reach(settings, targets)
    routes, now = Routes(policy, targets), time.time()
    if len(words) == 1 and "=" not in words[0]:
        with Store.open(settings.db, create=False) as store:
            incident = store.get(words[0])
            acts = store.actions([incident.id])[incident.id].at(now)
            plan = routes.plan(incident)
            addresses = routes.addresses(plan, store.placements(incident.id))
            mutes = ActiveMutes.at(now, policy, store.silences.active(now)).routed_to(addresses)
        title = f"{wording.headline(incident)} ({wording.facts(incident)} · {incident.cause})"
    else:
        incident, facts = made_up(words, settings, now)
        acts, plan, mutes = ActiveActions(), routes.plan(incident), ActiveMutes.at(incident.opened_at, policy, ())
        title = wording.one_line(f"An incident with {facts}, and no silence")
    mute = mutes.mute_for(incident, acts, policy)
    held = wording.spelled(mute.phrase, UTC if form in DATA else settings.zone)
    if not held and incident.parent:
        held = wording.part_of(incident)
    steps = []
    if incident.severity == "critical" and any(planned.target.pages for planned in plan.targets.values()):
        steps.append("It is left to the pager.")
    elif incident.severity == "critical" and plan.targets:
        for after, step in plan.escalation.levels(buttons=policy.buttons):
            reached = routes.resolve(incident, step.to, step.mention, "") if step else ()
            steps.append(f"After {wording.duration(after)}: {'; '.join(map(_where, reached)) or 'a reminder'}.")
    if form in DATA:
        wanted = [
            {
                "target": planned.target.description,
                "why": planned.reason,
                "mentions": planned.mentions,
                "digest": _in_digest(planned),
            }
            for planned in plan.targets.values()
        ]
        print_data(
            {
                "id": incident.id or None,
                "rules": plan.trace,
                "targets": wanted,
                "held": held or None,
                "escalation": steps,
            },
            form,
        )
        return
    print_lines([title])
    print_sections(
        {
            "Rules": plan.trace,
            "Goes to": [f"{_where(planned)}. {planned.reason}" for planned in plan.targets.values()] or ["Nowhere."],
            "Held back for now": [held] if held else [],
            "Unless acknowledged": steps,
        }
    )


def _in_digest(planned: RouteTarget) -> bool:
    return planned.digest and planned.target.capabilities.digests


def _where(planned: RouteTarget) -> str:
    ways = [
        planned.target.description,
        "in the day's digest" if _in_digest(planned) else "",
        planned.mentions and f"mentioning {' and '.join(planned.mentions)}",
        "" if planned.target.logs else "without log text",
    ]
    return ", ".join(way for way in ways if way)

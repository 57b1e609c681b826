"""Schedules that miss a run, and runs that take too long."""

from correlate.finding import Finding, later
from correlate.scene import Scene
from correlate.words import count, duration, listing, one_line
from ingest.signals import Workload

_PILE = 3
_SKIPPED = ("MissSchedule", "TooManyMissedTimes", "FailedNeedsStart", "JobAlreadyActive")


def missed(scene: Scene, schedule: Workload) -> Finding | None:
    ref = schedule.ref
    runs = [each for each in scene.world.children(ref) if type(each) is Workload and each.ref in scene.world.objects]
    active = sorted((each.created or scene.now, each.ref.name) for each in runs if each.state in ("new", "active"))
    names = listing(name for _, name in active)
    if len(active) >= _PILE:
        what = f"Its runs overlap: {count(len(active), 'run')} are going at once ({names})."
        return _late(scene, schedule, "overrunning", active[_PILE - 1][0], what)
    # A schedule that was suspended owes nothing for that time.
    if schedule.next_run is None or scene.excused.get(ref) == schedule.next_run:
        return None
    if active:
        return _late(scene, schedule, "overrunning", schedule.next_run, f"{names} still runs, so the next run is late.")
    return _late(scene, schedule, "missed-schedule", schedule.next_run, "A run was due, and none was started.")


def _late(scene: Scene, schedule: Workload, cause: str, since: float, what: str) -> Finding:
    due = since + scene.timing.stuck
    if scene.now < due:
        return later(schedule.ref, due)
    evidence = tuple(one_line(each.message) for each in scene.clues.about(schedule, *_SKIPPED)[:1])
    return Finding(about=schedule.ref, pattern="stuck", cause=cause, since=since, due=due, what=what, evidence=evidence)


def overrun(scene: Scene, run: Workload) -> Finding | None:
    limit, start = _expected(scene, run), run.started or run.created
    if limit is None or start is None:
        return None
    due = start + limit
    if scene.now < due:
        return later(run.ref, due)
    what = f"{run.ref.kind} {run.ref.name} has run for longer than the expected {duration(limit)}."
    return Finding(about=run.ref, pattern="stuck", cause="overrunning", since=due, due=due, what=what)


def _expected(scene: Scene, run: Workload) -> float | None:
    """An annotation comes before the settings. A schedule's applies to each of its runs."""
    owner = scene.world.objects.get(run.owner) if run.owner else None
    holders = [run, owner] if type(owner) is Workload and scene.kind(owner.ref).role == "schedule" else [run]
    annotated = next((each.expected_duration for each in holders if each.expected_duration), None)
    rules = (rule for rule in scene.rules.expected_durations if any(rule.covers(each.ref) for each in holders))
    return annotated or next((rule.seconds for rule in rules), None)

"""Objects known only from Events, as in a file that holds nothing else. With no status to ask, the Events decide."""

import re

from msgspec.structs import replace

from correlate import signatures
from correlate.detect import containers, pods, scheduling, workloads
from correlate.finding import Finding
from correlate.memory.clues import EVENT_LIFE, PROGRESS, first_of, last_of
from correlate.scene import Scene
from correlate.words import one_line, sentence
from ingest.signals import Event, Ref


def examine(scene: Scene, ref: Ref) -> Finding | None:
    events = scene.clues.events(ref)
    if not events or (not scene.as_shown and last_of(events[0]) + EVENT_LIFE <= scene.now):
        return None
    if scene.as_shown and scene.sight.complete(Ref("", "Pod", ref.namespace, "")):
        return None  # The snapshot has status for this namespace, and Events outlive the objects that they are about.
    progress = max((last_of(each) for each in events if each.reason in PROGRESS), default=0.0)
    found = _back_off(ref, events) or _obstacle(scene, ref, [each for each in events if last_of(each) > progress])
    expiry = last_of(events[0]) + EVENT_LIFE
    return replace(found, recheck=min(found.recheck, expiry)) if found and expiry > scene.now else found


def _back_off(ref: Ref, events: list[Event]) -> Finding | None:
    """A container is started at every turn of its loop, so only a start well after the last back-off ends it."""
    event = next((each for each in events if each.reason == "BackOff" and "restarting" in each.message), None)
    if event is None or event.count < 3 or last_of(events[0]) > last_of(event) + 600:
        return None
    probed = any(each.reason == "Killing" and " probe" in each.message for each in events)
    return Finding(
        about=ref,
        pattern="crash-loop",
        cause="liveness-kill" if probed else "crash-loop",
        since=first_of(event),
        due=first_of(event),
        what="A container keeps restarting" + (" because a probe fails." if probed else "; the Events do not say why."),
        evidence=(one_line(event.message),),
        container=event.container,
    )


def _obstacle(scene: Scene, ref: Ref, events: list[Event]) -> Finding | None:
    """`events` are those that no progress has followed."""

    def having(*reasons: str) -> list[Event]:
        return [each for each in events if each.reason in reasons]

    since = min(map(first_of, events), default=scene.now)
    messages = [each.message for each in having("Failed", "BackOff", "InspectFailed", "ErrImageNeverPull")]
    if ref.kind != "Pod":
        if refusals := workloads.complaints(having(*workloads.REFUSAL_REASONS)):
            return workloads.refusal(scene, ref, refusals[0].message, since)
        if ended := having("BackoffLimitExceeded", "DeadlineExceeded"):
            match = signatures.FAILURE.match(ended[0].reason)
            cause, what = match.cause if match else "failed", sentence(ended[0].message)
            return Finding(about=ref, pattern="failed", cause=cause, since=since, due=since, what=what, final=True)
    elif config := next((each for each in messages if signatures.CONFIG.match(each)), None):
        return containers.bad_config(scene, ref, config, since)
    elif image := re.search(r'(?:pull(?:ing)? image|image tag|Container image) "([^"]+)"', "\n".join(messages)):
        return containers.pull_failure(scene, ref, image[1], messages, since)
    elif setup := having(*pods.SETUP_REASONS):
        return pods.setup_failure(scene, ref, setup)
    elif unplaced := having("FailedScheduling"):
        message = unplaced[0].message
        return scheduling.unplaced(scene, ref, scheduling.placement_obstacle(scene, None, message), message, since)
    return None

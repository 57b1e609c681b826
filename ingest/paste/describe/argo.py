"""Reads the output of `argo get`, which starts like a description and ends in a table of steps."""

from ingest.paste.describe.key_values import Fields, split
from ingest.paste.model import Body, put
from ingest.patterns import lazy

_KEYS = ("Name", "Namespace", "ServiceAccount", "Status", "Message", "Conditions", "Created", "Started", "Finished")
_PHASES = {"\u2716": "Failed", "\u26a0": "Error", "\u25f7": "Pending", "\u2714": "Succeeded", "\u25cf": "Running"}
_STEP = lazy(rf"[^\w{''.join(_PHASES)}]*+([{''.join(_PHASES)}]) ++(\S++)(.*)")
_POD_AND_MESSAGE = lazy(r" (?:\d++[smhd])++ ++(\S.*)")
HEADER = lazy(r" *+STEP ++(?:TEMPLATE ++)?PODNAME ++DURATION ++MESSAGE")


def is_workflow(lines: list[str]) -> bool:
    return any(HEADER.match(line) or split(line)[0] == "ServiceAccount" for line in lines)


def workflow(lines: list[str]) -> Body:
    """Builds a Workflow's status. Only a step with a duration ran in a pod."""
    fields = Fields(lines, _KEYS)
    steps = [step for line in lines if (step := _STEP.match(line))]
    phase = fields.value("Status").partition(" ")[0] or (_PHASES[steps[0][1]] if steps else "")
    body: Body = {}
    put(body, "status.phase", phase or None)
    put(body, "status.message", fields.value("Message") or None)
    for index, step in enumerate(steps):
        # While the Workflow runs, a failed step may yet be retried.
        is_current = _PHASES[step[1]] == "Pending" or phase in ("Failed", "Error")
        if is_current and (said := _POD_AND_MESSAGE.search(step[3])):
            node = {"id": f"{index:06}", "type": "Pod", "displayName": step[2], "phase": _PHASES[step[1]]}
            put(body, f"status.nodes.{index}", node | {"message": said[1]})
    return body

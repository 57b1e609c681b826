"""Works out which object each pasted Event is about.

The rows of a description do not say, and the top of the description is often cut off.
"""

from collections.abc import Callable, Iterator
from typing import NamedTuple

from ingest.kind_entry import Kind
from ingest.kinds import POD
from ingest.paste.commands import Command
from ingest.paste.events import Row, kind_reported, pod_named
from ingest.paste.model import Target
from ingest.paste.names import Names


class EventContext(NamedTuple):
    names: Names
    command: Command
    described: Target | None
    """The object described just above."""
    placeholder: Callable[[str], str]


def targets(rows: list[Row], context: EventContext) -> Iterator[Target]:
    """Yields the involved object of each row in one table of Events."""
    pods = set(filter(None, (pod_named(row.body["message"]) for row in rows)))
    spaces, names = {namespace for namespace, _ in pods if namespace}, {name for _, name in pods}
    namespace = context.command.namespace or (min(spaces) if len(spaces) == 1 else "")
    pod = min(names) if len(names) == 1 else ""
    reporters = (context.names.find(kind_reported(row.body)) for row in rows)
    likely = POD if pods else next(filter(None, reporters), POD)
    unnamed: dict[tuple[str, str], Target] = {}
    for row in rows:
        if row.name:
            yield Target(context.names.get(row.kind), row.name, row.namespace or namespace)
            continue
        if (row.kind, row.namespace) not in unnamed:
            target = unnamed[row.kind, row.namespace] = _implied(row, context, likely, pod)
            target.namespace = target.namespace or row.namespace or namespace
        yield unnamed[row.kind, row.namespace]


def _implied(row: Row, context: EventContext, likely: Kind, pod: str) -> Target:
    """Returns the object of a row that names none. `pod` is the pod that the messages name, if they agree."""
    command, described = context.command, None if row.kind else context.described
    asked = context.names.get(command.resource) if command.verb == "describe" and command.resource else None
    kind = context.names.get(row.kind) if row.kind else described.kind if described else asked or likely
    named = pod if kind == POD else ""
    if described and described.name.startswith("<"):
        described.name = named or described.name
    if described and named in ("", described.name):
        return described
    return Target(kind, named or (command.name if kind == asked else "") or context.placeholder(kind.kind))

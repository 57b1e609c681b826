"""Lists the API's routes, each with the parameters that its handler reads and the types that it answers with."""

from collections.abc import Mapping, Sequence
from typing import Any, NamedTuple, get_args

from correlate.incident import SEVERITIES, Fixer
from correlate.status.model import HEALTHS
from firstfault.web.nodes import pages as nodes
from firstfault.web.nodes.records import NODE_HEALTHS
from firstfault.web.openapi import answers
from firstfault.web.request import FIGURE, HISTORY, LARGEST_PAGE, REPORT
from firstfault.web.workloads import selection
from notify.report.model import Report
from storage.history.grouping import GROUPINGS


class Operation(NamedTuple):
    id: str
    summary: str
    answers: Sequence[type]
    parameters: Sequence[str] = ()
    meanings: Mapping[str, str] = {}
    """Where they differ from `MEANINGS`."""


def _any_of(choices: Sequence[str]) -> str:
    return f"Any of {', '.join(choices)}, separated by commas."


_GLOBS = "Globs, separated by commas."
MEANINGS = {
    "q": "Words that must all occur.",
    "since": "The start, such as 7d, monday or 2026-12-21.",
    "until": "The end. A date counts in full.",
    "cluster": "A cluster's name.",
    "namespace": _GLOBS,
    "kind": "Kinds as kubectl spells them, separated by commas.",
    "name": f"Of a workload or a part of one. {_GLOBS}",
    "node": _GLOBS,
    "image": _GLOBS,
    "pattern": "Patterns, separated by commas.",
    "cause": "Causes, separated by commas.",
    "severity": _any_of(SEVERITIES),
    "fixer": _any_of(get_args(Fixer)),
    "state": _any_of(("open", "resolved")),
    "wrong": "Only those whose diagnosis someone has marked wrong.",
    "group": "Keeps what one row of by counted, such as day:2026-12-21.",
    "by": "Counts the incidents by this field, in place of listing them.",
    "limit": "The size of a page.",
    "after": "The next of the page before.",
    "offset": "How many to skip.",
    "week": "Such as 2026-W52, this or last.",
    "at": "The time as of which the report is made.",
    "figure": "The figure, as in the report's links.",
    "value": "The figure's row, such as a cause.",
    "previous": "Takes the figure of the period before.",
    "family": "ML families, separated by commas. `other` has the rest that ask for GPUs or name a queue.",
    "all": "Lists finished runs too.",
}
SCHEMAS: dict[str, dict[str, Any]] = {
    "by": {"type": "string", "enum": list(GROUPINGS)},
    "limit": {"type": "integer", "minimum": 1, "maximum": LARGEST_PAGE},
    "offset": {"type": "integer", "minimum": 0},
    **{name: {"type": "boolean"} for name in ("wrong", "previous", "all")},
}
"""Any other parameter is a string."""

OPERATIONS = {
    "/api/incidents": Operation(
        "listIncidents", "Search the incidents, newest first.", (answers.IncidentPage, answers.Groups), HISTORY
    ),
    "/api/incidents/{id}": Operation("getIncident", "Get one incident by its id.", (answers.IncidentDetail,)),
    "/api/report": Operation("getReport", "Get the report, by default of the last whole week.", (Report,), REPORT),
    "/api/report/incidents": Operation(
        "listFigureIncidents", "List the incidents behind a figure of the report.", (answers.FigurePage,), FIGURE
    ),
    "/api/workloads": Operation(
        "listWorkloads",
        "List the ML workloads by family, with their health.",
        (answers.WorkloadList,),
        selection.LIST,
        {"health": _any_of(HEALTHS), "namespace": "Names, separated by commas.", "limit": "How many of each family."},
    ),
    "/api/workloads/{namespace}/{kind}/{name}": Operation(
        "getWorkload", "Get a workload by its own name or a part's.", (answers.WorkloadDetail,), ("cluster",)
    ),
    "/api/nodes": Operation(
        "listNodes",
        "List the nodes with their records, the worst first.",
        (nodes.NodeList,),
        nodes.LIST,
        {"health": f"One of {', '.join(NODE_HEALTHS)}."},
    ),
    "/api/nodes/{name}": Operation("getNode", "Get one node's record.", (nodes.NodeDetail,), ("cluster",)),
    "/api/openapi.json": Operation("getOpenApi", "Get this document.", (dict,)),
}

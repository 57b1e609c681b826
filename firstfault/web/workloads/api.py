"""Answers with workloads as JSON, in the forms that `status --json` prints."""

from aiohttp import web

from correlate.incident import rfc3339
from correlate.status.model import HEALTHS
from firstfault.commands.status import as_json
from firstfault.oncall import attempts
from firstfault.web.request import PageRequest
from firstfault.web.workloads.selection import LIST, named, selected


def workloads(visit: PageRequest) -> web.Response:
    found = selected(visit, visit.query(LIST, strict=True))
    clusters = [{"name": one.cluster, "source": one.source, "as_of": rfc3339(one.as_of)} for one in found.clusters]
    families = [
        {
            "name": family.name,
            "total": family.total,
            "healths": {health: family.healths.get(health, 0) for health in HEALTHS},
            "queued": family.queued,
            "past": family.past,
            **as_json.usage(family.usage),
            "unreadable": as_json.unreadable(family.unreadable),
            "workloads": [
                {"cluster": of.cluster, **as_json.workload(one, one.reasons, of.as_of)} for of, one in family.rows
            ],
        }
        for family in found.families
    ]
    return web.json_response({"clusters": clusters, "families": families})


def workload(visit: PageRequest) -> web.Response:
    found = named(visit, visit.query(("cluster",), strict=True))
    more = {
        "source": found.now.source,
        "attempts": attempts.as_json(found.attempts),
        "changes": [{"at": rfc3339(edit.at), "pod": edit.pod, "text": edit.text} for edit in found.edits],
        "incidents": [view.incident.id for view in found.incidents],
    }
    return web.json_response(as_json.detail(found.now.detail) | more)

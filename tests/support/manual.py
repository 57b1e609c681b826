"""Fills in the parts of the manual that come from tables in the code. `make docs` runs it, and a test checks the pages.

A part lies between `<!-- make docs: NAME -->` and `<!-- end -->`. The chart's kinds.yaml is written whole.
"""

import json
import re
from itertools import starmap
from pathlib import Path

import yaml

from correlate import causes, finding
from correlate.own.incidents import OWN_CAUSES
from firstfault.settings.routing import known_causes
from firstfault.settings.schema import json_schema
from ingest.cluster.scopes import NODE_EVENT_NAMESPACES
from ingest.kinds import BUILT_IN, Catalog

ROOT = Path(__file__).parents[2]
DOCS = ROOT / "docs"
REFERENCE = DOCS / "reference.md"
CHART_KINDS = ROOT / "deploy/helm/firstfault/kinds.yaml"
CHART_CAUSES = CHART_KINDS.with_name("causes.yaml")
CHART_SCHEMA = CHART_KINDS.with_name("values.schema.json")
GENERATED = (REFERENCE, CHART_KINDS, CHART_CAUSES, CHART_SCHEMA)

PATTERNS = {
    "blind": "Pods cannot be watched (an incident on the `Cluster`), another kind can no longer be read (on the "
    "`Watcher`), or a fleet receives nothing from a cluster (on the `Ingest`).",
    "create-refused": "The API server refuses a workload's pods.",
    "bad-config": "A container cannot be set up, as when a Secret or a key is missing.",
    "image-pull": "A container's image cannot be pulled.",
    "unschedulable": "A pod has no node, and no scale-up is in progress.",
    "volume": "A pod's volume cannot be provisioned, attached or mounted, or firstfault's own database is filling up.",
    "sandbox": "A pod's network or runtime cannot be set up.",
    "evicted": "A run or a pod with no owner has failed for good because a pod was evicted or preempted.",
    "failed": "A run, a schedule's latest run or a pod with no owner has failed for good. The cause comes from the "
    "pods of its last attempt, also after they are deleted. A main container that has failed while a sidecar keeps its "
    "pod running counts after five minutes.",
    "crash-loop": "A container fails three times in a row or twice alike, or a workload's pods fail and are "
    "replaced three times and none gets further. [Slow loops](incidents.md#loops-and-retries) count too.",
    "node": "A node is down, under pressure or flagged by a problem detector, has a faulty GPU, or pods fail on it "
    "alone. Or it has a [bad record](incidents.md#bad-nodes), or several are down together.",
    "controller": "An operator, its webhook or its database is down, or it is late for two or more workloads.",
    "not-ready": "A running container does not pass its readiness probe.",
    "idle": "It is healthy, and [holds GPUs that it does not use](incidents.md#idle-gpus).",
    "stalled": "Its pods run and do no work, as when [training hangs](incidents.md#hung-training).",
    "unexplained": "It is not healthy, and no other pattern says why.",
    "profile": "A Kubeflow Profile is only half made, or does not own its namespace.",
    "unreachable": "A server has ready pods, but its Service or Ingress does not lead to them.",
    "not-scaling": "A server's autoscaler cannot read its metrics or find its target.",
    "stuck": "A rollout has stalled. "
    "A run is never started, or its status or a sidecar lags behind its work. A queue can never admit a job, "
    "or gives up on it. An Experiment starts no Trial. "
    "A schedule misses a run, or a run takes too long. A drain is blocked, a deleted pod stays, or a placed pod never "
    "starts.",
}
"""Says when each pattern opens an incident. The correlator defines only the names and their order."""

TESTED_AGAINST_OPERATOR = {
    *(kind.resource for kind in BUILT_IN if "." not in kind.group and kind.kind != "ReplicationController"),
    *(f"{plural}.kubeflow.org" for plural in ("experiments", "trials", "suggestions", "pytorchjobs", "tfjobs")),
    *("workflows.argoproj.io", "cronworkflows.argoproj.io", "workloads.kueue.x-k8s.io"),
    *(f"{plural}.ray.io" for plural in ("rayclusters", "rayjobs", "rayservices", "raycronjobs")),
    *("leaderworkersets.leaderworkerset.x-k8s.io", "jobsets.jobset.x-k8s.io", "trainjobs.trainer.kubeflow.org"),
    *(f"{plural}.trainer.kubeflow.org" for plural in ("clustertrainingruntimes", "trainingruntimes")),
    "resourceclaims.resource.k8s.io",
}
"""The resources whose objects a real controller wrote in a test or in a recorded case."""

_CAUSES = {
    "A container ends": causes.CRASHES,
    "A run fails": causes.FAILURES,
    "An image cannot be pulled": causes.PULLS,
    "A pod gets no node": causes.PLACEMENT,
    "A pod cannot be created or set up": causes.SET_UP,
    "Work does not move on": causes.WAITING,
    "Services, autoscalers and Profiles": causes.ACCESSORIES,
    "Nodes, controllers and the watcher": causes.SHARED | OWN_CAUSES,
}


def _table(header, rows):
    lines = (header, ["---"] * len(header), *rows)
    return "\n".join("| " + " | ".join(cell.replace("|", r"\|") for cell in line) + " |" for line in lines)


def _code(words):
    return ", ".join(f"`{word}`" for word in words)


def _patterns():
    return _table(("Pattern", "Opens when"), ((f"`{name}`", PATTERNS[name]) for name in finding.PATTERNS))


def _causes():
    def subsection(title, table):
        rows = ((f"`{name}`", cause.title, cause.fixer, cause.explanation) for name, cause in table.items())
        return f"### {title}\n\n" + _table(("Cause", "The subject…", "Fixer", "Meaning"), rows)

    return "\n\n".join(subsection(title, table) for title, table in _CAUSES.items())


def _kinds():
    families = {}
    for kind in sorted(BUILT_IN, key=lambda kind: (not kind.family, kind.family)):
        tested = "yes" if kind.resource in TESTED_AGAINST_OPERATOR else "no"
        row = (kind.kind, f"`{kind.resource}`", kind.role, _code(kind.failed), _code(kind.pod_labels), tested)
        families.setdefault(kind.family or "General", []).append(row)
    header = ("Kind", "Resource", "Role", "Failed at", "Pod labels", "Real operator")
    return "\n\n".join(f"### {family.capitalize()}\n\n{_table(header, rows)}" for family, rows in families.items())


def _operators():
    driven = {}
    for kind in (*BUILT_IN, *Catalog.tenants):
        if kind.controller:
            driven.setdefault(kind.controller, {})[kind.kind] = None
        for version, controller in kind.controller_by_version.items():
            driven.setdefault(controller, {})[f"{kind.kind} {version}"] = None
    rows = (
        (operator.title, ", ".join(kinds), _code(operator.labels), f"`{operator.namespace}/{operator.name}`")
        for operator, kinds in driven.items()
    )
    return _table(("Operator", "Drives", "Found by label", "Default name"), rows)


def _resources(kinds):
    groups = {}
    for kind in sorted(kinds, key=lambda kind: (kind.group, kind.plural)):
        groups.setdefault(kind.group, []).append(kind.plural)
    return groups


def _yaml(document):
    """Dumps YAML compactly. PyYAML alone would write the core group's empty name as a complex key."""
    return yaml.safe_dump(document, default_flow_style=None, sort_keys=False, width=100).replace("? ''\n  :", "'':")


def _role():
    rules = [
        {"apiGroups": [group], "resources": plurals, "verbs": ["list", "watch"]}
        for group, plurals in _resources((*BUILT_IN, *Catalog.tenants)).items()
    ]
    rules += [
        {"apiGroups": [""], "resources": ["pods/log"], "verbs": ["get"]},
        {"apiGroups": [""], "resources": ["namespaces"], "resourceNames": ["kube-system"], "verbs": ["get"]},
    ]
    role = {"apiVersion": "rbac.authorization.k8s.io/v1", "kind": "ClusterRole", "metadata": {"name": "firstfault"}}
    return f"```yaml\n{_yaml(role | {'rules': rules})}```"


def _chart_kinds():
    document = {
        "namespaced": _resources(kind for kind in BUILT_IN if kind.namespaced),
        "cluster": _resources(kind for kind in BUILT_IN if not kind.namespaced),
        "nodeEvents": list(NODE_EVENT_NAMESPACES),
    }
    return f"# Written by `make docs` from ingest/kinds/: the resources to read, by API group.\n{_yaml(document)}"


def _chart_causes():
    return f"# Written by `make docs`: the causes that a route may match.\n{_yaml(sorted(known_causes(())))}"


def _chart_schema():
    """Replaces the end of the file, from "$defs" on, with one line for each definition or key."""

    def written(name, schema):
        keys = ",\n".join(
            f"      {json.dumps(key)}: {json.dumps(one)}" for key, one in schema.get("properties", {}).items()
        )
        rest = json.dumps({key: value for key, value in schema.items() if key != "properties"})
        return f'    "{name}": ' + (f'{rest[:-1]}, "properties": {{\n{keys}\n    }}}}' if keys else rest)

    by_hand = CHART_SCHEMA.read_text().removesuffix("\n}\n").partition(',\n  "$comment"')[0]
    comment = "`make docs` writes the rest of this file from the settings' types."
    definitions = ",\n".join(starmap(written, json_schema(described=False)["$defs"].items()))
    return f'{by_hand},\n  "$comment": "{comment}",\n  "$defs": {{\n{definitions}\n  }}\n}}\n'


_FILES = {CHART_KINDS: _chart_kinds, CHART_CAUSES: _chart_causes, CHART_SCHEMA: _chart_schema}
_PARTS = {"patterns": _patterns, "causes": _causes, "kinds": _kinds, "operators": _operators, "role": _role}


def section(page, heading):
    """Returns the text under a page's second-level heading, with its subsections."""
    return (DOCS / page).read_text().split(f"\n## {heading}\n")[1].split("\n## ")[0]


def filled(page):
    """Returns the page's text, with its generated parts brought up to date."""
    if page in _FILES:
        return _FILES[page]()
    return re.sub(
        r"(?s)(<!-- make docs: (\w+) -->).*?(<!-- end -->)",
        lambda part: f"{part[1]}\n\n{_PARTS[part[2]]()}\n\n{part[3]}",
        page.read_text(),
    )


if __name__ == "__main__":
    for page in GENERATED:
        page.write_text(filled(page))

"""Reads kinds as kubectl spells them, and the words before a name in KIND/NAME and NAMESPACE/NAME."""

import re
from collections.abc import Iterable

from ingest.kind_entry import Kind
from ingest.kinds import Catalog
from ingest.signals import Ref

_SHORT = {
    "Pod": "po",
    "Node": "no",
    "PersistentVolumeClaim": "pvc",
    "Deployment": "deploy",
    "ReplicaSet": "rs",
    "ReplicationController": "rc",
    "StatefulSet": "sts",
    "DaemonSet": "ds",
    "CronJob": "cj",
    "InferenceService": "isvc",
    "Workflow": "wf",
    "CronWorkflow": "cwf",
    "SparkApplication": "sparkapp",
}


def qualifies(word: str, ref: Ref, kind: Kind) -> bool:
    return word == ref.namespace or spells(word, kind)


def spells(word: str, kind: Kind) -> bool:
    """Tells whether kubectl takes the word for this kind: `job`, `jobs`, `jobs.batch`, `jobs.v1.batch` or `cj`."""
    name, _, group = word.lower().partition(".")
    is_named = name in (kind.kind.lower(), kind.plural, _SHORT.get(kind.kind))
    return is_named and kind.group in (group or kind.group, re.sub(r"^v\d+(?:(?:alpha|beta)\d+)?\.?", "", group))


def kind_names(word: str, catalog: Iterable[Kind] | None = None) -> tuple[str, ...]:
    """Returns the proper names of the kinds that a typed word stands for, such as `Job` for `jobs`.

    A glob, or a word that spells no kind of the catalog, comes back as it is: any kind can own a pod.
    """
    kinds = Catalog() if catalog is None else catalog
    return tuple(dict.fromkeys(kind.kind for kind in kinds if spells(word, kind))) or (word,)

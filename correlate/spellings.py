"""The words that may stand before a name, as in KIND/NAME and NAMESPACE/NAME."""

from ingest.kind_entry import Kind
from ingest.signals import Ref

_SHORT = {
    "Pod": "po",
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
    """In any way that kubectl accepts."""
    singular = kind.kind.lower()
    return word.lower() in (singular, f"{singular}.{kind.group}", kind.plural, kind.resource, _SHORT.get(kind.kind))

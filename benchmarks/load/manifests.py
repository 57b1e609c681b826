"""Builds objects at the size that an API server sends, with managedFields and all that firstfault does not read."""

import time
from dataclasses import dataclass
from functools import lru_cache
from typing import Any, Literal, NamedTuple

import msgspec

from tests.support.objects import API_VERSIONS, GPU

Json = dict[str, Any]
Stage = Literal["new", "unschedulable", "placed", "creating", "unpulled", "started", "ready", "backing-off", "exited"]

TRACEBACK = """Traceback (most recent call last):
  File "/app/main.py", line 89, in <module>
    main()
  File "/app/main.py", line 12, in main
    import lightgbm
ModuleNotFoundError: No module named 'lightgbm'
"""
NO_ROOM = "0/{0} nodes are available: {0} Insufficient memory. preemption: 0/{0} nodes are available."


@dataclass(frozen=True, slots=True)
class Thing:
    kind: str
    namespace: str
    name: str
    uid: str
    created: float
    owner: "Thing | None" = None

    @property
    def top(self) -> "Thing":
        return self.owner.top if self.owner else self


class Template(NamedTuple):
    """Holds what the pods of one workload have in common."""

    container: str
    image: str
    memory: str
    gpus: int
    restarts: bool


class Life(NamedTuple):
    """Holds one pod's state."""

    stage: Stage
    since: float
    node: str = ""
    code: int = 0
    restarts: int = 0
    deleting: float | None = None


@lru_cache(maxsize=4096)
def _stamp(second: int) -> str:
    return time.strftime("%Y-%m-%dT%H:%M:%SZ", time.gmtime(second))


def stamp(at: float) -> str:
    return _stamp(int(at))


def _fields(*paths: str) -> msgspec.Raw:
    tree: Json = {}
    for path in paths:
        branch = tree
        for key in path.split("/"):
            branch = branch.setdefault(key if key.startswith("k:") else f"f:{key}", {".": {}})
    return msgspec.Raw(msgspec.json.encode(tree))


_VARIABLES = ("LOG_LEVEL", "MODEL_DIR", "OMP_NUM_THREADS", "TRACKING_URI", "DATA_BUCKET", "RUN_NAME", "NCCL_DEBUG")
_SPEC_FIELDS = _fields(
    *(f"metadata/{path}" for path in ("generateName", "labels/app", "ownerReferences")),
    *(f"metadata/annotations/{path}" for path in ("prometheus.io~path", "prometheus.io~port", "prometheus.io~scrape")),
    *(f"spec/{path}" for path in ("securityContext", "terminationGracePeriodSeconds", "tolerations", "volumes")),
    *(f"spec/{path}" for path in ("dnsPolicy", "enableServiceLinks", "restartPolicy", "schedulerName")),
    *(f'spec/containers/k:{{"name":"main"}}/{path}' for path in ("args", "command", "image", "imagePullPolicy")),
    *(f'spec/containers/k:{{"name":"main"}}/resources/{path}' for path in ("limits/memory", "requests/cpu")),
    *(f'spec/containers/k:{{"name":"main"}}/env/k:{{"name":"{name}"}}/value' for name in _VARIABLES),
)
_CONDITIONS = ("PodReadyToStartContainers", "Initialized", "Ready", "ContainersReady", "PodScheduled")
_STATUS_FIELDS = _fields(
    *(f"status/{path}" for path in ("containerStatuses", "hostIP", "hostIPs", "phase", "podIP", "startTime")),
    *(
        f'status/conditions/k:{{"type":"{type_}"}}/{field}'
        for type_ in _CONDITIONS
        for field in ("lastProbeTime", "lastTransitionTime", "status", "type")
    ),
)
_EVENT_FIELDS = _fields("count", "firstTimestamp", "involvedObject", "lastTimestamp", "message", "reason", "source")
_TOKEN_SOURCES = [
    {"serviceAccountToken": {"expirationSeconds": 3607, "path": "token"}},
    {"configMap": {"name": "kube-root-ca.crt", "items": [{"key": "ca.crt", "path": "ca.crt"}]}},
    {"downwardAPI": {"items": [{"path": "namespace", "fieldRef": {"fieldPath": "metadata.namespace"}}]}},
]
_TOLERATIONS = [
    {"key": f"node.kubernetes.io/{taint}", "operator": "Exists", "effect": "NoExecute", "tolerationSeconds": 300}
    for taint in ("not-ready", "unreachable")
]
_ANNOTATIONS = {
    "cluster-autoscaler.kubernetes.io/safe-to-evict": "false",
    "cni.projectcalico.org/containerID": "5f" * 32,
    "cni.projectcalico.org/podIP": "10.244.2.15/32",
    "kubectl.kubernetes.io/default-container": "main",
    "prometheus.io/path": "/metrics",
    "prometheus.io/port": "9090",
    "prometheus.io/scrape": "true",
    "sidecar.istio.io/inject": "false",
}
_IMAGES = [
    {
        "names": [f"registry.example/ml/base@sha256:{number:064x}", f"registry.example/ml/base:{number}"],
        "sizeBytes": 2**31,
    }
    for number in range(25)
]


def _managed(manager: str, at: float, fields: msgspec.Raw) -> Json:
    return {"manager": manager, "operation": "Update", "time": stamp(at), "fieldsType": "FieldsV1", "fieldsV1": fields}


def _object(thing: Thing, labels: dict[str, str], spec: Json, status: Json) -> Json:
    metadata: Json = {"name": thing.name, "uid": thing.uid, "generation": 1, "creationTimestamp": stamp(thing.created)}
    metadata["labels"] = labels
    metadata["managedFields"] = [
        _managed("controller", thing.created, _SPEC_FIELDS),
        _managed("status-writer", thing.created, _STATUS_FIELDS),
    ]
    if thing.namespace:
        metadata["namespace"] = thing.namespace
    if thing.owner:
        metadata["ownerReferences"] = [_reference(thing.owner) | {"controller": True, "blockOwnerDeletion": True}]
    version = API_VERSIONS.get(thing.kind, "v1")
    return {"kind": thing.kind, "apiVersion": version, "metadata": metadata, "spec": spec, "status": status}


def _reference(thing: Thing) -> Json:
    return {"apiVersion": API_VERSIONS.get(thing.kind, "v1"), "kind": thing.kind, "name": thing.name, "uid": thing.uid}


def _condition(type: str, at: float, holds: bool = True, reason: str = "", message: str = "") -> Json:
    why = {"reason": reason, "message": message} if reason else {}
    return {"type": type, "status": str(holds), "lastProbeTime": None, "lastTransitionTime": stamp(at), **why}


def node(thing: Thing, heard: float) -> Json:
    room = {"cpu": "96", "memory": "768Gi", "ephemeral-storage": "1900Gi", "pods": "110", GPU: "8"}
    labels = {"kubernetes.io/hostname": thing.name, "kubernetes.io/arch": "amd64", "kubernetes.io/os": "linux"}
    labels |= {"node.kubernetes.io/instance-type": "gpu-8", "topology.kubernetes.io/zone": f"zone-{thing.uid[0]}"}
    conditions = [
        _condition(type, thing.created, type == "Ready", f"Kubelet{type}", f"kubelet reports on {type}")
        | {"lastHeartbeatTime": stamp(heard)}
        for type in ("MemoryPressure", "DiskPressure", "PIDPressure", "Ready")
    ]
    return _object(
        thing, labels, {}, {"capacity": room, "allocatable": room, "conditions": conditions, "images": _IMAGES}
    )


def _pod_spec(template: Template, thing: Thing) -> Json:
    volume = f"kube-api-access-{thing.uid[:5]}"
    limits = {"memory": template.memory} | ({GPU: str(template.gpus)} if template.gpus else {})
    container = {
        "name": template.container,
        "image": template.image,
        "command": ["python", "/app/main.py"],
        "args": ["--config=/etc/app/config.yaml", f"--run={thing.top.name}"],
        "env": [{"name": name, "value": f"/srv/{thing.namespace}/{thing.top.name}"} for name in _VARIABLES],
        "resources": {"limits": limits, "requests": limits | {"cpu": "500m"}},
        "volumeMounts": [{"name": volume, "readOnly": True, "mountPath": "/var/run/secrets/kubernetes.io/account"}],
        "terminationMessagePath": "/dev/termination-log",
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "imagePullPolicy": "IfNotPresent",
    }
    return {
        "volumes": [{"name": volume, "projected": {"sources": _TOKEN_SOURCES, "defaultMode": 420}}],
        "containers": [container],
        "restartPolicy": "Always" if template.restarts else "Never",
        "terminationGracePeriodSeconds": 30,
        "dnsPolicy": "ClusterFirst",
        "serviceAccountName": "default",
        "securityContext": {},
        "schedulerName": "default-scheduler",
        "tolerations": _TOLERATIONS,
        "priority": 0,
        "enableServiceLinks": True,
        "preemptionPolicy": "PreemptLowerPriority",
    }


def _pod_labels(thing: Thing) -> dict[str, str]:
    owner = thing.owner
    assert owner is not None
    if owner.kind == "ReplicaSet":
        return {"app": owner.top.name, "team": thing.namespace, "pod-template-hash": owner.name.rpartition("-")[2]}
    if owner.kind == "PyTorchJob":
        parts = {"job-name": owner.name, "replica-type": "worker", "replica-index": thing.name.rpartition("-")[2]}
        return {f"training.kubeflow.org/{key}": value for key, value in parts.items()}
    own = {"controller-uid": owner.uid, "job-name": owner.name}
    trial = {"katib.kubeflow.org/trial": owner.name} if owner.owner else {}
    return own | {f"batch.kubernetes.io/{key}": value for key, value in own.items()} | trial


def _container_state(thing: Thing, template: Template, life: Life) -> Json:
    if life.stage in ("started", "ready"):
        return {"running": {"startedAt": stamp(life.since)}}
    if life.stage == "exited":
        return _ending(thing, life)
    reason, message = {
        "creating": ("ContainerCreating", ""),
        "unpulled": ("ErrImagePull", not_found(template)),
        "backing-off": ("CrashLoopBackOff", f"back-off restarting failed container pod={thing.name}({thing.uid})"),
    }[life.stage]
    return {"waiting": {"reason": reason, "message": message}}


def not_found(template: Template) -> str:
    return f'rpc error: code = NotFound desc = failed to resolve reference "{template.image}": not found'


def _ending(thing: Thing, life: Life) -> Json:
    reason = {0: "Completed", 137: "OOMKilled"}.get(life.code, "Error")
    times = {"startedAt": stamp(life.since - 2), "finishedAt": stamp(life.since)}
    said = {"message": TRACEBACK} if life.code == 1 else {}
    return {"terminated": {"exitCode": life.code, "reason": reason, **said, **times, "containerID": thing.uid * 2}}


def _pod_status(thing: Thing, template: Template, life: Life, nodes: int) -> Json:
    if life.stage == "new":
        return {"phase": "Pending", "qosClass": "Burstable"}
    if life.stage in ("unschedulable", "placed"):
        why = ("Unschedulable", NO_ROOM.format(nodes)) if life.stage == "unschedulable" else ()
        return {"phase": "Pending", "conditions": [_condition("PodScheduled", life.since, not why, *why)]}
    ready, over = life.stage == "ready", life.stage == "exited" and (not template.restarts or life.deleting)
    why = () if ready else ("ContainersNotReady", f"containers with unready status: [{template.container}]")
    container = {
        "name": template.container,
        "state": _container_state(thing, template, life),
        "lastState": _ending(thing, life) if life.restarts or life.stage == "backing-off" else {},
        "ready": ready,
        "restartCount": life.restarts,
        "image": template.image,
        "imageID": f"{template.image}@sha256:{thing.top.uid * 2}",
        "containerID": f"containerd://{thing.uid * 2}",
        "started": life.stage in ("started", "ready"),
    }
    waits = life.stage in ("creating", "unpulled")
    return {
        "phase": ("Failed" if life.code else "Succeeded") if over else "Pending" if waits else "Running",
        "conditions": [
            _condition(type, life.since, ready, *why) if type.endswith("Ready") else _condition(type, thing.created)
            for type in _CONDITIONS
        ],
        "hostIP": "10.0.2.12",
        "hostIPs": [{"ip": "10.0.2.12"}],
        "podIP": "10.244.2.15",
        "podIPs": [{"ip": "10.244.2.15"}],
        "startTime": stamp(thing.created),
        "containerStatuses": [container],
        "qosClass": "Burstable",
    }


def pod(thing: Thing, template: Template, life: Life, nodes: int) -> Json:
    spec = _pod_spec(template, thing) | ({"nodeName": life.node} if life.node else {})
    found = _object(thing, _pod_labels(thing), spec, _pod_status(thing, template, life, nodes))
    found["metadata"] |= {"generateName": f"{thing.name.rpartition('-')[0]}-", "annotations": _ANNOTATIONS}
    if life.deleting:
        found["metadata"]["deletionTimestamp"] = stamp(life.deleting)
    return found


def server(thing: Thing, template: Template, replicas: int, ready: int) -> Json:
    """Builds a Deployment or a ReplicaSet."""
    labels = {"app": thing.top.name}
    pods = {"metadata": {"labels": labels}, "spec": _pod_spec(template, thing)}
    spec = {"replicas": replicas, "selector": {"matchLabels": labels}, "template": pods}
    status = {"replicas": replicas, "readyReplicas": ready, "observedGeneration": 1}
    if thing.kind == "Deployment":
        status["conditions"] = [
            _condition("Progressing", thing.created, True, "NewReplicaSetAvailable", f"{thing.name} has progressed."),
            _condition("Available", thing.created, ready > 0, "MinimumReplicas", "Deployment has availability."),
        ]
    return _object(thing, labels, spec, status)


def run(thing: Thing, template: Template, state: str, since: float) -> Json:
    """Builds a Job, PyTorchJob, Experiment or Trial that is `Created`, `Running`, `Succeeded` or `Failed`."""
    spec: Json = {"template": {"spec": _pod_spec(template, thing)}}
    if thing.kind == "Job":
        states = {"Succeeded": ["Complete"], "Failed": ["Failed"]}.get(state, [])
        spec["selector"] = {"matchLabels": {"batch.kubernetes.io/controller-uid": thing.uid}}
    else:
        states = list(dict.fromkeys(["Created", state]))
    labels = {}
    if thing.kind == "Trial":
        labels["katib.kubeflow.org/experiment"] = thing.top.name
        values = {"lr": f"0.0{int(thing.uid[:8], 16)}", "momentum": f"0.{int(thing.uid[-8:], 16)}", "optimizer": "adam"}
        spec["parameterAssignments"] = [{"name": name, "value": value} for name, value in values.items()]
    conditions = [
        _condition(
            reached,
            thing.created if reached == "Created" else since,
            reason="BackoffLimitExceeded" if reached == "Failed" else thing.kind + reached,
            message=f"{thing.kind} has {reached.lower()}",
        )
        for reached in states
    ]
    return _object(thing, labels, spec, {"conditions": conditions, "startTime": stamp(thing.created)})


def event(thing: Thing, reason: str, message: str, warning: bool, count: int, last: float) -> Json:
    """Builds an Event about the object's `owner`."""
    about = thing.owner
    assert about is not None
    metadata = {"name": thing.name, "namespace": thing.namespace, "uid": thing.uid}
    metadata |= {"creationTimestamp": stamp(thing.created), "managedFields": [_managed("kubelet", last, _EVENT_FIELDS)]}
    return {
        "kind": "Event",
        "apiVersion": "v1",
        "metadata": metadata,
        "involvedObject": _reference(about) | {"namespace": about.namespace, "resourceVersion": "1132"},
        "reason": reason,
        "message": message,
        "source": {"component": "kubelet"},
        "firstTimestamp": stamp(thing.created),
        "lastTimestamp": stamp(last),
        "count": count,
        "type": "Warning" if warning else "Normal",
        "eventTime": None,
        "reportingComponent": "kubelet",
        "reportingInstance": "",
    }

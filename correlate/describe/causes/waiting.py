"""Causes of waiting, and those that many workloads share."""

from correlate.describe import steps as s
from correlate.describe.causes.entry import owner, platform

WAITING = {
    "readiness-failing": owner(
        "does not become ready",
        "It gets no traffic. Check the probe's port and path, and what the program waits for.",
        s.POD,
        s.LOGS,
        s.ROLL_BACK,
    ),
    "stuck": platform("does not start", "A very large image or a hung container runtime can do this.", s.POD, s.NODE),
    "stuck-created": platform(
        "has Trials stuck in Created",
        "A Trial is Running as soon as its job exists, so this is not about scheduling: the Katib controller has not "
        "got to it, or its job was rejected.",
        s.KATIB_LOGS,
        s.SOURCE,
        s.ALL_TRIALS,
        s.STOP_EXPERIMENT,
    ),
    "stuck-status": platform(
        "has Trials that never finish",
        "The work is over, but the controller has not recorded it. It may be behind, or be waiting for metrics.",
        s.KATIB_LOGS,
        s.SOURCE,
        s.ALL_TRIALS,
    ),
    "stuck-terminating": platform(
        "has a pod that will not go away",
        "A pod stays until its node has stopped it and every finalizer is removed.",
        s.POD,
        s.DROP_FINALIZERS,
        s.FORCE_DELETE,
    ),
}

SHARED = {
    "node-not-ready": platform(
        "is hit by a node outage",
        "The machine, its kubelet or its network is down. Its pods may still say Running. Kubernetes replaces them "
        "after five minutes, except those of a StatefulSet.",
        s.NODE,
        s.NODE_PODS,
        s.RUN,
        s.OUT_OF_SERVICE,
    ),
    "node-memory-pressure": platform(
        "is hit by a node's memory pressure",
        "Pods that use more memory than they request are evicted first.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "node-disk-pressure": platform(
        "is hit by a node's disk pressure",
        "Images, logs and pods' scratch files share the node's disk.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "node-pid-pressure": platform(
        "is running out of process ids",
        "Some pod on it probably leaks processes or threads.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "node-specific": platform(
        "crashes pods that run elsewhere",
        "132 is an illegal instruction: this node's CPU probably lacks AVX. Restarting will not help.",
        s.NODE_PODS,
        s.CHECK_AVX,
        s.CORDON,
    ),
    "controller-backlog": platform(
        "is behind with its work",
        "Nothing has failed: the controller takes one object at a time, and has no setting for more. More replicas add "
        "nothing, and a restart queues everything again. Run fewer or longer Trials, and check katib-db-manager.",
        s.EXPERIMENTS,
        s.CONTROLLER_LOGS,
        s.DELETE_EXPERIMENT,
    ),
    "controller-down": platform(
        "is down", "Nothing that it manages starts or finishes until it is back.", s.SUBJECT, s.PODS, s.START_CONTROLLER
    ),
    "api-unreachable": platform(
        "is out of sight",
        "No fault is noticed and none resolves until firstfault can reach the API server.",
        s.API_READY,
    ),
    "kind-unreadable": platform(
        "cannot read every kind",
        "Workloads of those kinds are not judged; the rest are. A CRD's conversion webhook may be down.",
        s.TRY_LIST,
    ),
    "access-denied": platform(
        "refuses firstfault",
        "Faults there go unnoticed. Renew firstfault's credentials, or give it back the right to list and watch.",
        s.MAY_WATCH,
    ),
}

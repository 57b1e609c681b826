"""Causes of waiting, and those that many workloads share."""

from correlate.causes import kubectl as s
from correlate.causes.cause import owner, platform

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
        "has work that is never started",
        "This is not about scheduling, since no pod exists: its controller has not got to it, does not watch this "
        "namespace, or had its job rejected.",
        s.ITS_CONTROLLERS_LOGS,
        s.SOURCE,
        s.ALL_TRIALS,
        s.STOP_EXPERIMENT,
    ),
    "stuck-queued": owner(
        "will never leave its queue",
        "Waiting will not help. Ask for less, use another queue, or have the queue's quota raised.",
        s.SOURCE,
        s.QUEUES,
    ),
    "suggestion-stalled": platform(
        "waits for suggestions",
        "The algorithm's pod is not answering, or the search space is used up.",
        s.SOURCE,
        s.PODS,
        s.ITS_CONTROLLERS_LOGS,
    ),
    "missed-schedule": platform(
        "has missed a run",
        "Its controller was down, or could not create the run, or its starting deadline passed.",
        s.SUBJECT,
        s.ITS_CONTROLLERS_LOGS,
    ),
    "overrunning": owner(
        "takes too long", "Nothing has failed. It may hang, or have more to do than usual.", s.SOURCE, s.PODS, s.SUSPEND
    ),
    "drain-blocked": platform(
        "cannot be drained",
        "The budget needs more healthy replicas than the workload can spare. Add a replica, mend the unhealthy "
        "ones, or relax the budget.",
        s.BUDGET,
        s.NODE_PODS,
        s.UNCORDON,
    ),
    "stuck-status": platform(
        "has work that ended and never finishes",
        "The work is over, but its status does not say so. A sidecar that keeps running, or a controller that is "
        "behind, does this.",
        s.SOURCE,
        s.ITS_CONTROLLERS_LOGS,
        s.ALL_TRIALS,
        s.QUIT_ISTIO,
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
        "The fault is in the node, not in the workloads, so restarting them there will not help.",
        s.NODE_PODS,
        s.NODE,
        s.CHECK_AVX,
        s.CORDON,
    ),
    "gpu-unhealthy": platform(
        "is hit by a faulty GPU",
        "Work that lands on this GPU fails. Drain the node, then reset or replace the GPU.",
        s.NODE,
        s.NODE_PODS,
        s.LOGS,
        s.CORDON,
    ),
    "node": platform(
        "reports a problem",
        "A problem detector has flagged it, though the kubelet says that it is ready.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "controller-backlog": platform(
        "is behind with its work",
        "Nothing has failed: it has more objects than it can get through. More replicas add nothing, and a restart "
        "queues everything again.",
        s.EXPERIMENTS,
        s.CONTROLLER_LOGS,
        *s.CLEAN_UPS,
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

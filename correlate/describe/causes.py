"""Every cause: its headline, who usually fixes it, what it means, and what to type. The names are public."""

from typing import NamedTuple

from correlate.describe import steps as s
from correlate.describe.commands import Step
from correlate.incident import Fixer


class Cause(NamedTuple):
    title: str
    fixer: Fixer
    explanation: str
    steps: tuple[Step, ...]


def _owner(title: str, explanation: str, *steps: Step) -> Cause:
    return Cause(title, "owner", explanation, steps)


def _platform(title: str, explanation: str, *steps: Step) -> Cause:
    return Cause(title, "platform", explanation, steps)


_CRASH = (s.LOGS, s.RUN, s.POD, s.PODS, s.ROLL_BACK, s.SUSPEND)
_NEW_IMAGE = (s.ROLL_BACK, s.SET_IMAGE, s.SET_POD_IMAGE, s.SUSPEND)
_TOO_BIG = (s.NODE_SIZES, s.POD, s.ASK_FOR_LESS)
_FULL = "Lower the request if no node is that large. If the nodes are only full, wait, stop other work, or add a node."

_CRASHES = {
    "crash-loop": _owner(
        "keeps crashing", "Kubernetes restarts it at growing intervals. Its log should say why.", *_CRASH
    ),
    "app-error": _owner(
        "exits with an error",
        "The program itself gave up, so a restart will not help unless the error is a passing one.",
        *_CRASH,
    ),
    "oom-killed": _owner(
        "runs out of memory",
        "The kernel killed it for using too much memory. Raise the limit, or use less: a smaller batch, fewer workers.",
        s.LOGS,
        s.RUN,
        s.POD,
        s.MORE_MEMORY,
        s.SUSPEND,
    ),
    "illegal-instruction": _owner(
        "hits an illegal instruction",
        "132 means that the program used an instruction that this CPU lacks, most often AVX. Restarting will not help: "
        "use another node or another build.",
        s.PODS,
        s.LOGS,
        s.POD,
        s.CHECK_AVX,
    ),
    "aborted": _owner(
        "aborts",
        "134 means that native code called abort(), as after a failed check. The log usually names it.",
        *_CRASH,
    ),
    "segfault": _owner(
        "crashes with a segmentation fault",
        "139 means that native code touched memory that is not its own. Mismatched libraries are a common reason.",
        *_CRASH,
    ),
    "killed": _owner(
        "is killed, for an unknown reason",
        "137 means SIGKILL. Kubernetes recorded no OOM kill and no failed probe. The node's kernel log may say more.",
        s.POD,
        s.LOGS,
        s.RUN,
        s.NODE,
    ),
    "liveness-kill": _owner(
        "is killed by its probe",
        "The kubelet restarts it because the probe does not pass. Check the probe's port and path. If the program is "
        "only slow to start, give it a longer startup probe.",
        s.POD,
        s.LOGS,
        s.ROLL_BACK,
    ),
    "command-not-found": _owner(
        "cannot find its command",
        "The program, or the interpreter that it names, is not in the image or not on its PATH.",
        s.COMMAND,
        s.POD,
        s.LOGS,
        *_NEW_IMAGE,
    ),
    "not-executable": _owner(
        "cannot execute its command",
        "The file is there but may not be executed. Run chmod +x on it in the image, or name its interpreter.",
        s.COMMAND,
        s.POD,
        *_NEW_IMAGE,
    ),
    "wrong-architecture": _owner(
        "has an image for another architecture",
        "The image was built for another CPU, as an Apple laptop does by default. Use --platform. A script "
        "without its #! line also gives an exec format error.",
        s.NODE_ARCHITECTURES,
        s.POD,
        *_NEW_IMAGE,
    ),
    "exits-immediately": _owner(
        "finishes and is restarted",
        "The program ends normally, but its pod is meant to stay up. Run it as a Job, or keep it in the foreground.",
        s.LOGS,
        s.COMMAND,
        s.ROLL_BACK,
    ),
    "hook-failed": _owner(
        "fails its postStart hook",
        "The kubelet stops a container whose postStart hook fails. Mend or remove the hook.",
        s.POD,
        s.ROLL_BACK,
    ),
    "gpu-out-of-memory": _owner(
        "runs out of GPU memory",
        "The GPU's own memory is full, so the pod's memory limit does not matter. Use a smaller batch or model, lower "
        "precision, or a larger GPU.",
        *_CRASH,
    ),
    "gpu-driver": _platform(
        "has a GPU driver fault",
        "Until its driver works, a node's GPUs cannot be used. A driver that does not match the kernel or the CUDA "
        "version is the usual reason.",
        s.LOGS,
        s.POD,
        s.NODE_SIZES,
    ),
    "shm-exhausted": _owner(
        "runs out of shared memory",
        "/dev/shm is 64 MB by default, too little for data loader workers. Mount an emptyDir with medium Memory there.",
        *_CRASH,
    ),
    "peer-timeout": _owner(
        "lost contact with a peer",
        "This rank waited for another that died, hung or could not be reached. The first fault is in that one's log.",
        s.PODS,
        *_CRASH,
    ),
}

_FAILURES = {
    "failed": _owner("has failed", "It will not run again by itself.", s.RUN, s.SUBJECT, s.LOGS, s.PODS),
    "deadline-exceeded": _owner(
        "ran past its deadline",
        "It was stopped at its time limit. Raise the limit, or find out why it was slow.",
        s.RUN,
        s.SUBJECT,
        s.POD,
    ),
    "metrics-unavailable": _owner(
        "reports no metrics",
        "Its Trials ran, but Katib found no objective metric. Print it as name=value, with that exact name.",
        s.SUBJECT,
        s.ALL_TRIALS,
    ),
    "suggestion-failed": _owner(
        "gets no suggestions",
        "The algorithm service failed, usually because it rejects the Experiment's settings.",
        s.SUBJECT,
        s.PODS,
    ),
    "submission-failed": _owner("could not be submitted", "It failed before its own code ran.", s.RUN, s.SUBJECT),
    "model-load-failed": _owner(
        "cannot fetch its model",
        "Check that the storage URI holds a model, and that the service account may read it.",
        s.LOGS,
        s.SUBJECT,
        s.POD,
    ),
    "artifact-failed": _platform(
        "cannot move its artifacts",
        "The artifact store refused the transfer or could not be reached.",
        s.RUN,
        s.SUBJECT,
    ),
    "invalid-spec": _owner(
        "has an invalid spec", "Its controller rejected it. Correct it and submit it again.", s.SUBJECT
    ),
    "evicted": _platform(
        "lost a pod to an eviction",
        "A drain or a node's shutdown took the pod, and the workload had no retry left.",
        s.RUN,
        s.SUBJECT,
        s.NODES,
    ),
    "storage-limit": _owner(
        "writes too much to local disk",
        "The pod was evicted for passing its ephemeral-storage limit. Raise the limit, or write to a volume.",
        s.POD,
        s.RUN,
        s.SUBJECT,
    ),
    "preempted": _owner(
        "was preempted",
        "A pod of higher priority took its place. Submit it again, with retries or a higher priority.",
        s.RUN,
        s.SUBJECT,
    ),
}

_PULLS = {
    "image-pull": _owner(
        "cannot pull its image", "The kubelet keeps trying, and its next Event will say why.", s.POD, *_NEW_IMAGE
    ),
    "image-not-found": _owner(
        "names an image that does not exist",
        "Check the name and tag for a typo, and that the image was pushed.",
        s.POD,
        *_NEW_IMAGE,
    ),
    "registry-auth": _owner(
        "may not pull its image",
        "The pod needs a valid entry in imagePullSecrets. Some registries also say this of a missing repository.",
        s.PULL_SECRETS,
        s.POD,
        s.ROLL_BACK,
    ),
    "registry-unreachable": _platform(
        "cannot reach its registry",
        "Check the host name, then the registry, and the node's DNS, proxy and firewall.",
        s.POD,
        s.PODS,
        s.SET_IMAGE,
    ),
    "registry-tls": _platform(
        "does not trust its registry",
        "Give the node's container runtime the registry's CA, or renew the certificate.",
        s.POD,
        s.PODS,
    ),
    "registry-rate-limit": _platform(
        "is rate-limited by its registry",
        "Pull with a login or through a mirror. Otherwise it clears when the limit resets.",
        s.POD,
        s.PULL_SECRETS,
        s.SET_IMAGE,
    ),
    "invalid-image-name": _owner(
        "has an invalid image name",
        "Look for a template variable that was not filled in, a capital letter, or a space.",
        s.POD,
        *_NEW_IMAGE,
    ),
    "image-never-pull": _owner(
        "lacks its image on the node",
        "Load the image onto the node, or push it and drop imagePullPolicy: Never.",
        s.POD,
        *_NEW_IMAGE,
    ),
}

_PLACEMENT = {
    "unschedulable": _platform("cannot be scheduled", "It waits until a scheduler finds it a node.", s.POD, s.NODES),
    "insufficient-gpu": _platform("cannot get its GPUs", _FULL, *_TOO_BIG),
    "insufficient-memory": _platform("finds no node with enough memory", _FULL, *_TOO_BIG),
    "insufficient-cpu": _platform("finds no node with enough CPU", _FULL, *_TOO_BIG),
    "insufficient-storage": _platform("finds no node with enough disk", _FULL, s.POD, s.NODES, s.ASK_FOR_LESS),
    "too-many-pods": _platform(
        "finds no node with a free pod slot", "Add a node, or raise the kubelet's maxPods.", s.POD, s.NODES
    ),
    "untolerated-taint": _owner(
        "lacks a toleration",
        "The nodes that it needs are reserved by a taint. Add the toleration to its pod template.",
        s.NODE_TAINTS,
        s.POD,
    ),
    "node-affinity": _owner(
        "selects no node",
        "Correct its node selector or affinity, or add a node with those labels.",
        s.NODE_LABEL,
        s.POD,
        s.NODE_LABELS,
    ),
    "pod-affinity": _owner(
        "cannot meet its pod affinity",
        "Replicas that must be apart need a node or zone each. Add nodes, run fewer, or make the rule a preference.",
        s.PODS,
        s.POD,
        s.NODES,
    ),
    "topology-spread": _owner(
        "cannot meet its spread constraints",
        "Add room in the emptier zone, or raise maxSkew, or use ScheduleAnyway.",
        s.PODS,
        s.NODE_ZONES,
        s.POD,
    ),
    "host-port": _owner(
        "finds its host port taken", "Only one pod per node can have a host port. Use a Service.", s.POD, s.PODS
    ),
    "unbound-pvc": _platform(
        "waits for a volume",
        "Nothing has provided a volume for its claim. Check the claim's storage class.",
        s.CLAIM,
        s.CLAIMS,
        s.STORAGE_CLASSES,
    ),
    "missing-pvc": _owner(
        "names a volume claim that does not exist",
        "Create the claim in this namespace, or correct its name.",
        s.CLAIMS,
        s.POD,
    ),
    "volume-zone-conflict": _platform(
        "has its volume in another zone",
        "A zonal disk cannot move. Add a node in its zone, or copy the data.",
        s.POD,
        s.CLAIMS,
        s.NODE_ZONES,
    ),
    "nodes-unavailable": _platform(
        "has no node in service", "Bring back or uncordon a node that fits it, or add one.", s.NODES, s.POD
    ),
    "gang-unschedulable": _platform(
        "cannot place its whole gang",
        "None of its pods starts until all fit. Wait, ask for less, or add nodes.",
        s.POD,
        s.NODE_SIZES,
    ),
}

_SET_UP = {
    "bad-config": _owner(
        "cannot create its container", "The kubelet's message names what is wrong.", s.POD, s.ROLL_BACK
    ),
    "missing-secret": _owner(
        "needs a Secret that does not exist",
        "A pod can use only the Secrets of its own namespace.",
        s.SECRETS,
        s.POD,
        s.CREATE_SECRET,
    ),
    "missing-configmap": _owner(
        "needs a ConfigMap that does not exist",
        "A pod can use only the ConfigMaps of its own namespace.",
        s.CONFIGMAPS,
        s.POD,
        s.CREATE_CONFIGMAP,
    ),
    "missing-key": _owner(
        "needs a key that does not exist",
        "Add the key, or correct its name in the pod. The pods then start by themselves.",
        s.SECRET_KEYS,
        s.CONFIGMAP_KEYS,
        s.POD,
    ),
    "run-as-root": _owner(
        "may not run as root",
        "Set runAsUser in its securityContext, or a numeric USER in the image.",
        s.POD,
        s.ROLL_BACK,
    ),
    "create-refused": _owner("cannot create its pods", "No pod exists, so there is no log to read.", s.SOURCE),
    "quota-exceeded": _owner(
        "is refused by a quota",
        "Ask for less, free some of the quota, or have it raised. Pods must state what it counts.",
        s.QUOTA,
        s.SOURCE,
    ),
    "limit-range": _owner(
        "is refused by a LimitRange",
        "Bring its requests and limits within the namespace's range.",
        s.LIMIT_RANGES,
        s.SOURCE,
    ),
    "admission-denied": _owner(
        "is refused by a policy",
        "Change the pod template as the message says, or ask for an exception.",
        s.SOURCE,
        s.WEBHOOKS,
    ),
    "webhook-unreachable": _platform(
        "is blocked by a webhook that is down",
        "No pod that the webhook covers can be created until it answers again.",
        s.WEBHOOKS,
        s.SOURCE,
    ),
    "missing-service-account": _owner(
        "needs a service account that does not exist",
        "Create it in this namespace, or correct its name.",
        s.ACCOUNTS,
        s.SOURCE,
        s.CREATE_ACCOUNT,
    ),
    "pod-security": _owner(
        "is refused by pod security",
        "Drop the privilege that the message names, or use a namespace that allows it.",
        s.NAMESPACE,
        s.SOURCE,
    ),
    "rbac-denied": _platform(
        "may not create its pods", "Give that account a role that can create pods here.", s.ROLE_BINDINGS, s.SOURCE
    ),
    "volume": _platform("cannot get its volume", "The pod starts once all its volumes are mounted.", s.POD, s.CLAIMS),
    "mount-failed": _platform(
        "cannot mount its volume", "Check the storage server, the path, and the node's CSI driver.", s.POD, s.CLAIMS
    ),
    "attach-failed": _platform(
        "cannot attach its volume",
        "Check that the disk exists, and the CSI controller's permissions and log.",
        s.POD,
        s.ATTACHMENTS,
    ),
    "multi-attach": _owner(
        "needs a volume that another node holds",
        "A ReadWriteOnce volume serves one node. Stop the other pod, or use the Recreate strategy.",
        s.POD,
        s.ATTACHMENTS,
        s.PODS,
    ),
    "provisioning-failed": _platform(
        "cannot get a volume made",
        "Check the claim's storage class, and that class's provisioner.",
        s.CLAIM,
        s.STORAGE_CLASSES,
    ),
    "sandbox": _platform(
        "cannot get a sandbox", "The node's container runtime failed before any container ran.", s.POD, s.NODE
    ),
    "network-setup-failed": _platform(
        "cannot get its network", "The node's network plugin failed. Look at its pod on that node.", s.POD, s.NODE_PODS
    ),
    "ip-exhausted": _platform(
        "cannot get an IP address",
        "The subnet or the node has no address left. Free some, or add a range.",
        s.POD,
        s.NODE_PODS,
    ),
    "runtime-missing": _platform(
        "needs a runtime that the node lacks",
        "Configure the handler on the node (for nvidia, the container toolkit does that), or drop runtimeClassName.",
        s.RUNTIME_CLASSES,
        s.POD,
    ),
}

_WAITING = {
    "readiness-failing": _owner(
        "does not become ready",
        "It gets no traffic. Check the probe's port and path, and what the program waits for.",
        s.POD,
        s.LOGS,
        s.ROLL_BACK,
    ),
    "stuck": _platform("does not start", "A very large image or a hung container runtime can do this.", s.POD, s.NODE),
    "stuck-created": _platform(
        "has Trials stuck in Created",
        "A Trial is Running as soon as its job exists, so this is not about scheduling: the Katib controller has not "
        "got to it, or its job was rejected.",
        s.KATIB_LOGS,
        s.SOURCE,
        s.ALL_TRIALS,
        s.STOP_EXPERIMENT,
    ),
    "stuck-status": _platform(
        "has Trials that never finish",
        "The work is over, but the controller has not recorded it. It may be behind, or be waiting for metrics.",
        s.KATIB_LOGS,
        s.SOURCE,
        s.ALL_TRIALS,
    ),
    "stuck-terminating": _platform(
        "has a pod that will not go away",
        "A pod stays until its node has stopped it and every finalizer is removed.",
        s.POD,
        s.DROP_FINALIZERS,
        s.FORCE_DELETE,
    ),
}

_SHARED = {
    "node-not-ready": _platform(
        "is hit by a node outage",
        "The machine, its kubelet or its network is down. Its pods may still say Running. Kubernetes replaces them "
        "after five minutes, except those of a StatefulSet.",
        s.NODE,
        s.NODE_PODS,
        s.RUN,
        s.OUT_OF_SERVICE,
    ),
    "node-memory-pressure": _platform(
        "is hit by a node's memory pressure",
        "Pods that use more memory than they request are evicted first.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "node-disk-pressure": _platform(
        "is hit by a node's disk pressure",
        "Images, logs and pods' scratch files share the node's disk.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "node-pid-pressure": _platform(
        "is running out of process ids",
        "Some pod on it probably leaks processes or threads.",
        s.NODE,
        s.NODE_PODS,
        s.CORDON,
    ),
    "node-specific": _platform(
        "crashes pods that run elsewhere",
        "132 is an illegal instruction: this node's CPU probably lacks AVX. Restarting will not help.",
        s.NODE_PODS,
        s.CHECK_AVX,
        s.CORDON,
    ),
    "controller-backlog": _platform(
        "is behind with its work",
        "Nothing has failed: the controller takes one object at a time, and has no setting for more. More replicas add "
        "nothing, and a restart queues everything again. Run fewer or longer Trials, and check katib-db-manager.",
        s.EXPERIMENTS,
        s.CONTROLLER_LOGS,
        s.DELETE_EXPERIMENT,
    ),
    "controller-down": _platform(
        "is down", "Nothing that it manages starts or finishes until it is back.", s.SUBJECT, s.PODS, s.START_CONTROLLER
    ),
    "api-unreachable": _platform(
        "is out of sight",
        "No fault is noticed and none resolves until firstfault can reach the API server.",
        s.API_READY,
    ),
    "access-denied": _platform(
        "refuses firstfault",
        "Faults there go unnoticed. Renew firstfault's credentials, or give it back the right to list and watch.",
        s.MAY_WATCH,
    ),
}

CAUSES: dict[str, Cause] = _CRASHES | _FAILURES | _PULLS | _PLACEMENT | _SET_UP | _WAITING | _SHARED

OWN_TITLES = {
    ("Node", "node-not-ready"): "is not ready",
    ("Node", "node-memory-pressure"): "is short of memory",
    ("Node", "node-disk-pressure"): "is short of disk space",
    ("Pod", "stuck-terminating"): "will not go away",
    ("Pod", "evicted"): "was evicted",
}
"""For when the node or pod is itself the subject."""

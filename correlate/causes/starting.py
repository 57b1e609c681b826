"""Causes of a pod not starting."""

from correlate.causes import kubectl as s
from correlate.causes.cause import owner, platform

_TOO_BIG = (s.NODE_SIZES, s.POD, s.ASK_FOR_LESS)
_FULL = "Lower the request if no node is that large. If the nodes are only full, wait, stop other work, or add a node."

PULLS = {
    "image-pull": owner(
        "cannot pull its image", "The kubelet keeps trying, and its next Event will say why.", s.POD, *s.NEW_IMAGE
    ),
    "image-not-found": owner(
        "names an image that does not exist",
        "Check the name and tag for a typo, and that the image was pushed.",
        s.POD,
        *s.NEW_IMAGE,
    ),
    "registry-auth": owner(
        "may not pull its image",
        "The pod needs a valid entry in imagePullSecrets. Some registries also say this of a missing repository.",
        s.PULL_SECRETS,
        s.POD,
        s.ROLL_BACK,
    ),
    "registry-unreachable": platform(
        "cannot reach its registry",
        "Check the host name, then the registry, and the node's DNS, proxy and firewall.",
        s.POD,
        s.PODS,
        s.SET_IMAGE,
    ),
    "registry-tls": platform(
        "does not trust its registry",
        "Give the node's container runtime the registry's CA, or renew the certificate.",
        s.POD,
        s.PODS,
    ),
    "registry-rate-limit": platform(
        "is rate-limited by its registry",
        "Pull with a login or through a mirror. Otherwise it clears when the limit resets.",
        s.POD,
        s.PULL_SECRETS,
        s.SET_IMAGE,
    ),
    "invalid-image-name": owner(
        "has an invalid image name",
        "Look for a template variable that was not filled in, a capital letter, or a space.",
        s.POD,
        *s.NEW_IMAGE,
    ),
    "image-never-pull": owner(
        "lacks its image on the node",
        "Load the image onto the node, or push it and drop imagePullPolicy: Never.",
        s.POD,
        *s.NEW_IMAGE,
    ),
}

PLACEMENT = {
    "unschedulable": platform("cannot be scheduled", "It waits until a scheduler finds it a node.", s.POD, s.NODES),
    "insufficient-gpu": platform("cannot get its GPUs", _FULL, *_TOO_BIG),
    "insufficient-memory": platform("finds no node with enough memory", _FULL, *_TOO_BIG),
    "insufficient-cpu": platform("finds no node with enough CPU", _FULL, *_TOO_BIG),
    "insufficient-storage": platform("finds no node with enough disk", _FULL, s.POD, s.NODES, s.ASK_FOR_LESS),
    "too-many-pods": platform(
        "finds no node with a free pod slot", "Add a node, or raise the kubelet's maxPods.", s.POD, s.NODES
    ),
    "untolerated-taint": owner(
        "lacks a toleration",
        "The nodes that it needs are reserved by a taint. Add the toleration to its pod template.",
        s.NODE_TAINTS,
        s.POD,
    ),
    "node-affinity": owner(
        "selects no node",
        "Correct its node selector or affinity, or add a node with those labels.",
        s.NODE_LABEL,
        s.POD,
        s.NODE_LABELS,
    ),
    "pod-affinity": owner(
        "cannot meet its pod affinity",
        "Replicas that must be apart need a node or zone each. Add nodes, run fewer, or make the rule a preference.",
        s.PODS,
        s.POD,
        s.NODES,
    ),
    "topology-spread": owner(
        "cannot meet its spread constraints",
        "Add room in the emptier zone, or raise maxSkew, or use ScheduleAnyway.",
        s.PODS,
        s.NODE_ZONES,
        s.POD,
    ),
    "host-port": owner(
        "finds its host port taken", "Only one pod per node can have a host port. Use a Service.", s.POD, s.PODS
    ),
    "unbound-pvc": platform(
        "waits for a volume",
        "Nothing has provided a volume for its claim. Check the claim's storage class.",
        s.CLAIM,
        s.CLAIMS,
        s.STORAGE_CLASSES,
    ),
    "missing-pvc": owner(
        "names a volume claim that does not exist",
        "Create the claim in this namespace, or correct its name.",
        s.CLAIMS,
        s.POD,
    ),
    "volume-zone-conflict": platform(
        "has its volume in another zone",
        "A zonal disk cannot move. Add a node in its zone, or copy the data.",
        s.POD,
        s.CLAIMS,
        s.NODE_ZONES,
    ),
    "nodes-unavailable": platform(
        "has no node in service", "Bring back or uncordon a node that fits it, or add one.", s.NODES, s.POD
    ),
    "gang-unschedulable": platform(
        "cannot place its whole gang",
        "None of its pods starts until all fit. Wait, ask for less, or add nodes.",
        s.POD,
        s.NODE_SIZES,
    ),
}

SET_UP = {
    "bad-config": owner(
        "cannot create its container", "The kubelet's message names what is wrong.", s.POD, s.ROLL_BACK
    ),
    "missing-secret": owner(
        "needs a Secret that does not exist",
        "A pod can use only the Secrets of its own namespace.",
        s.SECRETS,
        s.POD,
        s.CREATE_SECRET,
    ),
    "missing-configmap": owner(
        "needs a ConfigMap that does not exist",
        "A pod can use only the ConfigMaps of its own namespace.",
        s.CONFIGMAPS,
        s.POD,
        s.CREATE_CONFIGMAP,
    ),
    "missing-key": owner(
        "needs a key that does not exist",
        "Add the key, or correct its name in the pod. The pods then start by themselves.",
        s.SECRET_KEYS,
        s.CONFIGMAP_KEYS,
        s.POD,
    ),
    "run-as-root": owner(
        "may not run as root",
        "Set runAsUser in its securityContext, or a numeric USER in the image.",
        s.POD,
        s.ROLL_BACK,
    ),
    "create-refused": owner("cannot create its pods", "No pod exists, so there is no log to read.", s.SOURCE),
    "quota-exceeded": owner(
        "is refused by a quota",
        "Ask for less, free some of the quota, or have it raised. Pods must state what it counts.",
        s.QUOTA,
        s.SOURCE,
        *s.CLEAN_UPS,
    ),
    "limit-range": owner(
        "is refused by a LimitRange",
        "Bring its requests and limits within the namespace's range.",
        s.LIMIT_RANGES,
        s.SOURCE,
    ),
    "admission-denied": owner(
        "is refused by a policy",
        "Change the pod template as the message says, or ask for an exception.",
        s.SOURCE,
        s.WEBHOOKS,
    ),
    "webhook-unreachable": platform(
        "is blocked by a webhook that is down",
        "No pod that the webhook covers can be created until it answers again.",
        s.WEBHOOKS,
        s.SOURCE,
    ),
    "missing-service-account": owner(
        "needs a service account that does not exist",
        "Create it in this namespace, or correct its name.",
        s.ACCOUNTS,
        s.SOURCE,
        s.CREATE_ACCOUNT,
    ),
    "pod-security": owner(
        "is refused by pod security",
        "Drop the privilege that the message names, or use a namespace that allows it.",
        s.NAMESPACE,
        s.SOURCE,
    ),
    "rbac-denied": platform(
        "may not create its pods", "Give that account a role that can create pods here.", s.ROLE_BINDINGS, s.SOURCE
    ),
    "volume": platform("cannot get its volume", "The pod starts once all its volumes are mounted.", s.POD, s.CLAIMS),
    "mount-failed": platform(
        "cannot mount its volume", "Check the storage server, the path, and the node's CSI driver.", s.POD, s.CLAIMS
    ),
    "attach-failed": platform(
        "cannot attach its volume",
        "Check that the disk exists, and the CSI controller's permissions and log.",
        s.POD,
        s.ATTACHMENTS,
    ),
    "multi-attach": owner(
        "needs a volume that another node holds",
        "A ReadWriteOnce volume serves one node. Stop the other pod, or use the Recreate strategy.",
        s.POD,
        s.ATTACHMENTS,
        s.PODS,
    ),
    "provisioning-failed": platform(
        "cannot get a volume made",
        "Check the claim's storage class, and that class's provisioner.",
        s.CLAIM,
        s.STORAGE_CLASSES,
    ),
    "sandbox": platform(
        "cannot get a sandbox", "The node's container runtime failed before any container ran.", s.POD, s.NODE
    ),
    "network-setup-failed": platform(
        "cannot get its network", "The node's network plugin failed. Look at its pod on that node.", s.POD, s.NODE_PODS
    ),
    "ip-exhausted": platform(
        "cannot get an IP address",
        "The subnet or the node has no address left. Free some, or add a range.",
        s.POD,
        s.NODE_PODS,
    ),
    "runtime-missing": platform(
        "needs a runtime that the node lacks",
        "Configure the handler on the node (for nvidia, the container toolkit does that), or drop runtimeClassName.",
        s.RUNTIME_CLASSES,
        s.POD,
    ),
}

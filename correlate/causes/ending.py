"""Causes of a container or a run ending."""

from correlate.causes import kubectl as s
from correlate.causes.cause import owner, platform

_CRASH = (s.LOGS, s.RUN, s.POD, s.PODS, s.ROLL_BACK, s.SUSPEND)

CRASHES = {
    "crash-loop": owner(
        "keeps crashing", "Kubernetes restarts it at growing intervals. Its log should say why.", *_CRASH
    ),
    "app-error": owner(
        "exits with an error",
        "The program itself gave up, so a restart will not help unless the error is a passing one.",
        *_CRASH,
    ),
    "oom-killed": owner(
        "runs out of memory",
        "The kernel killed it for using too much memory. Raise the limit, or use less: a smaller batch, fewer workers.",
        s.LOGS,
        s.RUN,
        s.POD,
        s.MORE_MEMORY,
        s.SUSPEND,
    ),
    "illegal-instruction": owner(
        "hits an illegal instruction",
        "132 means that the program used an instruction that this CPU lacks, most often AVX. Restarting will not help: "
        "use another node or another build.",
        s.PODS,
        s.LOGS,
        s.POD,
        s.CHECK_AVX,
    ),
    "aborted": owner(
        "aborts",
        "134 means that native code called abort(), as after a failed check. The log usually names it.",
        *_CRASH,
    ),
    "segfault": owner(
        "crashes with a segmentation fault",
        "139 means that native code touched memory that is not its own. Mismatched libraries are a common reason.",
        *_CRASH,
    ),
    "killed": owner(
        "is killed, for an unknown reason",
        "137 means SIGKILL. Kubernetes recorded no OOM kill and no failed probe. The node's kernel log may say more.",
        s.POD,
        s.LOGS,
        s.RUN,
        s.NODE,
    ),
    "liveness-kill": owner(
        "is killed by its probe",
        "The kubelet restarts it because the probe does not pass. Check the probe's port and path. If the program is "
        "only slow to start, give it a longer startup probe.",
        s.POD,
        s.LOGS,
        s.ROLL_BACK,
    ),
    "command-not-found": owner(
        "cannot find its command",
        "The program, or the interpreter that it names, is not in the image or not on its PATH.",
        s.COMMAND,
        s.POD,
        s.LOGS,
        *s.NEW_IMAGE,
    ),
    "not-executable": owner(
        "cannot execute its command",
        "The file is there but may not be executed. Run chmod +x on it in the image, or name its interpreter.",
        s.COMMAND,
        s.POD,
        *s.NEW_IMAGE,
    ),
    "wrong-architecture": owner(
        "has an image for another architecture",
        "The image was built for another CPU, as an Apple laptop does by default. Use --platform. A script "
        "without its #! line also gives an exec format error.",
        s.NODE_ARCHITECTURES,
        s.POD,
        *s.NEW_IMAGE,
    ),
    "exits-immediately": owner(
        "finishes and is restarted",
        "The program ends normally, but its pod is meant to stay up. Run it as a Job, or keep it in the foreground.",
        s.LOGS,
        s.COMMAND,
        s.ROLL_BACK,
    ),
    "hook-failed": owner(
        "fails its postStart hook",
        "The kubelet stops a container whose postStart hook fails. Mend or remove the hook.",
        s.POD,
        s.ROLL_BACK,
    ),
    "gpu-out-of-memory": owner(
        "runs out of GPU memory",
        "The GPU's own memory is full, so the pod's memory limit does not matter. Use a smaller batch or model, lower "
        "precision, or a larger GPU.",
        *_CRASH,
    ),
    "gpu-driver": platform(
        "has a GPU driver fault",
        "Until its driver works, a node's GPUs cannot be used. A driver that does not match the kernel or the CUDA "
        "version is the usual reason.",
        s.LOGS,
        s.POD,
        s.NODE_SIZES,
    ),
    "shm-exhausted": owner(
        "runs out of shared memory",
        "/dev/shm is 64 MB by default, too little for data loader workers. Mount an emptyDir with medium Memory there.",
        *_CRASH,
    ),
    "peer-timeout": owner(
        "lost contact with a peer",
        "This rank waited for another that died, hung or could not be reached. The first fault is in that one's log.",
        s.PODS,
        *_CRASH,
    ),
}

FAILURES = {
    "failed": owner("has failed", "It will not run again by itself.", s.RUN, s.SUBJECT, s.LOGS, s.PODS),
    "deadline-exceeded": owner(
        "ran past its deadline",
        "It was stopped at its time limit. Raise the limit, or find out why it was slow.",
        s.RUN,
        s.SUBJECT,
        s.POD,
    ),
    "metrics-unavailable": owner(
        "reports no metrics",
        "Its Trials ran, but Katib found no objective metric. Print it as name=value, with that exact name.",
        s.SUBJECT,
        s.ALL_TRIALS,
    ),
    "suggestion-failed": owner(
        "gets no suggestions",
        "The algorithm service failed, usually because it rejects the Experiment's settings.",
        s.SUBJECT,
        s.PODS,
    ),
    "submission-failed": owner("could not be submitted", "It failed before its own code ran.", s.RUN, s.SUBJECT),
    "model-load-failed": owner(
        "cannot fetch its model",
        "Check that the storage URI holds a model, and that the service account may read it.",
        s.LOGS,
        s.SUBJECT,
        s.POD,
    ),
    "artifact-failed": platform(
        "cannot move its artifacts",
        "The artifact store refused the transfer or could not be reached.",
        s.RUN,
        s.SUBJECT,
    ),
    "invalid-spec": owner(
        "has an invalid spec", "Its controller rejected it. Correct it and submit it again.", s.SUBJECT
    ),
    "evicted": platform(
        "lost a pod to an eviction",
        "A drain or a node's shutdown took the pod, and the workload had no retry left.",
        s.RUN,
        s.SUBJECT,
        s.NODES,
    ),
    "storage-limit": owner(
        "writes too much to local disk",
        "The pod was evicted for passing its ephemeral-storage limit. Raise the limit, or write to a volume.",
        s.POD,
        s.RUN,
        s.SUBJECT,
    ),
    "preempted": owner(
        "was preempted",
        "A pod of higher priority took its place. Submit it again, with retries or a higher priority.",
        s.RUN,
        s.SUBJECT,
    ),
}

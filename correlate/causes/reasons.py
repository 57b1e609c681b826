"""Maps the words that Kubernetes prints to the diagnoses that they stand for, so that a search for one finds them."""

from typing import NamedTuple


class Meaning(NamedTuple):
    causes: tuple[str, ...] = ()
    patterns: tuple[str, ...] = ()


def _causes(*names: str) -> Meaning:
    return Meaning(causes=names)


def _patterns(*names: str) -> Meaning:
    return Meaning(patterns=names)


_MEANINGS = {
    "OOMKilled OOMKill OOMKilling": _causes("oom-killed"),
    "OOM OutOfMemory OutOfMemoryError": _causes("oom-killed", "gpu-out-of-memory"),
    "CrashLoopBackOff CrashLoop CrashLooping": _patterns("crash-loop"),
    "BackOff": _patterns("crash-loop", "image-pull"),
    "SIGSEGV": _causes("segfault"),
    "SIGABRT": _causes("aborted"),
    "SIGILL": _causes("illegal-instruction"),
    "SIGKILL": _causes("killed", "oom-killed"),
    "StartError RunContainerError ContainerCannotRun": _causes("command-not-found", "not-executable"),
    "PostStartHookError FailedPostStartHook": _causes("hook-failed"),
    "Unhealthy": _causes("liveness-kill", "readiness-failing"),
    "ImagePullBackOff ErrImagePull": _patterns("image-pull"),
    "InvalidImageName": _causes("invalid-image-name"),
    "ErrImageNeverPull": _causes("image-never-pull"),
    "SignatureValidationFailed": _causes("image-signature-rejected"),
    "RegistryUnavailable": _causes("registry-unreachable"),
    "CreateContainerConfigError CreateContainerError": _patterns("bad-config"),
    "FailedScheduling Unschedulable": _patterns("unschedulable"),
    "Pending": _patterns("unschedulable", "volume", "sandbox", "image-pull", "bad-config"),
    "ContainerCreating": _patterns("volume", "sandbox"),
    "NotTriggerScaleUp FailedScaleUp": _causes("scale-up-failed"),
    "FailedMount": _patterns("volume"),
    "FailedAttachVolume": _causes("attach-failed", "multi-attach"),
    "ProvisioningFailed": _causes("provisioning-failed"),
    "FailedBinding": _causes("unbound-pvc"),
    "FailedCreatePodSandBox": _patterns("sandbox"),
    "UnexpectedAdmissionError": _causes("device-allocation-failed"),
    "FailedCreate ReplicaFailure": _patterns("create-refused"),
    "Evicted": _causes("evicted", "storage-limit"),
    "Preempted Preempting PreemptionByScheduler": _causes("preempted"),
    "DeadlineExceeded": _causes("deadline-exceeded"),
    "ProgressDeadlineExceeded": _causes("rollout-stalled"),
    "MetricsUnavailable": _causes("metrics-unavailable"),
    "MissSchedule TooManyMissedTimes": _causes("missed-schedule"),
    "Terminating": _causes("stuck-terminating"),
    "NotReady NodeNotReady NodeLost NodeStatusUnknown KubeletNotReady": _causes("node-not-ready", "nodes-lost"),
    "MemoryPressure NodeHasInsufficientMemory": _causes("node-memory-pressure"),
    "DiskPressure NodeHasDiskPressure": _causes("node-disk-pressure"),
    "PIDPressure NodeHasInsufficientPID": _causes("node-pid-pressure"),
    "FailedGetScale": _causes("autoscaler-no-target"),
    "FailedGetResourceMetric FailedComputeMetricsReplicas": _causes("autoscaler-no-metrics", "metrics-api-down"),
}
REASONS = {word.lower(): meaning for words, meaning in _MEANINGS.items() for word in words.split()}
"""By the word in lower case."""

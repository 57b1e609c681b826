"""Lists what is known about each kind of object. Supporting another kind is one more entry here."""

from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ingest.kind_entry import Controller, Kind, Role

POD = Kind(group="", kind="Pod", plural="pods", role="core", short_name="po")
NODE = Kind(group="", kind="Node", plural="nodes", role="core", namespaced=False, short_name="no")
CLAIM = Kind(group="", kind="PersistentVolumeClaim", plural="persistentvolumeclaims", role="core", short_name="pvc")
EVENT = Kind(group="", kind="Event", plural="events", role="core")
NAMESPACE = Kind(group="", kind="Namespace", plural="namespaces", role="core", namespaced=False)
PROFILE = Kind(group="kubeflow.org", kind="Profile", plural="profiles", role="core", namespaced=False)
TENANTS = frozenset((kind.group, kind.kind) for kind in (NAMESPACE, PROFILE))
"""Kinds that are named after a namespace and say whom to tell of its faults. They are never judged."""

KATIB = Controller(
    "Katib controller",
    "kubeflow",
    "katib-controller",
    ("katib.kubeflow.org/component=controller", "app=katib-controller"),
    "Katib takes one object at a time, and has no setting for more. Run fewer or longer Trials, and check "
    "katib-db-manager.",
)
_TRAINING = Controller(
    "training operator",
    "kubeflow",
    "training-operator",
    ("control-plane=kubeflow-training-operator",),
    "Raise its --controller-threads, --kube-api-qps and --kube-api-burst.",
)
_KSERVE = Controller(
    "KServe controller", "kserve", "kserve-controller-manager", ("control-plane=kserve-controller-manager",)
)
_ARGO = Controller(
    "Argo workflow controller",
    "argo",
    "workflow-controller",
    ("app=workflow-controller",),
    "Raise its --workflow-workers, --qps and --burst, and delete finished Workflows.",
)
_SPARK = Controller(
    "Spark operator",
    "spark-operator",
    "spark-operator-controller",
    (),
    "Raise its --controller-threads. Its chart watches only the namespace default unless told otherwise.",
)
_TRAINER = Controller("Trainer controller", "kubeflow-system", "kubeflow-trainer-controller-manager")
_RAY = Controller("KubeRay operator", "default", "kuberay-operator", ("app.kubernetes.io/component=kuberay-operator",))
_NOTEBOOKS = Controller(
    "notebook controller", "kubeflow", "notebook-controller-deployment", ("app=notebook-controller",)
)

_REPLICAS = {"desired": "spec.replicas", "current": "status.replicas", "ready": "status.readyReplicas"}
_SUSPEND = '{"spec":{"suspend":true}}'


def _kind(group: str, kind: str, role: Role, family: str = "") -> Kind:
    return Kind(group=group, kind=kind, plural=kind.lower() + "s", role=role, family=family)


def _replicated(group: str, kind: str, short_name: str) -> Kind:
    return replace(_kind(group, kind, "server"), short_name=short_name, counts=_REPLICAS)


def _suspendable(group: str, kind: str, role: Role, family: str = "") -> Kind:
    return replace(_kind(group, kind, role, family), stopped_by=("spec.suspend",), suspend_patch=_SUSPEND)


def _training_job(kind: str, container: str) -> Kind:
    return replace(
        _kind("kubeflow.org", kind, "run", "training"),
        pod_labels=("training.kubeflow.org/job-name", "job-name"),
        main_containers=(container,),
        succeeded=("Succeeded",),
        failed=("Failed",),
        suspended=("Suspended",),
        started=("Created", "Running", "Restarting"),
        stopped_by=("spec.runPolicy.suspend",),
        suspend_patch='{"spec":{"runPolicy":{"suspend":true}}}',
        controller=_TRAINING,
    )


def _pod_group(group: str) -> Kind:
    gang = _kind(group, "PodGroup", "part", "queues")
    return replace(
        gang, phase="status.phase", succeeded=("Completed",), started=("Running",), problems=("Unschedulable",)
    )


def _inference_service(group: str, container: str) -> Kind:
    return replace(
        _kind(group, "InferenceService", "server", "serving"),
        short_name="isvc",
        pod_labels=(f"{group}/inferenceservice",),
        main_containers=(container,),
        suspended=("Stopped",),
        problems=("*Ready=False", "*Ready=Unknown", "InvalidSpec", "BlockedByFailedLoad"),
        details={"stage": "status.modelStatus.transitionStatus", "failure": "status.modelStatus.lastFailureInfo"},
        controller=_KSERVE,
    )


BUILT_IN: tuple[Kind, ...] = (
    POD,
    NODE,
    CLAIM,
    EVENT,
    _replicated("", "ReplicationController", "rc"),
    _replicated("apps", "ReplicaSet", "rs"),
    _replicated("apps", "Deployment", "deploy"),
    _replicated("apps", "StatefulSet", "sts"),
    replace(
        _kind("apps", "DaemonSet", "server"),
        short_name="ds",
        counts={
            "desired": "status.desiredNumberScheduled",
            "current": "status.currentNumberScheduled",
            "ready": "status.numberReady",
        },
    ),
    # Katib
    replace(
        _kind("kubeflow.org", "Experiment", "run", "katib"),
        indexed=True,
        sweep=True,
        pod_labels=("katib.kubeflow.org/experiment", "experiment"),
        succeeded=("Succeeded",),
        failed=("Failed",),
        counts={
            "parallel": "spec.parallelTrialCount",
            "most": "spec.maxTrialCount",
            "total": "status.trials",
            "succeeded": "status.trialsSucceeded",
            "failed": "status.trialsFailed",
        },
        controller=KATIB,
    ),
    replace(
        _kind("kubeflow.org", "Trial", "run", "katib"),
        owner_kind="Experiment",
        pod_labels=("katib.kubeflow.org/trial",),
        succeeded=("Succeeded", "EarlyStopped"),
        failed=("Failed", "MetricsUnavailable", "Succeeded=False"),
        suspended=("Killed",),
        started=("Running",),
        wraps=True,
        details={"parameters": "spec.parameterAssignments"},
        controller=KATIB,
    ),
    replace(
        _kind("kubeflow.org", "Suggestion", "run", "katib"),
        helper=True,
        pod_labels=("katib.kubeflow.org/suggestion",),
        main_containers=("suggestion",),
        counts={"total": "spec.requests", "succeeded": "status.suggestionCount"},
        succeeded=("Succeeded",),
        failed=("Failed",),
        controller=KATIB,
    ),
    # Serving
    _inference_service("serving.kserve.io", "kserve-container"),
    _inference_service("serving.kubeflow.org", "kfserving-container"),
    replace(
        _kind("serving.knative.dev", "Service", "server", "serving"),
        short_name="ksvc",
        pod_labels=("serving.knative.dev/service",),
        problems=("*=False",),
    ),
    replace(_kind("serving.knative.dev", "Configuration", "server", "serving"), problems=("*=False",)),
    replace(
        _kind("serving.knative.dev", "Revision", "server", "serving"),
        pod_labels=("serving.knative.dev/revision",),
        problems=("*=False",),
    ),
    # Pipelines
    replace(
        _kind("argoproj.io", "Workflow", "run", "pipelines"),
        short_name="wf",
        indexed=True,
        pod_labels=("workflows.argoproj.io/workflow",),
        main_containers=("main",),
        phase="status.phase",
        message="status.message",
        ended="status.finishedAt",
        succeeded=("Succeeded",),
        failed=("Failed", "Error"),
        started=("Pending", "Running"),
        details={"steps": "status.nodes", "compressed_steps": "status.compressedNodes", "paused": "spec.suspend"},
        stopped_by=("spec.shutdown",),
        suspend_patch='{"spec":{"shutdown":"Stop"}}',
        controller=_ARGO,
    ),
    replace(
        _suspendable("argoproj.io", "CronWorkflow", "schedule", "pipelines"),
        short_name="cwf",
        phase="status.phase",
        suspended=("Stopped",),
        problems=("SubmissionError", "SpecError"),
        details={
            "cron": "spec.schedule",
            "crons": "spec.schedules",
            "zone": "spec.timezone",
            "last_run": "status.lastScheduledTime",
            "conditional": "spec.when",
        },
        controller=_ARGO,
    ),
    replace(
        _kind("kubeflow.org", "ScheduledWorkflow", "schedule", "pipelines"),
        suspended=("Disabled",),
        succeeded=("Succeeded",),
        problems=("Error",),
        details={
            "cron": "spec.trigger.cronSchedule.cron",
            "last_run": "status.trigger.lastTriggeredTime",
            "not_before": "spec.trigger.cronSchedule.startTime",
            "conditional": "spec.trigger.cronSchedule.endTime",
        },
        suspend_patch='{"spec":{"enabled":false}}',
    ),
    # Notebooks
    replace(
        _kind("kubeflow.org", "Notebook", "notebook", "notebooks"), pod_labels=("notebook-name",), controller=_NOTEBOOKS
    ),
    _kind("kubeflow.org", "PVCViewer", "notebook", "notebooks"),
    _kind("tensorboard.kubeflow.org", "Tensorboard", "notebook", "notebooks"),
    # Spark
    replace(
        _kind("sparkoperator.k8s.io", "SparkApplication", "run", "spark"),
        short_name="sparkapp",
        pod_labels=("sparkoperator.k8s.io/app-name",),
        main_containers=("spark-kubernetes-driver", "spark-kubernetes-executor"),
        phase="status.applicationState.state",
        message="status.applicationState.errorMessage",
        ended="status.terminationTime",
        succeeded=("COMPLETED",),
        failed=("FAILED",),
        suspended=("SUSPENDING", "SUSPENDED"),
        started=(
            "SUBMITTED",
            "RUNNING",
            "SUCCEEDING",
            "FAILING",
            "SUBMISSION_FAILED",
            "PENDING_RERUN",
            "INVALIDATING",
            "RESUMING",
            "UNKNOWN",
        ),
        problems=("SUBMISSION_FAILED",),
        controller=_SPARK,
    ),
    replace(
        _suspendable("sparkoperator.k8s.io", "ScheduledSparkApplication", "schedule", "spark"),
        phase="status.scheduleState",
        message="status.reason",
        problems=("FailedValidation",),
        details={"next_run": "status.nextRun"},
        controller=_SPARK,
    ),
    # Ray
    replace(
        _suspendable("ray.io", "RayJob", "run", "ray"),
        phase="status.jobDeploymentStatus",
        message="status.message",
        ended="status.endTime",
        succeeded=("Complete",),
        failed=("Failed", "ValidationFailed"),
        controller=_RAY,
    ),
    replace(
        _suspendable("ray.io", "RayCluster", "server", "ray"),
        pod_labels=("ray.io/cluster",),
        problems=("HeadPodReady=False",),
        controller=_RAY,
    ),
    # Training
    _training_job("TFJob", "tensorflow"),
    _training_job("PyTorchJob", "pytorch"),
    _training_job("XGBoostJob", "xgboost"),
    _training_job("PaddleJob", "paddle"),
    _training_job("JAXJob", "jax"),
    _training_job("MXJob", "mxnet"),
    _training_job("MPIJob", "mpi"),
    replace(
        _suspendable("trainer.kubeflow.org", "TrainJob", "run", "training"),
        indexed=True,
        pod_labels=("jobset.sigs.k8s.io/jobset-name",),
        main_containers=("node",),
        succeeded=("Complete",),
        failed=("Failed",),
        details={"runtime": "spec.runtimeRef"},
        controller=_TRAINER,
    ),
    replace(_kind("trainer.kubeflow.org", "TrainingRuntime", "part", "training"), template=True),
    replace(
        _kind("trainer.kubeflow.org", "ClusterTrainingRuntime", "part", "training"), template=True, namespaced=False
    ),
    replace(
        _suspendable("jobset.x-k8s.io", "JobSet", "run", "training"),
        pod_labels=("jobset.sigs.k8s.io/jobset-name",),
        succeeded=("Completed",),
        failed=("Failed",),
    ),
    # Queues
    replace(
        _kind("kueue.x-k8s.io", "Workload", "part", "queues"),
        succeeded=("Finished",),
        problems=("QuotaReserved=False", "Admitted=False"),
    ),
    _pod_group("scheduling.volcano.sh"),
    _pod_group("scheduling.sigs.dev"),  # This and the next are the groups of kube-batch, which Volcano grew out of.
    _pod_group("scheduling.incubator.k8s.io"),
    replace(
        _kind("batch.volcano.sh", "Job", "run", "training"),
        pod_labels=("volcano.sh/job-name",),
        phase="status.state.phase",
        message="status.state.message",
        ended="status.state.lastTransitionTime",
        succeeded=("Completed",),
        failed=("Failed",),
        suspended=("Aborting", "Aborted", "Terminating", "Terminated"),
    ),
    # Batch
    replace(
        _suspendable("batch", "Job", "run"),
        pod_labels=("batch.kubernetes.io/job-name", "job-name"),
        succeeded=("Complete", "SuccessCriteriaMet"),
        failed=("FailureTarget", "Failed"),
        counts={
            "parallel": "spec.parallelism",
            "current": "status.active",
            "succeeded": "status.succeeded",
            "failed": "status.failed",
        },
    ),
    replace(
        _suspendable("batch", "CronJob", "schedule"),
        short_name="cj",
        details={"cron": "spec.schedule", "zone": "spec.timeZone", "last_run": "status.lastScheduleTime"},
    ),
    replace(
        _kind("policy", "PodDisruptionBudget", "part"),
        short_name="pdb",
        indexed=True,
        counts={"allowed": "status.disruptionsAllowed"},
    ),
)
"""A kind comes before those that it may own: where labels stand in for owner references, the first match wins."""

INSTALLERS = frozenset(
    {
        ("", "Node"),
        ("nvidia.com", "ClusterPolicy"),
        ("nvidia.com", "NVIDIADriver"),
        ("operators.coreos.com", "ClusterServiceVersion"),
        *TENANTS,
    }
)
"""Owners that hold unrelated workloads together. An owner chain ends below them."""

_INHERITED = ("short_name", "owner_kind", "indexed", "sweep", "helper", "template")
"""The fields that say what a kind is, and not how to read it. An entry that replaces another keeps them."""


class Catalog:
    """Looks kinds up by group and name. A later entry replaces an earlier one."""

    tenants: tuple[Kind, ...] = (NAMESPACE, PROFILE)
    """Watched beside the others."""

    def __init__(self, extra: Iterable[Kind] = ()) -> None:
        self._kinds = {(kind.group, kind.kind): kind for kind in BUILT_IN}
        for kind in extra:
            replaced = self.find(kind.group, kind.kind) or kind
            kept = {name: getattr(kind, name) or getattr(replaced, name) for name in _INHERITED}
            self._kinds[kind.group, kind.kind] = replace(kind, **kept)
        self.helper_labels = frozenset(label for kind in self if kind.helper for label in kind.pod_labels)
        """The labels that mark the pods of helpers."""

    def __iter__(self) -> Iterator[Kind]:
        return iter(self._kinds.values())

    def find(self, group: str, kind: str) -> Kind | None:
        return self._kinds.get((group, kind))

    def get(self, group: str, kind: str) -> Kind:
        """Returns a kind's entry, or a default for an unknown kind, whose singular name kubectl accepts as well."""
        return self._kinds.get((group, kind)) or Kind(group=group, kind=kind, plural=kind.lower(), role="part")

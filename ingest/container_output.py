"""Removes what containers wrote from signals, for the namespaces whose logs may not be kept.

Output arrives as logs, as termination messages, in the kubelet's words about probes and hooks, and in the copies that
operators make of all those. A copy often has no sign of it. So an operator's message is kept only as far as it is made
of phrases that operators and Kubernetes are known to write themselves.
"""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from ingest.cluster.options import LogOptions
from ingest.kinds import Catalog
from ingest.log_signals import COPIED_OUTPUT
from ingest.patterns import lazy
from ingest.signals import Condition, Container, Event, Exit, LogTail, Pod, Progress, Ref, Seen, Signal, Workload

LEFT_OUT = "[left out: logs are off]"

_NAME = r"[a-z0-9][\w./-]{0,252}"
_KIND = r"(?:[A-Z][A-Za-z]{0,30})?(?:Job|JobSet|Application|Trial|Experiment|Suggestion|Workflow)"
_ADDRESS = r"[\da-f.:\[\]]{3,50}(?<!:)"
_NEVER_RAN = ("StartError", "ContainerCannotRun", "ContainerStatusUnknown")
"""Why a container ended, where its message is the runtime's or the kubelet's."""


def _any_of(*phrases: str) -> str:
    return f"(?:{'|'.join(phrases)})"


def _run_of(*phrases: str) -> re.Pattern[str]:
    """Compiles a pattern for any number of these phrases, with the punctuation between them."""
    return lazy(rf"(?:[ :;,.]*+{_any_of(*phrases)}(?!\w))*[ :;,.]*")


_OUTPUT_FOLLOWS = lazy(
    _any_of(
        r"(?P<check>(?:Liveness|Readiness|Startup) probe (?:failed|warning):|failed - error:)",  # Probes and hooks.
        COPIED_OUTPUT,
    )
)

_FAILED_CHECK = _run_of(
    rf'Get "https?://{_ADDRESS}(?:/[^"\s]{{0,500}})?"',
    rf"(?:dial|read) tcp {_ADDRESS}(?:->{_ADDRESS})?",
    r"(?:connect|read): (?:connection refused|connection reset by peer|no route to host|network is unreachable)",
    r"i/o timeout|EOF|context deadline exceeded|net/http: request canceled(?: while waiting for connection)?",
    r"\(Client\.Timeout exceeded while awaiting headers\)",
    r"HTTP probe failed with statuscode: \d{3}",
    rf'timeout: failed to connect service "{_ADDRESS}" within \d+m?s',
    r'service unhealthy \(responded with "[A-Z_]{1,20}"\)',
    r'command(?: timed out:)? "[^\n]{0,500}?" timed out(?: after \d+m?s)?|command timed out',
    r"command '(?s:.{0,1000}?)' exited with \d{1,3}",
    r"OCI runtime exec failed: [^\n]*",
)
"""What the kubelet or the runtime says of a probe or a hook, where its output would otherwise be."""

_FAILED_START = _run_of(
    r"(?:failed to create containerd task|OCI runtime create failed): [^\n]*",
    r"exec /\S{1,200}: (?:exec format error|no such file or directory|permission denied)",
    r'standard_init_linux\.go:\d{1,4}: exec user process caused:? "?(?:exec format error|no such file or directory)"?',
    r"failed to (?:save outputs|(?:load|put|get|upload|download) (?:artifact|file))",
    rf"artifact {_NAME} failed to load",
)
"""What the runtime or Argo's executor says, where a termination message would otherwise be."""

_FROM_KUBERNETES = _any_of(
    r"\d+/\d+ (?:nodes are|tasks in gang) |no nodes available |pod has unbound ",
    rf'(?:{_NAME} "{_NAME}"|pods) is (?:forbidden|invalid): |Operation cannot be fulfilled on ',
    r'admission webhook "|Internal error occurred: failed calling |Error creating: ',
    r'(?:Back-off pulling|[Ff]ailed to pull(?: and unpack)?|Unable to fetch|Container) image "',
    r'Failed to apply default image tag "|rpc error: code = \w+ desc = failed to (?:pull|resolve) ',
    r"back-off \w+ restarting failed container|couldn't find key \S+ in (?:Secret|ConfigMap) ",
    r"container has runAsNonRoot and |container's runAsUser breaks ",
    r"The node (?:was low on resource|had condition): |Pod was (?:rejected|terminated)\b|Preempted (?:by|in order) ",
    r'Usage of EmptyDir volume "|Pod ephemeral local storage usage |Container \S+ exceeded its local ephemeral ',
    r"failed to create containerd task: |OCI runtime create failed: |(?:Mount|Attach)Volume\.\w+ failed ",
)
"""How the scheduler, the API server, the kubelet and the runtime begin. The rest of the line is theirs too."""

_OPERATORS_WORDS = _run_of(
    _FROM_KUBERNETES + r"[^\n]*",
    rf'(?:secret|configmap|serviceaccount|persistentvolumeclaim)s? "{_NAME}" not found',
    # Argo's reason for an exit. Where output follows, the code has been cut off with it.
    rf"(?:{_NAME}: )?(?:Error|OOMKilled|Unknown|{'|'.join(_NEVER_RAN)})(?: \(exit code -?\d{{1,3}}\)|(?= $))",
    r"(?:failed with )?(?:exit ?code|[eE]xitCode):? -?\d{1,3}|Reason: [A-Za-z]{1,30}",
    r"OOMKilled|Evicted|Unschedulable|CrashLoopBackOff|ErrImage(?:Never)?Pull|ImagePullBackOff|InvalidImageName",
    r"CreateContainer(?:Config)?Error|PostStartHookError|PodInitializing|ContainerCreating",
    r"BackoffLimitExceeded|DeadlineExceeded|Pod was active on the node longer than the specified deadline",
    # Jobs, the training operator, JobSet and Katib.
    r"(?:Job|it) (?:has reached the specified backoff limit|was active longer than specified deadline)",
    rf"{_KIND} (?:{_NAME} )?(?:(?:has |is )?(?:failed|succeeded|restarting|suspended)|(?:is )?successfully completed)",
    r"because|\d+ [A-Za-z]{1,20} replica\(s\) failed|max failed count has reached|Job message",
    r"(?:launcher|worker) pod created failed",
    rf"Error pod {_NAME}(?: container {_NAME})?|(?:waiting|condition) message|Pod: {_NAME} exited with code \d{{1,3}}",
    rf"jobset failed due to [a-z ]{{1,60}}|\(first failed job: {_NAME}\)",
    rf"Metrics are not available(?: for Job {_NAME})?",
    # Argo.
    rf"child '{_NAME}' failed|(?:Failed|Error) node [\w.()\[\]-]{{1,500}}|No more retries left|pod deleted",
    r"Step exceeded its deadline|Max duration limit exceeded|retryStrategy\.expression evaluated to false",
    r"Stopped with strategy '\w+'|workflow shutdown with strategy: +\w+|Suspended|invalid spec: [^\n]*",
    r"Waiting for \S+ lock(?:\. Lock status: \d+/\d+)?|failed to save outputs",
    r"Workflow processing has been postponed [^\n]*",
    # Knative and KServe.
    rf'Revision "{_NAME}" failed with message|Configuration "{_NAME}" does not have any ready Revision',
    rf'Latest created revision "{_NAME}" has failed',
    r"Initial scale was never achieved|Deployment does not have minimum availability",
    # Spark and Ray.
    rf"driver container|driver pod not found|(?:Driver|Executor) {_NAME} failed(?: with)?|Pod Message",
    rf"failed to (?:submit|run spark-submit)(?: for)?(?: SparkApplication {_NAME})?",
    r"Job entrypoint command|Job submission has failed|The RayJob has passed the activeDeadlineSeconds[^\n]*",
    r"[Ff]ail to create / update Serve (?:applications|deployments)",
)

_SUBMISSION_REFUSED = lazy(rf'pods (?:"{_NAME}" )?is forbidden: [^\n]*')
"""spark-submit prints a whole log, in which one line is the API server's answer."""
_REISSUED = lazy(rf"Reissued from (?:pod|statefulset)/{_NAME}: ", re.IGNORECASE)
_OF_A_REQUEST = lazy(
    r"(?:Successful|Failed(?:To)?)(?:Create|Delete)\w*|\w*CreationFailed|(?:Reconcile|Internal|Spec|Validation)Error"
    r"|SubmissionError|FailedValidation|Invalid\w*Spec|NoSupportingRuntime|Runtime(?:Disabled|NotRecognized)"
    r"|ServerlessModeRejected|TrainingRuntimeNotSupported|Unschedulable|ContainerMissing|UpdateFailed"
)
"""Reasons that an operator gives for its own request or check, before any container runs."""
_OF_A_PROBE_OR_HOOK = lazy(r"Unhealthy|ProbeWarning|FailedP\w+Hook|PostStartHookError")
_KUBELETS_OPENING = _run_of(
    r"(?:Liveness|Readiness|Startup) probe(?: errored(?: and resulted in \w+ state)?)?",
    r"(?:PostStart|PreStop)Hook failed",
    rf'(?:Exec|HTTP) lifecycle hook \([^\n]{{0,1000}}?\) for Container "{_NAME}" in Pod "[^"\s]{{1,400}}"',
)
_CHECK_BEGINS = lazy(r"(?:Liveness|Readiness|Startup) probe (?:failed|warning):|(?:Exec|HTTP) lifecycle hook \(")


def without_check_output(text: str) -> str:
    """Removes a probe's or a hook's output from a text that ends with the kubelet's message about it."""
    begins = _CHECK_BEGINS.search(text)
    return text[: begins.start()] + _message("Unhealthy", text[begins.start() :], is_trusted=True) if begins else text


class OutputFilter:
    """Applies the `logs` settings to signals, whichever source they come from."""

    def __init__(self, options: LogOptions, catalog: Catalog) -> None:
        self._options = options
        self._catalog = catalog

    def apply(self, signals: list[Signal]) -> list[Signal]:
        is_idle = self._options.enabled and not self._options.namespaces
        return signals if is_idle else list(self.stream(signals))

    def stream(self, signals: Iterable[Signal]) -> Iterator[Signal]:
        allows = self._options.allows
        for signal in signals:
            match signal:
                case LogTail(pod=ref) if not allows(ref.namespace):
                    continue
                case Progress(run=ref, source="log") if not allows(ref.namespace):
                    continue
                case Seen(obj=Pod() as pod) if not allows(pod.ref.namespace):
                    yield Seen(signal.at, replace(pod, containers=tuple(map(_container, pod.containers))))
                case Seen(obj=Workload() as workload) if not allows(workload.ref.namespace):
                    yield Seen(signal.at, self._workload(workload))
                case Event(about=ref) if ref.kind != "Node" and not allows(ref.namespace):
                    yield replace(signal, message=self._event_message(signal))
                case _:
                    yield signal

    def _workload(self, workload: Workload) -> Workload:
        is_trusted = self._copies_no_output(workload.ref)
        # Kueue copies the message of a job that has ended.
        is_copy = workload.state == "succeeded" and not _is_built_in(workload.ref)
        return replace(
            workload,
            message=_message(workload.reason, workload.message, is_trusted=is_trusted and not is_copy),
            problems=tuple(_condition(problem, is_trusted=is_trusted) for problem in workload.problems),
            hold=workload.hold and _condition(workload.hold, is_trusted=is_trusted),
            steps=tuple(replace(step, message=_message("", step.message, is_trusted=False)) for step in workload.steps),
        )

    def _event_message(self, event: Event) -> str:
        if reissued := _REISSUED.match(event.message):
            return reissued[0] + _message(event.reason, event.message[reissued.end() :], is_trusted=True)
        # Argo can put a step's Events on its pod.
        is_trusted = self._copies_no_output(event.about) and not event.reason.startswith("Workflow")
        return _message(event.reason, event.message, is_trusted=is_trusted)

    def _copies_no_output(self, ref: Ref) -> bool:
        return _is_built_in(ref) or self._catalog.get(ref.group, ref.kind).family == "queues"


def _is_built_in(ref: Ref) -> bool:
    """Tells whether the kind is part of Kubernetes. A custom resource's group always has a dot in it."""
    return "." not in ref.group


def _container(container: Container) -> Container:
    if not (container.message or container.exit):
        return container
    message = _message(container.reason, container.message, is_trusted=True)
    return replace(container, message=message, exit=container.exit and _exit(container.exit))


def _exit(ended: Exit) -> Exit:
    if ended.reason in _NEVER_RAN:
        return ended
    return replace(ended, message=_start_of(ended.message, _FAILED_START).strip(" :;,."), first_error=None)


def _condition(condition: Condition, *, is_trusted: bool) -> Condition:
    return replace(condition, message=_message(condition.reason, condition.message, is_trusted=is_trusted))


def _message(reason: str, text: str, *, is_trusted: bool) -> str:
    """Returns the text without container output. A trusted writer quotes output only after a phrase that says so."""
    marker = _OUTPUT_FOLLOWS.search(text)
    opening, rest = (text[: marker.start()], text[marker.end() :]) if marker else (text, "")
    if reason == "ModelLoadFailed":  # KServe gives the termination message by itself.
        return _shortened(text, _FAILED_START)
    if _OF_A_PROBE_OR_HOOK.fullmatch(reason) and is_trusted:
        opening = _shortened(opening, _KUBELETS_OPENING)
    elif not (is_trusted or _OF_A_REQUEST.fullmatch(reason)):
        if "failed to run spark-submit" in opening and (refused := _SUBMISSION_REFUSED.search(opening)):
            return f"failed to run spark-submit: {refused[0]}"
        opening = _shortened(opening, _OPERATORS_WORDS)
    if marker is None:
        return opening
    rest = _shortened(rest, _FAILED_CHECK if marker["check"] else _FAILED_START)
    return " ".join(filter(None, (opening.strip(), marker[0], rest.strip())))


def _shortened(text: str, phrases: re.Pattern[str]) -> str:
    """Keeps the known phrases at the start of the text, and marks the rest as left out."""
    kept = _start_of(text, phrases)
    if not text[len(kept) :].strip():
        return text
    return kept + (" " if kept and not kept.endswith(" ") else "") + LEFT_OUT


def _start_of(text: str, phrases: re.Pattern[str]) -> str:
    match = phrases.match(text)
    return match[0] if match else ""

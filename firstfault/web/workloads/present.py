"""Reads workloads from a correlator, without holding it up."""

from correlate.status import edits
from correlate.status.families import Membership, known, watched_families
from correlate.status.model import WorkloadHealth
from correlate.status.report import HealthReport
from firstfault.commands.status.run import detail_of
from firstfault.oncall.health import Read, read_each
from firstfault.web.workloads.model import ClusterWorkloads, OneWorkload
from ingest.signals import Ref


def every(read: Read, cluster: str) -> ClusterWorkloads | None:
    """Returns the workloads with an ML family, GPUs or a queue, or None if the correlator cannot be read."""
    membership, workloads = Membership(others=True), list[WorkloadHealth]()

    def judge(report: HealthReport, member: tuple[Ref, str]) -> None:
        if not report.view.is_gone(member[0]):  # It may have been deleted since an earlier turn.
            workloads.append(report.health_of(*member))

    def finish(report: HealthReport) -> ClusterWorkloads:
        return ClusterWorkloads(cluster, "correlator", report.view.now, workloads, watched_families(report.view))

    refs = read(lambda report: known(report.view))
    if refs is None or not read_each(read, refs, membership.add) or not read_each(read, membership.members(), judge):
        return None
    return read(finish)


def one(report: HealthReport, ref: Ref) -> OneWorkload | None:
    """Returns the workload that the object is or belongs to, or None if the object is not seen."""
    view = report.view
    is_seen = ref in view.objects.live or view.objects.below(ref) or ref in view.findings.by_object
    if not is_seen or view.is_gone(ref):
        return None
    detail = detail_of(report, ref)
    return OneWorkload("correlator", detail, edits.running(report, detail.standing.ref))


def on_node(report: HealthReport, node: str) -> list[Ref]:
    """Returns the workloads that have an unfinished pod on the node."""
    return sorted({report.chain(pod.ref)[-1] for pod in report.view.objects.pods_on(node)})

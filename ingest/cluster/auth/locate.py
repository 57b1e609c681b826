"""Finds out which cluster configuration applies, by kubectl's rules, without reading it."""

import os
from pathlib import Path

from ingest.cluster.errors import ClusterError

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def kubeconfig_files() -> list[Path]:
    """Returns the existing files among those in $KUBECONFIG, or ~/.kube/config if that is not set."""
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [Path(path) for path in map(os.path.expanduser, names) if os.path.isfile(path)]


def find_files(kubeconfig: Path | None, context: str | None) -> list[Path]:
    """Returns the kubeconfig files to read. An empty list stands for the pod's service account."""
    if kubeconfig is not None:
        if not os.path.isfile(os.path.expanduser(kubeconfig)):
            raise ClusterError(f"There is no kubeconfig at {kubeconfig}. Check the path given with --kubeconfig.")
        return [kubeconfig.expanduser()]
    files = kubeconfig_files()
    if not files and (context or not in_pod()):
        looked = os.environ.get("KUBECONFIG") or "~/.kube/config"
        raise ClusterError(f"There is no kubeconfig at {looked}. Name one with --kubeconfig or KUBECONFIG.")
    return files


def in_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST")) and os.path.isfile(SERVICE_ACCOUNT / "token")


def has_cluster() -> bool:
    return bool(kubeconfig_files()) or in_pod()

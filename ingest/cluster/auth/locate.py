"""Finds out which cluster configuration applies, by kubectl's rules, without reading it."""

import os
from pathlib import Path

SERVICE_ACCOUNT = Path("/var/run/secrets/kubernetes.io/serviceaccount")


def kubeconfig_files() -> list[Path]:
    """Returns the existing files among those in $KUBECONFIG, or ~/.kube/config if that is not set."""
    names = (os.environ.get("KUBECONFIG") or "~/.kube/config").split(os.pathsep)
    return [Path(path) for path in map(os.path.expanduser, names) if os.path.isfile(path)]


def in_pod() -> bool:
    return bool(os.environ.get("KUBERNETES_SERVICE_HOST")) and os.path.isfile(SERVICE_ACCOUNT / "token")


def has_cluster() -> bool:
    return bool(kubeconfig_files()) or in_pod()

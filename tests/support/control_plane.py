"""A real, throwaway Kubernetes control plane with RBAC on and no kubelet: tests write pod status themselves."""

import json
import shutil
import subprocess
import threading
from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager
from itertools import count
from pathlib import Path
from typing import Any

import pytest
import urllib3

from ingest.cluster.auth.kubeconfig import read_profile
from tests.support import kube_servers
from tests.support.waiting import wait_until

_READING = threading.Lock()
"""The kubernetes client's temporary files are shared by all threads."""


class ControlPlane:
    """The administrator's view. The whole test session shares it, so a test keeps to namespaces of its own."""

    def __init__(self, kubeconfig: Path) -> None:
        self.kubeconfig = kubeconfig
        self._program = shutil.which("kubectl") or "kubectl"
        self._serial = count(1)
        with _READING:
            self._profile = read_profile([kubeconfig], None)

    def kubectl(self, *args: str, input: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
        cache = self.kubeconfig.parent / "kubectl-cache"
        command = [self._program, f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}", *args]
        done = subprocess.run(command, input=input or "", capture_output=True, text=True, timeout=120)
        if check and done.returncode:
            raise AssertionError(f"kubectl {' '.join(args)}: {done.stderr.strip()}")
        return done

    def apply(self, *objects: Mapping[str, Any]) -> None:
        """Server-side, because the server's OpenAPI document lags behind a new CRD."""
        if all(map(_path_of, objects)):
            for each in objects:
                self._send("PATCH", f"{_path_of(each)}?fieldManager=kubectl&force=true", each, "apply-patch+yaml")
            return
        listing = json.dumps({"apiVersion": "v1", "kind": "List", "items": objects})
        self.kubectl("apply", "--server-side", "--force-conflicts", "--validate=false", "-f", "-", input=listing)

    def set_status(self, resource: str, namespace: str, name: str, status: Mapping[str, Any]) -> None:
        """A merge patch: lists are replaced whole, and None removes a field."""
        if resource == "pod":
            path = f"/api/v1/namespaces/{namespace}/pods/{name}/status"
            self._send("PATCH", path, {"status": status}, "merge-patch+json")
            return
        where = ["-n", namespace] if namespace else []
        patch = json.dumps({"status": status})
        how = ("--subresource=status", "--type=merge", "--patch-file=/dev/stdin")  # An argument holds only 128 KiB.
        self.kubectl("patch", resource, name, *where, *how, input=patch)

    def install_crd(self, group: str, kind: str, version: str = "v1", scope: str = "Namespaced") -> None:
        """A kind that accepts any fields and has a status subresource."""
        plural = kind.lower() + "s"
        schema = {"openAPIV3Schema": {"type": "object", "x-kubernetes-preserve-unknown-fields": True}}
        served = {"name": version, "served": True, "storage": True, "schema": schema, "subresources": {"status": {}}}
        # Groups under k8s.io are refused without this annotation.
        annotations = {"api-approved.kubernetes.io": "unapproved, for tests"}
        self.apply(
            {
                "apiVersion": "apiextensions.k8s.io/v1",
                "kind": "CustomResourceDefinition",
                "metadata": {"name": f"{plural}.{group}", "annotations": annotations},
                "spec": {
                    "group": group,
                    "scope": scope,
                    "names": {"kind": kind, "plural": plural},
                    "versions": [served],
                },
            }
        )
        wait_until(lambda: self._has(f"/apis/{group}/{version}/{plural}"), f"{kind} to be established")
        wait_until(
            lambda: f"{plural}.{group}" in self.kubectl("api-resources", "-o", "name", check=False).stdout.split(),
            f"{kind} to be discoverable",
        )

    def add_node(
        self,
        name: str,
        *,
        cpu: str | int = 8,
        memory: str = "32Gi",
        gpus: int = 0,
        labels: Mapping[str, str] | None = None,
        taints: Sequence[Mapping[str, str]] = (),
    ) -> None:
        """It stays Ready and gains no taints, because the node lifecycle controller is off."""
        self.apply(
            {
                "apiVersion": "v1",
                "kind": "Node",
                "metadata": {"name": name, "labels": {"kubernetes.io/hostname": name, **(labels or {})}},
                "spec": {"taints": list(taints)},
            }
        )
        room = {"cpu": str(cpu), "memory": memory, "pods": "110"} | ({"nvidia.com/gpu": str(gpus)} if gpus else {})
        ready = {"type": "Ready", "status": "True", "reason": "KubeletReady"}
        self.set_status("node", "", name, {"capacity": room, "allocatable": room, "conditions": [ready]})

    def namespace(self) -> str:
        """A fresh one, ready for pods: they are refused until the default ServiceAccount exists."""
        name = f"test-{next(self._serial)}"
        self._send("POST", "/api/v1/namespaces", {"metadata": {"name": name}})
        wait_until(lambda: self._has(f"/api/v1/namespaces/{name}/serviceaccounts/default"), f"namespace {name}")
        return name

    def _has(self, path: str) -> bool:
        return self._request("GET", path).status == 200

    def _send(self, method: str, path: str, body: Mapping[str, Any], form: str = "json") -> None:
        answer = self._request(method, path, body=json.dumps(body), headers={"Content-Type": f"application/{form}"})
        assert answer.status < 300, f"{method} {path}: {answer.data.decode()}"

    def _request(self, method: str, path: str, headers: Mapping[str, str] = {}, body: str | None = None) -> Any:
        """For what the tests do most often, since kubectl is slow to start."""
        profile = self._profile
        login = {"Authorization": profile.authorization} if profile.authorization else {}
        with urllib3.PoolManager(ssl_context=profile.tls, timeout=120) as pool:
            return pool.request(method, profile.server + path, body=body, headers={**headers, **login})


def _path_of(raw: Mapping[str, Any]) -> str | None:
    metadata = raw["metadata"]
    if raw["apiVersion"] != "v1" or raw["kind"] not in ("Pod", "Event") or "namespace" not in metadata:
        return None
    return f"/api/v1/namespaces/{metadata['namespace']}/{raw['kind'].lower()}s/{metadata['name']}"


@contextmanager
def control_plane(directory: Path) -> Iterator[ControlPlane]:
    """From Docker if an engine runs, otherwise from programs on PATH. Skips the test where there is neither."""
    docker = kube_servers.docker_runs()
    needed = ("kubectl",) if docker else ("kubectl", *kube_servers.PROGRAMS)
    if missing := [program for program in needed if not shutil.which(program)]:
        pytest.skip(f"{'' if docker else 'no Docker engine runs, and '}PATH lacks {', '.join(missing)}")
    with (kube_servers.in_docker if docker else kube_servers.from_programs)(directory) as kubeconfig:
        yield ControlPlane(kubeconfig)


@contextmanager
def private_control_plane(
    directory: Path, *api_server_flags: str
) -> Iterator[tuple[ControlPlane, kube_servers.Servers]]:
    """One whose servers a test may disturb. Always from programs, since k3s has them all in one process."""
    if missing := [program for program in ("kubectl", *kube_servers.PROGRAMS) if not shutil.which(program)]:
        pytest.skip(f"PATH lacks {', '.join(missing)}")
    with kube_servers.programs(directory, *api_server_flags) as servers:
        yield ControlPlane(servers.kubeconfig), servers

"""A real, throwaway Kubernetes control plane with RBAC on and no kubelet: tests write pod status themselves."""

import json
import os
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

from ingest.cluster.auth.kubeconfig import read_login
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
        self._kinds: dict[str, Mapping[str, Any]] = {"pod": {"apiVersion": "v1", "kind": "Pod"}}
        """An object of each kind that has been written, by the name that `set_status` takes."""
        with _READING:
            self._login = read_login([kubeconfig], None)
        self._pool = urllib3.PoolManager(ssl_context=self._login.new_tls(), timeout=120, maxsize=16)

    def kubectl(self, *args: str, input: str | None = None, check: bool = True) -> subprocess.CompletedProcess[str]:
        cache = self.kubeconfig.parent / "kubectl-cache"
        command = [self._program, f"--kubeconfig={self.kubeconfig}", f"--cache-dir={cache}", *args]
        done = subprocess.run(
            command,
            input=input or "",
            capture_output=True,
            text=True,
            timeout=120,
            env=os.environ | kube_servers.LESS_GO_GC,
        )
        if check and done.returncode:
            raise AssertionError(f"kubectl {' '.join(args)}: {done.stderr.strip()}")
        return done

    def apply(self, *objects: Mapping[str, Any]) -> None:
        """Applies on the server's side, because its OpenAPI document lags behind a new CRD."""
        for raw in objects:
            metadata = raw["metadata"]
            path = f"{self._collection(raw, metadata.get('namespace'))}/{metadata['name']}"
            self._send("PATCH", f"{path}?fieldManager=kubectl&force=true", raw, "apply-patch+yaml")

    def create(self, raw: Mapping[str, Any]) -> dict[str, Any]:
        """Returns the object as it was stored."""
        return self._send("POST", self._collection(raw, raw["metadata"].get("namespace")), raw)

    def delete_pods(self, namespace: str) -> None:
        self._send("DELETE", f"/api/v1/namespaces/{namespace}/pods", {"gracePeriodSeconds": 0})

    def set_status(self, resource: str, namespace: str, name: str, status: Mapping[str, Any]) -> None:
        """Sends a merge patch: lists are replaced whole, and None removes a field."""
        if sample := self._kinds.get(resource):
            path = f"{self._collection(sample, namespace)}/{name}/status"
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

    def _collection(self, raw: Mapping[str, Any], namespace: str | None) -> str:
        """Returns the path under which objects of the same kind are kept."""
        root = "/api/v1" if raw["apiVersion"] == "v1" else f"/apis/{raw['apiVersion']}"

        def discovered() -> dict[str, Any] | None:
            answer = self._request("GET", root)
            resources = answer.json()["resources"] if answer.status == 200 else ()
            return next((one for one in resources if one["kind"] == raw["kind"] and "/" not in one["name"]), None)

        resource = wait_until(discovered, f"{raw['kind']} to be served")
        self._kinds[raw["kind"].lower()] = raw
        within = f"/namespaces/{namespace or 'default'}" if resource["namespaced"] else ""
        return f"{root}{within}/{resource['name']}"

    def _has(self, path: str) -> bool:
        return self._request("GET", path).status == 200

    def _send(self, method: str, path: str, body: Mapping[str, Any], form: str = "json") -> Any:
        answer = self._request(method, path, body=json.dumps(body), headers={"Content-Type": f"application/{form}"})
        assert answer.status < 300, f"{method} {path}: {answer.data.decode()}"
        return answer.json()

    def _request(self, method: str, path: str, headers: Mapping[str, str] = {}, body: str | None = None) -> Any:
        """For what the tests do most often, since kubectl is slow to start."""
        login = {"Authorization": self._login.authorization} if self._login.authorization else {}
        return self._pool.request(method, self._login.server + path, body=body, headers={**headers, **login})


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

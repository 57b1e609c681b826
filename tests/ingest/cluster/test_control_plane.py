"""The test control plane keeps the promises that other tests rely on."""

from tests.support.waiting import wait_until


def test_a_pod_is_scheduled_on_an_added_node(cluster):
    namespace = cluster.namespace()
    # The taint keeps other tests' pods off it.
    taint = {"key": "reserved", "value": namespace, "effect": "NoSchedule"}
    cluster.add_node(namespace, gpus=1, taints=[taint])
    container = {"name": "main", "image": "trainer", "resources": {"limits": {"nvidia.com/gpu": "1"}}}
    spec = {"containers": [container], "tolerations": [taint], "nodeSelector": {"kubernetes.io/hostname": namespace}}
    cluster.apply({"apiVersion": "v1", "kind": "Pod", "metadata": {"name": "p", "namespace": namespace}, "spec": spec})
    try:
        where = ("get", "pod", "p", "-n", namespace, "-o", "jsonpath={.spec.nodeName}")
        assert wait_until(lambda: cluster.kubectl(*where).stdout) == namespace
    finally:
        cluster.kubectl("delete", "pod", "p", "-n", namespace, "--force")
        cluster.kubectl("delete", "node", namespace)


def test_an_installed_kind_takes_any_fields_and_a_status(cluster):
    namespace = cluster.namespace()
    cluster.install_crd("fixture.example.com", "Gadget", "v1beta1")
    metadata = {"name": "g", "namespace": namespace}
    cluster.apply(
        {"apiVersion": "fixture.example.com/v1beta1", "kind": "Gadget", "metadata": metadata, "spec": {"a": 1}}
    )
    cluster.set_status("gadgets.fixture.example.com", namespace, "g", {"phase": "Done"})
    shown = cluster.kubectl("get", "gadget", "g", "-n", namespace, "-o", "jsonpath={.spec.a} {.status.phase}")
    assert shown.stdout == "1 Done"

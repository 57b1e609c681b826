"""The real process on PostgreSQL, the stricter database, while the cluster holds odd things. See `Night`.

Each scenario restarts the process, so that its oddities arrive both through a watch and in a list.
"""

import json
import time
from contextlib import contextmanager

import pytest

from tests.support.api_proxy import api_proxy_in_thread
from tests.support.night import Night
from tests.support.objects import DAY, backing_off, condition, event, stamp
from tests.support.side_by_side import side_by_side

KIND = "XGBoostJob"


def job(night, name, spec=None):
    return night.faults.create("kubeflow.org/v1", KIND, name, spec or {})


def set_status(night, name, **status):
    night.cluster.set_status(KIND.lower(), night.namespace, name, status)


def fail(night, name, **how):
    job(night, name)
    set_status(night, name, conditions=[condition("Failed", time.time(), **how)])
    night.expect(name)


def add_event(night, about, reason, message, at, **fields):
    made = event(about, reason, message, at, count=9) | fields
    made["metadata"] = {"generateName": "odd-", "namespace": night.namespace}
    night.cluster.kubectl("create", "--validate=false", "-f-", input=json.dumps(made))


def own(night, resource, name, owner):
    reference = {key: owner[key] for key in ("apiVersion", "kind")} | {"controller": True}
    reference |= {key: owner["metadata"][key] for key in ("name", "uid")}
    patch = json.dumps({"metadata": {"ownerReferences": [reference]}})
    night.cluster.kubectl("patch", resource, name, "-n", night.namespace, "--type=merge", "-p", patch)


@contextmanager
def odd_night(cluster, db, folder, **options):
    with Night(cluster, folder, db=db, **options).watched() as night:
        yield night
        night.meanwhile()
        night.all_told()
        night.restart()
    # Other tests list the whole cluster.
    cluster.kubectl("delete", "pods,events", "--all", "--force", "-n", night.namespace)


@contextmanager
def rewritten(cluster, db, folder, changes):
    """For bytes that a sound API server never sends."""
    with api_proxy_in_thread(cluster.kubeconfig, folder) as proxy:
        proxy.replacements = changes
        with odd_night(cluster, db, folder, kubeconfig=proxy.kubeconfig) as night:
            yield night, proxy


def fields_have_the_wrong_types(cluster, db, folder):
    with rewritten(cluster, db, folder, {}) as (night, proxy):
        job(night, "nonsense", {"runPolicy": 7, "selector": [None]})
        set_status(night, "nonsense", conditions=[7, None, {"type": {}}], startTime=[], replicaStatuses="many")
        job(night, "shapeless", "not an object")
        job(night, "untidy", {"runPolicy": "x"})
        set_status(night, "untidy", conditions=["x", condition("Failed", time.time())], startTime=False)
        night.expect("untidy")
        proxy.replacements = {b'"restartCount":77': b'"restartCount":"many"'}
        night.faults.set_container("lasting", "main", backing_off(time.time(), restarts=77))
        night.logged(f"Skipped an unreadable Pod {night.namespace}/lasting")
        fail(night, "inarticulate", reason=7, message=["x"])
        fail(night, "garbled")
        night.told("garbled")
        set_status(night, "garbled", conditions="Failed")


def messages_are_a_megabyte_long(cluster, db, folder):
    text = "RuntimeError: " + "".join(f"{n:x}é " for n in range(1 << 18))[: 900 << 10]
    with odd_night(cluster, db, folder) as night:
        fail(night, "wordy", message=text)
        fail(night, "unbroken", reason="R" * (1 << 20))
        add_event(night, night.crash("chatty", message=text), "BackOff", text, time.time())


def text_holds_nul_and_invalid_utf8(cluster, db, folder):
    text = "ValueError: a\0b NOT-UTF8"
    with rewritten(cluster, db, folder, {b"NOT-UTF8": b"\xff\xc3("}) as (night, _):
        fail(night, "job", reason="a\0b NOT-UTF8", message=text)
        pod = night.crash("pod", reason="a\0b", message=text)
        add_event(night, pod, "Back\0Off", text, time.time())
        # Nothing checks the name of an owner, or of what an Event is about.
        names = {"name": "odd\0one", "namespace": night.namespace, "uid": "u\0"}
        stranger = {"apiVersion": "odd.example/v1", "kind": "Odd\0Kind", "metadata": names}
        night.crash("owned", stranger)
        night.expect("odd\N{REPLACEMENT CHARACTER}one")
        add_event(night, stranger, "Odd", text, time.time())


def owners_form_a_cycle(cluster, db, folder):
    with odd_night(cluster, db, folder) as night:
        egg, hen = job(night, "egg"), job(night, "hen")
        own(night, KIND.lower(), "egg", hen)
        own(night, KIND.lower(), "hen", egg)
        night.crash("chick", hen)
        night.expect("egg")
        lasting = night.cluster.kubectl("get", "pod", "lasting", "-n", night.namespace, "-ojson").stdout
        own(night, "pod", "lasting", json.loads(lasting))


def things_are_dated_in_the_future(cluster, db, folder):
    """They must neither move firstfault's clock, nor put off a fault or a recovery until their date."""
    soon, end_of_time = time.time() + 30 * DAY, "9999-12-31T23:59:59Z"
    with odd_night(cluster, db, folder) as night:
        pod = night.crash("mended")
        add_event(night, pod, "BackOff", "Back-off restarting failed container", soon)
        add_event(night, pod, "Unhealthy", "Liveness probe failed", soon, lastTimestamp=end_of_time)
        job(night, "early")
        set_status(night, "early", conditions=[condition("Failed", soon)], startTime=stamp(soon))
        night.expect("early")
        night.pod("skewed")
        night.faults.set_container("skewed", "main", backing_off(soon, restarts=3))
        night.expect("skewed")
        night.told("mended")
        night.mend("mended")


@pytest.fixture(scope="module")
def outcomes(request, cluster, postgres):
    cluster.install_crd("kubeflow.org", KIND)
    yield side_by_side(request, lambda scenario, folder: scenario(cluster, postgres.new_database(), folder))
    cluster.kubectl("delete", "crd", f"{KIND.lower()}s.kubeflow.org")


@pytest.mark.timeout(900)
@pytest.mark.parametrize(
    "scenario",
    [
        fields_have_the_wrong_types,
        messages_are_a_megabyte_long,
        text_holds_nul_and_invalid_utf8,
        owners_form_a_cycle,
        things_are_dated_in_the_future,
    ],
)
def test_no_incident_is_lost_repeated_or_falsely_resolved_when(scenario, outcomes):
    outcomes[scenario].result()

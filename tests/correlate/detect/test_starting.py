"""Pods that cannot be created, or cannot start."""

import pytest

from tests.support.objects import (
    DAY,
    START,
    condition,
    obj,
    pod,
    running,
    server,
    waiting,
    with_conditions,
)
from tests.support.simulation import Simulation, commands_of, text_of

WEB = server("Deployment", "web", at=START - 2 * DAY)
CREATING = pod("p", waiting("ContainerCreating"))


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ("manifest for repo/app:1 not found: manifest unknown", "image-not-found"),
        ("code = NotFound desc = no match for platform in manifest: not found", "wrong-architecture"),
        ("pull access denied, repository does not exist or may require authorization", "registry-auth"),
        ("failed to fetch anonymous token: unexpected status: 403 Forbidden", "registry-auth"),
        ("toomanyrequests: You have reached your pull rate limit", "registry-rate-limit"),
        ("dial tcp: lookup registry.internal: no such host", "registry-unreachable"),
        ("tls: failed to verify certificate: x509: certificate has expired", "registry-tls"),
        ('Back-off pulling image "repo/app:1"', "image-pull"),
    ],
)
def test_the_cause_of_a_failed_pull(message, cause):
    assert Simulation(pod("p", waiting("ErrImagePull", message))).wait(200).open == {"p": cause}


def test_the_images_own_name_is_no_evidence():
    image = "repo/unauthorized:1"
    failing = pod("p", waiting("ErrImagePull", f"{image}: not found"), image=image)
    assert Simulation(failing).wait(60).open == {"p": "image-not-found"}


def test_a_back_off_takes_its_reason_from_an_earlier_event():
    failing = pod("p", waiting("ImagePullBackOff", "Back-off pulling image"))
    sim = Simulation(failing).event(failing, "Failed", "Failed to pull image: 401 Unauthorized", container="main")
    assert sim.wait(10).event(failing, "Failed", "Error: ImagePullBackOff").wait(60).open == {"p": "registry-auth"}


def test_a_registry_hiccup_is_quiet():
    sim = Simulation(pod("p", waiting("ErrImagePull", "dial tcp: i/o timeout"))).wait(100)
    assert not sim.put(pod("p")).wait(600).incidents


def test_a_pod_that_waited_long_for_its_node_still_gets_its_grace():
    sim = Simulation(pod("p", waiting("ContainerCreating"), at=START - 7200)).wait(5)
    sim.put(pod("p", waiting("ErrImagePull", "not found"), at=START - 7200)).wait(20)
    assert not sim.put(pod("p", at=START - 7200)).wait(600).incidents


@pytest.mark.parametrize(
    ("reason", "message", "pattern", "cause"),
    [
        (
            "FailedMount",
            'MountVolume.SetUp failed for volume "v" : secret "s3" not found',
            "bad-config",
            "missing-secret",
        ),
        ("FailedMount", 'MountVolume.SetUp failed for volume "v" : mount failed: exit 32', "volume", "mount-failed"),
        ("FailedMount", "Unable to attach or mount volumes: timed out waiting", "volume", "mount-failed"),
        ("FailedAttachVolume", 'Multi-Attach error for volume "pvc-1"', "volume", "multi-attach"),
        ("FailedAttachVolume", 'AttachVolume.Attach failed for volume "pvc-1"', "volume", "attach-failed"),
        (
            "FailedCreatePodSandBox",
            "failed to setup network: failed to assign an IP address",
            "sandbox",
            "ip-exhausted",
        ),
        ("FailedCreatePodSandBox", "failed to setup network for sandbox: calico", "sandbox", "network-setup-failed"),
        ("FailedCreatePodSandBox", "context deadline exceeded", "sandbox", "sandbox"),
    ],
)
def test_the_cause_of_a_failed_set_up(reason, message, pattern, cause):
    sim = Simulation(CREATING).event(CREATING, reason, message)
    incident = sim.wait(120).event(CREATING, reason, message, first=START).wait(60).only
    assert (incident.pattern, incident.cause) == (pattern, cause)


def test_one_mount_error_before_a_long_pull_is_quiet():
    sim = Simulation(CREATING).event(CREATING, "FailedMount", 'MountVolume.SetUp failed: configmap "conf" not found')
    assert not sim.wait(1200).put(pod("p")).wait(600).incidents


def test_events_falling_silent_are_not_recovery():
    message = 'MountVolume.SetUp failed: configmap "conf" not found'
    sim = Simulation(CREATING).event(CREATING, "FailedMount", message).wait(60).event(CREATING, "FailedMount", message)
    assert (sim.wait(86400).news, sim.open) == (["opened"], {"p": "missing-configmap"})


def test_a_pod_that_never_starts_is_reported_without_a_guess():
    sim = Simulation(CREATING)
    assert not sim.wait(1700).incidents
    assert sim.wait(200).open == {"p": "stuck"}


@pytest.mark.parametrize(
    ("message", "cause"),
    [
        ('pods "x" is forbidden: failed quota: team: must specify cpu', "quota-exceeded"),
        ('admission webhook "policy.example.com" denied the request: no latest tags', "admission-denied"),
        ('pods is forbidden: User "system:serviceaccount:a:b" cannot create resource "pods"', "rbac-denied"),
        ('Pod "x" is invalid: spec.containers[0].volumeMounts[0].name: Not found', "create-refused"),
    ],
)
def test_a_job_with_no_pod_because_they_are_refused(message, cause):
    job = obj("TFJob", "train")
    assert Simulation(job).event(job, "FailedCreatePod", f"Error creating: {message}").wait(200).open == {
        "train": cause
    }


def test_a_refusal_lasts_until_a_pod_is_made():
    job = obj("TFJob", "train")
    sim = Simulation(job).event(job, "FailedCreatePod", "Error creating: exceeded quota: gpus")
    assert sim.wait(7200).open == {"train": "quota-exceeded"}
    assert sim.put(pod("train-0", owner=job, at=sim.now)).wait(120).only.resolution == "recovered"


def test_a_refusal_whose_events_expired_during_a_restart_stays_open():
    short = obj("StatefulSet", "db", spec={"replicas": 1})
    sim = Simulation(short).event(short, "FailedCreate", 'serviceaccount "db" not found').wait(60)
    assert sim.restart(after=7200).wait(7200).news == ["opened"]


def test_a_refusal_long_after_another_gets_its_own_grace():
    short, whole = obj("StatefulSet", "db", spec={"replicas": 1}), server("StatefulSet", "db")
    sim = Simulation(short).event(short, "FailedCreate", "exceeded quota: q").wait(5).put(whole).wait(3000)
    sim.put(short).event(short, "FailedCreate", "exceeded quota: q", first=START, count=2).wait(20).put(whole)
    assert not sim.wait(600).incidents


def test_a_deployments_refusal_points_at_the_replica_set_that_has_the_events():
    refusal = condition("ReplicaFailure", message='pods "a" is forbidden: exceeded quota: gpus, requested: 4')
    api = with_conditions(server("Deployment", "api", ready=0), refusal)
    incident = Simulation(api, with_conditions(server("ReplicaSet", "api-1", owner=api), refusal)).wait(60).only
    assert "gpus, requested: 4" in text_of(incident)
    assert commands_of(incident) == [
        "kubectl describe resourcequota gpus -n ml",
        "kubectl describe replicasets.apps/api-1 -n ml",
    ]


def test_a_namespace_that_is_being_deleted_refuses_pods_quietly():
    short = obj("StatefulSet", "db", spec={"replicas": 1})
    sim = Simulation(short).event(short, "FailedCreate", "unable to create new content because it is being terminated")
    assert not sim.wait(600).incidents


@pytest.mark.parametrize(
    ("reason", "message", "times"),
    [
        ("FailedAttachVolume", 'Multi-Attach error for volume "pvc-1" Volume is already exclusively attached', 1),
        ("NetworkNotReady", "network is not ready: cni plugin not initialized", 9),
    ],
)
def test_a_set_up_error_that_is_over_is_quiet_while_a_large_image_is_pulled(reason, message, times):
    moved = pod("web-y", waiting("ContainerCreating"), owner=WEB)
    sim = Simulation(WEB, moved)
    for count in range(times):
        sim.event(moved, reason, message, first=START, count=count + 1).wait(10)
    sim.event(moved, "SuccessfulAttachVolume", 'AttachVolume.Attach succeeded for volume "pvc-1"', type="Normal")
    sim.event(moved, "Pulling", 'Pulling image "repo/app:1"', type="Normal", container="main").wait(300)
    assert sim.put(pod("web-y", running(sim.now), owner=WEB)).wait(600).told == []

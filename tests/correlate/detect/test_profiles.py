"""Kubeflow's Profiles and PodDefaults."""

import json

import msgspec
import pytest

from correlate.status.pod_defaults import pod_defaults
from ingest.files import recording
from ingest.log_signals import log_tail
from ingest.redact import clean, redact
from ingest.signals import Listed, LostSight, Ref, Scope
from tests.support.accessories import CONFLICT, VALUES, namespace, pod_default, profile, serving
from tests.support.examples import assert_printed, example
from tests.support.objects import HOUR, START, backing_off, condition, event, obj, pod, server, stamp, with_conditions
from tests.support.program import run
from tests.support.simulation import Simulation, commands_of, decode, text_of

NAMESPACES = Scope("", "Namespace")
LAKE = {"matchLabels": {"lake": "true"}}
PREFIX = "poddefault.admission.kubeflow.org"
NO_WEBHOOK = 'failed calling webhook "poddefaults-webhook-deployment.kubeflow.org": no endpoints available for service'


def refused(name, message, **options):
    workload = server("Deployment", name, ready=0, **options)
    return with_conditions(workload, condition("ReplicaFailure", reason="FailedCreate", message=message), replicas=0)


def tenants(*objects):
    return Simulation(*objects).feed(Listed(START, NAMESPACES))


@pytest.mark.parametrize(
    ("objects", "cause", "words"),
    [
        ((profile("ml", is_finished=False), namespace("ml")), "profile-incomplete", "lacks profile-finalizer"),
        ((profile("ml"),), "profile-incomplete", "Namespace ml does not exist"),
        ((profile("ml", is_finished=False), namespace("ml", "")), "profile-namespace-foreign", "no owner annotation"),
        ((profile("ml", "bob@example.com"), namespace("ml")), "profile-namespace-foreign", "another owner"),
    ],
)
def test_a_half_made_profile(objects, cause, words):
    cluster = tenants(*objects).wait(HOUR)
    assert (cluster.told, cluster.only.fixer) == ([("ml", cause, "warning")], "platform")
    assert words in text_of(cluster.only)
    assert "example.com" not in text_of(cluster.only)
    assert cluster.put(profile("ml"), namespace("ml")).wait(200).only.resolution == "recovered"


def test_a_profile_that_is_being_made_is_quiet():
    cluster = tenants(profile("ml", is_finished=False)).wait(20).put(namespace("ml")).wait(20).put(profile("ml"))
    assert not cluster.wait(HOUR).delete(namespace("ml")).wait(60).delete(profile("ml")).wait(HOUR).incidents


def test_a_namespace_that_could_not_be_listed_is_not_missing():
    assert not Simulation(profile("ml")).wait(HOUR).incidents
    assert (
        not tenants(profile("ml")).wait(9).feed(LostSight(START + 9, NAMESPACES, "access-denied")).wait(HOUR).incidents
    )


def test_a_profile_explains_the_pods_that_lack_its_account():
    waiting = refused("nb", 'serviceaccount "default-editor" not found')
    cluster = tenants(profile("ml", is_finished=False), namespace("ml"), waiting).wait(HOUR)
    assert (cluster.open, [ref.name for ref in cluster.only.affected]) == ({"ml": "profile-incomplete"}, ["nb"])
    assert tenants(profile("ml"), namespace("ml"), waiting).wait(HOUR).open == {"nb": "missing-service-account"}


@pytest.mark.parametrize(("state", "cause"), [(None, "profile-incomplete"), (backing_off(START), "app-error")])
def test_several_half_made_profiles_are_their_controllers_fault(state, cause):
    controller = serving("profiles-deployment", state=state, namespace="kubeflow")
    cluster = tenants(*controller, *(profile(name, is_finished=False) for name in "abc")).wait(HOUR)
    assert (cluster.open, len(cluster.incidents), len(cluster.only.affected)) == ({"profiles-deployment": cause}, 1, 3)


def test_a_conflict_names_the_poddefaults_and_the_key():
    incident = Simulation(refused("nb", CONFLICT)).wait(60).only
    assert "lake,warehouse gives a conflict on REGION" in incident.summary
    assert not any("value" in command.lower() or "yaml" in command for command in commands_of(incident))


def test_a_conflict_that_stops_several_workloads_is_one_incident():
    cluster = Simulation(refused("a", CONFLICT), refused("b", CONFLICT), pod_default("warehouse", LAKE)).wait(HOUR)
    assert cluster.told == [("warehouse", "poddefault-conflict", "warning")]


@pytest.mark.parametrize("is_seen", [True, False])
def test_a_webhook_that_is_down_is_one_incident(is_seen):
    webhook = serving("poddefaults-webhook-deployment", state=backing_off(START), namespace="kubeflow") * is_seen
    cluster = Simulation(*webhook, *(refused(name, NO_WEBHOOK, namespace=name) for name in "abc")).wait(HOUR)
    assert (len(cluster.incidents), len(cluster.only.affected), cluster.only.severity) == (1, 3, "critical")


LABELS = f'merging has conflict on team: \n"{VALUES[0]}"\ndoes not match\n"{VALUES[1]}"\n in pod'
SIDECARS = (
    f"merging containers for a has a conflict on proxy: \n"
    f'v1.Container{{Args:[]string{{"x}} in container, {VALUES[0]}"}}}}'
    f'\ndoes not match\nv1.Container{{Image:"{VALUES[1]}"}}\n in container'
)


@pytest.mark.parametrize(
    "form", [str, json.dumps, lambda text: " ".join(text.split())], ids=["raw", "JSON", "one line"]
)
@pytest.mark.parametrize("text", [CONFLICT, LABELS, SIDECARS, f"[{CONFLICT}, {LABELS}]"], ids=range(4))
def test_no_value_of_a_conflict_is_kept_wherever_it_is_cut(text, form):
    text = form(text)
    for end in range(len(text), 0, -7):
        assert not any(value[:4] in clean(text[:end]) for value in VALUES), end
    assert redact(redact(text)) == redact(text)


def test_no_value_and_no_owner_reaches_a_recording():
    owner = refused("nb", CONFLICT)
    workflow = obj("Workflow", "w", status={"phase": "Error", "message": CONFLICT})
    objects = owner, workflow, event(owner, "FailedCreate", CONFLICT, START), pod_default("a", LAKE)
    signals = [decode(raw) for raw in (*objects, profile("ml"), namespace("ml"))]
    for log in (f"ERROR {CONFLICT}", f"Traceback (most recent call last):\nRuntimeError: {CONFLICT}"):
        signals.append(log_tail(START, Ref("", "Pod", "ml", "p"), "", "main", log))
    assert not any(value.encode() in msgspec.json.encode(signals) for value in VALUES)
    assert b"ada" not in recording.encode(signals)


GOT = {f"{PREFIX}/poddefault-lake": "7"}


@pytest.mark.parametrize(
    ("annotations", "others", "expected", "words"),
    [
        (GOT, [pod_default("lake", LAKE)], (True, "current"), ""),
        (GOT, [pod_default("lake", LAKE, version="9")], (True, "changed"), "new pod"),
        (GOT, [], (True, "deleted"), "deleted"),
        ({f"{PREFIX}/exclude": "true"}, [pod_default("lake", LAKE)], (False, "excluded"), "exclude"),
        (
            {},
            [pod_default("lake", {"matchLabels": {"lake": "yes"}})],
            (False, "selector"),
            "lake=yes (the pod has lake=true)",
        ),
        (
            {},
            [pod_default("lake", {"matchExpressions": [{"key": "a", "operator": "In", "values": ["b", "c"]}]})],
            (False, "selector"),
            "a in (b,c) (the pod has no such label)",
        ),
        ({}, [pod_default("lake", {}, at=START + 5)], (False, "created-later"), "after the pod"),
        ({}, [pod_default("lake", LAKE), namespace("ml", "")], (False, "namespace"), "part-of=kubeflow-profile"),
        (
            {"note": json.dumps(GOT)},
            [pod_default("lake", LAKE), namespace("ml")],
            (False, "unknown"),
            "selects the pod",
        ),
    ],
)
def test_why_a_pod_got_or_missed_a_poddefault(annotations, others, expected, words):
    cluster = Simulation(pod("p", labels={"lake": "true"}, annotations=annotations), *others)
    (found,) = pod_defaults(cluster.correlator.survey().view, Ref("", "Pod", "ml", "p"))
    assert (found.name, (found.is_applied, found.reason), found.pods) == ("lake", expected, ("p",))
    assert words in found.text


def test_status_says_it_in_text_and_json(tmp_path):
    deployment, first, second = serving("nb", replicas=2)
    first["metadata"]["annotations"] = GOT
    path = tmp_path / "all.json"
    path.write_text(json.dumps({"kind": "List", "items": [deployment, first, second, pod_default("lake", LAKE)]}))
    text = " ".join(run("status", "nb", "--from", path).stdout.split())
    assert_printed(example("- lake: not applied to nb-1. It selects lake=true"), text)
    listed = json.loads(run("status", "nb-1", "--from", path, "--json").stdout)["pod_defaults"]
    assert [(each["applied"], each["reason"], each["pods"]) for each in listed] == [(False, "selector", ["nb-1"])]


def test_a_lost_watch_neither_opens_nor_resolves():
    new = profile("new", is_finished=False)
    new["metadata"]["creationTimestamp"] = stamp(START + HOUR)
    cluster = tenants(profile("old")).wait(HOUR).put(new).wait(5)
    cluster.feed(LostSight(cluster.now, NAMESPACES, "api-unreachable")).wait(HOUR)
    assert (cluster.news, list(cluster.open)) == (["opened"], ["old"])
    cluster.put(namespace("old"), namespace("new"), profile("new")).feed(Listed(cluster.now, NAMESPACES))
    assert cluster.wait(HOUR).news == ["opened", "resolved"]

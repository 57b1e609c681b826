import pytest

from tests.support.objects import START

SAID = "Back-off restarting failed container"


@pytest.mark.parametrize(
    ("text", "count", "first"),
    [
        (f"LAST SEEN TYPE REASON OBJECT MESSAGE\n2m Warning BackOff pod/web {SAID}", 1, 120),
        (f"2m (x7 over 1h5m) Warning BackOff Pod/web {SAID}", 7, 3900),
        (f"$ kubectl get ev -A\nml  2m  Warning  BackOff  pod/web  {SAID}", 1, 120),
        (
            "LAST SEEN TYPE REASON OBJECT SUBOBJECT SOURCE MESSAGE FIRST SEEN COUNT NAME\n"
            f"2m Warning BackOff pod/web spec.containers{{c}} kubelet, n1 {SAID} 1h 7 web.15de31a07c44b1f2",
            7,
            3600,
        ),
        (f"2m 1h 7 web.15de31a07c44b1f2 Pod spec.containers{{c}} Warning BackOff kubelet, n1 {SAID}", 7, 3600),
        (f"$ k describe po web\nEvents:\n  Warning  BackOff  2m (x7 over 1h)  kubelet  {SAID}", 7, 3600),
        (f"$ k describe po/web\n1h 2m 7 {{kubelet n1}} spec.containers{{c}} Warning BackOff {SAID}", 7, 3600),
    ],
    ids=["get", "events", "all namespaces", "wide", "ten columns", "describe", "old describe"],
)
def test_every_layout_gives_the_same_event(read, text, count, first):
    reading = read(text)
    (event,) = reading.events
    assert (event.about.kind, event.about.name, event.reason, event.message) == ("Pod", "web", "BackOff", SAID)
    assert (event.warning, event.count, event.first, event.last) == (True, count, START - first, START - 120)
    assert (reading.objects, reading.warnings) == ({}, [])


@pytest.mark.parametrize("gap", [" ", "    "])
@pytest.mark.parametrize("message", ["0/3 nodes are available.", "pod has unbound claims"])
def test_an_empty_from_column_takes_nothing_from_the_message(read, gap, message):
    (event,) = read(gap.join(["Warning", "FailedScheduling", "<unknown>", message])).events
    assert (event.message, event.last, event.about.name) == (message, None, "<POD>")


def test_a_message_keeps_its_further_lines_and_not_the_question_after_it(read):
    (event,) = read("Warning FailedMount 1m kubelet mount failed\nOutput: no such host\nWhat is wrong here?").events
    assert event.message == "mount failed\nOutput: no such host"


def test_a_fragment_is_about_the_pod_that_its_messages_name(read):
    reading = read("""
        Events:
          Normal   Scheduled  9m  default-scheduler  Successfully assigned cv/api-8c6b7d95f-p4n7x to n1
          Normal   Killing    1m  kubelet            Container triton failed liveness probe, will be restarted
    """)
    assert [(str(each.about), each.container) for each in reading.events][1] == ("Pod cv/api-8c6b7d95f-p4n7x", "triton")
    assert reading.links == {
        "Pod cv/api-8c6b7d95f-p4n7x": "ReplicaSet cv/api-8c6b7d95f",
        "ReplicaSet cv/api-8c6b7d95f": "Deployment cv/api",
    }


def test_a_service_is_knatives_only_beside_its_configuration(read):
    events = read("""
        1m Normal Created service/model Created Configuration "model"
        1m Warning SyncLoadBalancerFailed service/gateway no address
    """).events
    assert [each.about.group for each in events] == ["serving.knative.dev", ""]

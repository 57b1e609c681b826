import re

import pytest
from standardwebhooks import Webhook

from correlate.incident import as_json
from notify.errors import NotifyError
from notify.views import Link
from storage.incidents.actions import Action, ActiveActions
from tests.notify.alerts.samples import alert, webhook_sink
from tests.support.examples import example
from tests.support.fake_receiver import FakeReceiver
from tests.support.incidents import T0
from tests.support.manual import section

MANUAL = section("routing.md", "Sinks")


@pytest.fixture
def receiver():
    with FakeReceiver() as service:
        yield service


def test_the_body_is_the_public_json_with_what_people_did(receiver):
    handling = ActiveActions(acknowledged=Action("ana", T0))
    view = {"handling": handling, "links": (Link("Runbook", "https://wiki.example/oom"),), "recurrence": 2}
    sent = alert("acknowledged", ("firing", "info"), view=view, at=T0, log='<b>"é"\x1b')
    webhook_sink(receiver).send(sent)
    (body,) = receiver.bodies
    assert body == {
        "version": 1,
        "type": "incident.acknowledged",
        "timestamp": "2026-12-21T09:14:07Z",
        "state": "acknowledged",
        "previous": {"state": "firing", "severity": "info"},
        "incident": as_json(sent.view.incident, T0) | handling.as_json(),
        "links": [{"title": "Runbook", "url": "https://wiki.example/oom"}],
        "recurrence": 2,
        "notice": "",
    }
    assert all(f"| `{field}` |" in MANUAL for field in body)


def test_an_impossible_onset_gives_way_to_the_opening(receiver):
    webhook_sink(receiver).send(alert(onset=-1e30))
    assert receiver.bodies[0]["incident"]["onset"] == receiver.bodies[0]["incident"]["opened_at"]


def test_a_retry_has_the_same_id_and_a_new_timestamp(receiver):
    sink = webhook_sink(receiver)
    for each in (alert(event="a.1", at=T0), alert(event="a.1", at=T0 + 9), alert(event="a.2")):
        sink.send(each)
    sink.send(alert(event="a.1", name="other"))
    assert receiver.ids[0] == receiver.ids[1]
    assert len(set(receiver.ids)) == 3
    assert all(re.fullmatch(r"\w+", each) for each in receiver.ids)
    assert receiver.requests[1].headers["webhook-timestamp"] == str(int(T0) + 9)


def test_the_standard_library_verifies_a_delivery(receiver):
    webhook_sink(receiver).send(alert())
    (request,) = receiver.requests
    assert Webhook(receiver.secret).verify(request.body, dict(request.headers)) == receiver.bodies[0]


@pytest.mark.parametrize("secret", [FakeReceiver.secret, "a plain sécret"])
def test_the_manuals_example_verifies_a_delivery(receiver, secret):
    defined = {}
    exec(example("def verify("), defined)
    verify, receiver.secret = defined["verify"], secret
    webhook_sink(receiver).send(alert())
    webhook_sink(receiver).send(alert(at=1e9))
    fresh, stale = receiver.requests
    assert verify(secret, fresh.headers, fresh.body)
    assert not verify(secret, fresh.headers, fresh.body + b" ")
    assert not verify("another", fresh.headers, fresh.body)
    assert not verify(secret, stale.headers, stale.body)


def test_a_secret_may_lack_its_padding(receiver):
    webhook_sink(receiver, secret=receiver.secret.rstrip("=")).send(alert())
    assert len(receiver.bodies) == 1


def test_a_wrong_secret_names_its_variable(receiver):
    with pytest.raises(NotifyError, match=r"401.*HOOK_SECRET"):
        webhook_sink(receiver, secret="another").send(alert())
    assert receiver.bodies == []

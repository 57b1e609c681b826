import pytest

from correlate.incident import Ref
from storage.incidents.actions import Action, ActiveActions
from tests.notify.alerts.samples import alert, alertmanager_sink, pagerduty_sink, webhook_sink
from tests.support.fake_pagerduty import FakePagerDuty
from tests.support.fake_receiver import FakeReceiver
from tests.support.incidents import T0


@pytest.fixture(scope="module")
def sinks():
    with FakePagerDuty() as pagerduty, FakeReceiver() as receiver:
        yield {
            "pagerduty": pagerduty_sink(pagerduty),
            "alertmanager": alertmanager_sink(receiver),
            "webhook": webhook_sink(receiver),
        }


def resent_by(sinks, before, after):
    return {name for name, sink in sinks.items() if sink.fingerprint(before) != sink.fingerprint(after)}


def test_freshening_is_not_worth_sending(sinks):
    fresh = {"summary": "3 of 3 pods.", "evidence": ("9 restarts",), "log": "epoch 2", "gpu_hours": 9, "commands": ()}
    assert not resent_by(sinks, alert(), alert(previous=("firing", "info"), event="2", at=T0, **fresh))


@pytest.mark.parametrize(
    "news",
    [
        {"state": "acknowledged"},
        {"state": "resolved"},
        {"severity": "critical"},
        {"cause": "cuda-oom"},
        {"pattern": "failed"},
        {"fixer": "platform"},
        {"failed_at": T0},
        {"reopenings": 1},
        {"view": {"notice": "Nobody answered."}},
    ],
)
def test_news_is_sent(sinks, news):
    assert resent_by(sinks, alert(), alert(**news)) == set(sinks)


@pytest.mark.parametrize(
    ("state", "news"),
    [
        ("firing", {"affected": (Ref("batch", "Job", "nlp", "bert"),)}),
        ("firing", {"view": {"handling": ActiveActions(wrong=Action("ana", T0))}}),
        ("acknowledged", {"cause": "cuda-oom"}),
        ("resolved", {"resolution": "deleted"}),
    ],
)
def test_pagerduty_is_spared_lesser_news(sinks, state, news):
    assert resent_by(sinks, alert(state), alert(state, **news)) == {"alertmanager", "webhook"}

"""Seeded runs of changes, acts, silences, faults and restarts. However one goes, it ends in order."""

import random

import pytest

from tests.support.fake_pagerduty import FakePagerDuty
from tests.support.incidents import opened, then

ROUTES = [
    [],
    [{"to": "#team"}],
    [{"to": "#typo"}],
    [{"to": "pager", "continue": True}],
    [{"match": {"severity": "critical"}, "to": ["pager", "default"]}],
]


class Night:
    def __init__(self, seed, bot, slack, pagerduty):
        self.draw, self.bot, self.slack, self.pagerduty, self.latest = random.Random(seed), bot, slack, pagerduty, {}

    def change(self, name, kind, **fields):
        before = self.latest[name]
        self.latest[name] = then(before, kind, after=self.bot.clock.time - before.incident.updated_at, **fields)
        self.bot.commit(self.latest[name])

    def fault(self, name):
        now, severity = self.bot.clock.time, self.draw.choice(["info", "warning", "critical"])
        if name not in self.latest:
            audience = self.draw.choice(["alert", "alert", "inventory"])
            self.latest[name] = opened(name, audience, severity=severity, opened_at=now, updated_at=now)
            self.bot.commit(self.latest[name])
        elif self.latest[name].incident.state == "resolved":
            self.change(name, "reopened", severity=severity)
        elif self.draw.random() < 0.5:
            self.change(name, "refined", severity="critical", critical_since=now)
        else:
            self.change(name, "resolved")

    def act(self, name):
        if name in self.latest:
            kind = self.draw.choice(["acknowledged", "snoozed", "resolved", "reopened"])
            self.bot.act(self.latest[name], kind, lasting=3_600)

    def silence(self, name):
        self.bot.silence(f"name={name}", lasting=1_800)

    def trouble(self, _name):
        self.slack.fail(
            self.draw.choice(["chat.postMessage", "chat.update"]), "drop", after_effect=self.draw.random() < 0.5
        )
        self.pagerduty.fail(503, times=self.draw.randrange(1, 5), after_effect=self.draw.random() < 0.5)

    def restart(self, _name):
        self.bot.restart(routes=self.draw.choice(ROUTES))

    def settle(self, *waits):
        assert [self.bot.after(seconds) for seconds in waits][-1] == 0


@pytest.mark.parametrize("seed", range(4))
def test_every_fault_is_heard_of_once_and_is_closed(bot, slack, seed):
    channels = [slack, slack.add_channel("team"), slack.add_channel("leads")]
    with FakePagerDuty() as pagerduty:
        night = Night(seed, bot, slack, pagerduty)
        bot.restart(
            buttons=True,
            env={"PAGERDUTY_ROUTING_KEY": pagerduty.routing_key},
            sinks=[{"type": "pagerduty", "name": "pager", "url": pagerduty.url}],
            slack={"budget": night.draw.choice([1, 5])},
            routes=night.draw.choice(ROUTES),
            escalation={"steps": [{"after": "30m", "to": "#leads"}]},
            quiet_hours=[{"from": "10:00", "to": "11:00"}],
        )
        moves = [night.fault] * 5 + [night.act, night.silence, night.trouble, night.restart]
        for _ in range(35):
            bot.clock.time += night.draw.choice([1, 1, 30, 900])
            night.draw.choice(moves)(night.draw.choice("abcd"))
            if night.draw.random() < 0.7:
                bot.delivery.drain(60)
        slack.mend()
        pagerduty.mend()
        night.settle(60, 2 * 86_400, 7_200, 400)
        for name in [name for name, change in night.latest.items() if change.incident.state == "open"]:
            assert any(f"/{name} " in message.visible_text() for each in channels for message in each.messages)
            night.change(name, "resolved")
        night.settle(1, 400)
        assert {each.status for each in pagerduty.alerts.values()} <= {"resolved"}
        for channel in channels:
            own = [message.text.split("vision/")[1][0] for message in channel.messages if "vision/" in message.text]
            assert (len(own), {message.text[0] for message in channel.messages} - {"✅"}) == (len(set(own)), set())
        calls = len(slack.calls), len(pagerduty.events)
        bot.restart()
        night.settle(400)
        assert (len(slack.calls), len(pagerduty.events)) == calls

"""Who hears of an incident."""

import logging
import math

import pytest
from msgspec import convert

from correlate.incident import Contact, Ref
from notify.errors import NotifyError
from notify.routing import match
from tests.support.incidents import incident, opened, then

GROUP = "S0123456789"


@pytest.mark.parametrize(
    ("rule", "miss"),
    [
        ({}, None),
        ({"cluster": "prod", "namespace": ["ads", "vis*"], "kind": "tfjob", "name": "mn?st"}, None),
        ({"cause": "oom-*", "severity": "!info", "fixer": "owner", "labels": {"team": "vision"}}, None),
        ({"namespace": ["*", "!vision"]}, "its namespace is vision"),
        ({"namespace": "vis"}, "its namespace is vision"),
        ({"name": "[m]nist"}, "its name is mnist"),
        ({"labels": {"tier": "*"}}, "it has no label tier"),
        ({"labels": {"tier": "!gold"}}, None),
        ({"node": "gpu-*"}, None),
        ({"node": "gpu-1"}, "its node is gpu-2"),
    ],
)
def test_a_match_says_what_does_not_fit(rule, miss):
    assert convert(rule, match.Match).misses(incident(nodes=("gpu-1", "gpu-2"))) == miss


def test_what_has_no_namespace_or_node_fits_no_glob_for_one():
    node = incident(subject=Ref("", "Node", "", "gpu-1"))
    assert [match.parse((each,)).fits(node) for each in ("namespace=*", "namespace!=a", "node=*")] == [
        False,
        True,
        False,
    ]


def test_the_first_route_that_matches_wins_unless_it_continues(bot, slack):
    audit, vision, platform = map(slack.add_channel, ("audit", "vision", "platform"))
    bot.restart(
        routes=[
            {"match": {"severity": "critical"}, "to": "#audit", "continue": True},
            {"name": "ours", "match": {"fixer": "platform"}, "to": "#platform", "mention": [GROUP, "@here"]},
            {"match": {"labels": {"team": "vision"}}, "to": "#vision"},
            {"match": {"name": "noise"}, "to": []},
        ]
    )
    node, noise = opened("node", fixer="platform", severity="critical"), opened("noise", labels={})
    assert bot.send(node, opened("job"), opened("other", labels={}), noise) == 0
    told = [[m.text.split("vision/")[1].split()[0] for m in each.messages] for each in (audit, platform, vision, slack)]
    assert told == [["node"], ["node"], ["job"], ["other"]]
    assert (set(platform.messages[0].alerts), audit.messages[0].alerts) == ({f"@{GROUP}", "@here"}, [])
    assert ("Slack #platform", "Route ours.") in [(one.destination, one.detail) for one in bot.deliveries(node)]
    assert [(one.outcome, one.detail) for one in bot.deliveries(noise)] == [
        ("withheld", "Route 4 matches. It sends to no target.")
    ]


def test_two_routes_to_one_channel_make_one_message(bot, slack):
    bot.restart(routes=[{"to": "#ML-alerts", "mention": GROUP, "continue": True}])
    bot.send(opened())
    assert [set(message.alerts) for message in slack.messages] == [{f"@{GROUP}"}]


def test_a_refined_incident_reaches_its_new_channel_and_is_closed_in_both(bot, slack):
    platform = slack.add_channel("platform")
    bot.restart(routes=[{"match": {"fixer": "platform"}, "to": "#platform"}])
    refined = then(opened(), "refined", fixer="platform", cause="volume-attach")
    for change in (opened(), refined, then(refined, "resolved")):
        bot.send(change)
    assert [(m.text[0], len(m.replies)) for m in slack.messages + platform.messages] == [("✅", 2), ("✅", 1)]


@pytest.mark.parametrize(
    ("named", "goes_there"), [("team-a", True), ("#Team-A", True), ("general", False), ("<!x>", False)]
)
def test_an_annotation_names_a_channel_only_within_what_is_allowed(bot, slack, named, goes_there):
    team, general = slack.add_channel("team-a"), slack.add_channel("general")
    bot.restart(annotations={"channels": "#team-*"})
    bot.send(opened(contact=Contact(channel=named)))
    assert (len(team.messages), len(slack.messages), general.messages) == (goes_there, not goes_there, [])


def test_by_default_no_annotation_picks_a_channel_or_pings_anyone(bot, slack):
    slack.add_channel("team-a")
    bot.send(opened(contact=Contact(channel="team-a", owner=slack.user.id)))
    assert [message.alerts for message in slack.messages] == [[]]


def test_an_annotated_owner_is_mentioned_on_the_faults_that_are_theirs(bot, slack):
    lee = slack.add_user("lee", email="lee@corp.example")
    bot.restart(annotations={"owners": "*@corp.example"})
    theirs = Contact(owner="lee@corp.example")
    unknown, outside = Contact(owner="gone@corp.example"), Contact(owner="lee@other.example")
    bot.send(opened("a", contact=theirs), opened("b", contact=theirs, fixer="platform"))
    bot.send(opened("c", contact=unknown), opened("d", contact=outside))
    assert [set(message.alerts) for message in slack.messages] == [{f"@{lee.id}"}, set(), set(), set()]
    assert "gone@corp.example" in slack.messages[2].visible_text()


@pytest.mark.parametrize(("allowed", "posted"), [("none", 2), ("owner", 1), ("all", 0)])
def test_opting_out(bot, slack, allowed, posted):
    bot.restart(annotations={"opt_out": allowed})
    out = Contact(opt_out=True)
    bot.send(opened("a", contact=out), opened("b", contact=out, fixer="platform"))
    assert len(slack.messages) == posted
    bot.send(then(opened("a"), "updated"))
    assert len(slack.messages) == max(posted + (allowed != "none"), 1)


def test_an_owners_fault_goes_to_the_profiles_owner_or_else_to_the_default_channel(bot, slack):
    lee = slack.add_user("lee", email="lee@corp.example")
    bot.restart(routes=[{"match": {"fixer": "owner"}, "to": "owner"}])
    mine = opened("mine", severity="info", contact=Contact(profile_owner="Lee@corp.example"))
    slack.fail("chat.postMessage", "drop", after_effect=True)
    assert bot.send(mine) == 0
    assert bot.send(opened("nobodys"), opened("left", contact=Contact(profile_owner="gone@corp.example"))) == 0
    bot.send(then(mine, "resolved"))
    assert [(message.text[0], len(message.replies)) for message in lee.messages] == [("✅", 1)]
    nobodys, left = slack.messages
    assert ("could not" in nobodys.visible_text(), "known as gone@corp.example" in left.visible_text()) == (False, True)


@pytest.mark.parametrize("database", ["sqlite", "postgresql"])
@pytest.mark.parametrize("channel", [None, {"member": False}, {"archived": True}])
def test_a_channel_out_of_reach_is_loud_and_the_default_one_stands_in(bot, slack, caplog, channel):
    if channel:
        slack.add_channel("team", **channel)
    bot.restart(routes=[{"to": "#team", "mention": GROUP}])
    assert bot.send(opened()) == 0
    assert bot.send(then(opened(), "resolved")) == 0
    (message,) = slack.messages
    assert (message.text[0], len(message.replies), f"@{GROUP}" in message.alerts) == ("✅", 1, True)
    assert [record.levelno for record in caplog.records] == [logging.ERROR]
    assert [one.outcome for one in bot.deliveries(opened())] == ["diverted", "posted", "replied"]


def test_a_bare_name_is_a_channel_and_a_handle_mentions_its_user_group(bot, slack, caplog):
    team, group = slack.add_channel("team-nlp"), slack.add_group("ml-oncall", [])
    bot.restart(routes=[{"to": "team-nlp", "mention": ["@ml-oncall", "@gone"]}])
    assert bot.send(opened()) == 0
    (message,) = team.messages
    assert (f"@{group.id}" in message.alerts, "@gone" in message.visible_text()) == (True, True)
    assert "Slack has no user group @gone" in caplog.text


def test_a_storm_for_a_channel_out_of_reach_arrives_whole_in_the_default_one(bot, slack):
    bot.restart(routes=[{"to": "#typo"}])
    assert bot.send(*(opened(f"job-{number}") for number in range(30))) == 0
    assert len(slack.messages) == 6
    assert "25 still open" in slack.messages[-1].text
    assert "could not be delivered to Slack #typo" in slack.messages[-1].visible_text()


def test_a_message_in_a_channel_that_the_app_left_is_closed_once_it_is_back(bot, slack):
    team = slack.add_channel("team")
    bot.restart(routes=[{"to": "#team"}])
    bot.send(opened())
    team.is_member = False
    assert bot.send(then(opened(), "resolved")) > 0
    team.is_member = True
    assert bot.later() == 0
    assert [message.text[0] for message in team.messages + slack.messages] == ["✅", "✅"]


def test_a_revoked_token_keeps_each_message_for_its_own_channel(bot, slack):
    team = slack.add_channel("team")
    bot.restart(routes=[{"to": "#team"}])
    slack.fail("*", "token_revoked", times=math.inf)
    assert bot.send(opened()) == 1
    slack.mend()
    assert (bot.later(), len(team.messages), slack.messages) == (0, 1, [])


def test_what_waited_for_a_target_that_left_the_settings_goes_to_the_new_one(bot, webhook, slack):
    slack.fail("webhook", "no_service", status=404, times=math.inf)
    webhook.send(opened("open"), opened("over"))
    webhook.send(then(opened("over"), "resolved"))
    bot.restart()
    assert bot.send() == 0
    assert [message.text[0] for message in slack.messages] == ["🟠", "✅"]


def test_log_text_can_be_kept_out_of_slack(bot, slack):
    def quoting(change, summary):
        one = change.incident.with_bare(summary, ("5 restarts",), ())
        return type(change)(change.kind, one, f"The cause is now app-error. {one.summary}")

    bot.restart(slack={"logs": False})
    first = quoting(opened(log="patient 7", summary="It says patient 7.", evidence=("patient 7",)), "It fails.")
    bot.send(first)
    (message,) = slack.messages
    before = message.visible_text()
    bot.send(quoting(then(first, "refined", cause="app-error"), "It fails."))
    assert "It fails.\n5 restarts" in before
    assert "patient" not in str(
        [before, message.text, message.blocks, message.replies[0].text, message.replies[0].blocks]
    )


def test_links_are_filled_in_and_cluster_text_cannot_leave_its_place_in_them(bot, slack):
    links = [
        {"title": "Runbook", "url": "https://wiki.example/{cause}?team={label.team}&from={from}&to={to}"},
        {"title": "Node", "url": "https://graphs.example/{node}"},
        {"title": "Other", "url": "https://other.example", "match": {"kind": "Job"}},
    ]
    bot.restart(links=links)
    bot.send(opened(labels={"team": "a&b=/|> <!here>"}))
    team = "a%26b%3D%2F%7C%3E%20%3C%21here%3E"
    assert slack.messages[0].alerts == [f"https://wiki.example/oom-killed?team={team}&from=1797843427000&to=now"]


def test_shadow_mode_records_and_sends_nothing_and_going_live_announces_what_is_open(bot, slack, caplog):
    caplog.set_level(logging.INFO)
    team = slack.add_channel("team")
    pager = {"sinks": [{"type": "pagerduty", "name": "pager", "url": "http://127.0.0.1:1"}]}
    bot.restart(shadow=True, routes=[{"to": ["#team", "pager"]}], **pager)
    bot.send(opened("open"), opened("over"))
    assert bot.send(then(opened("over"), "resolved")) == 0
    assert slack.calls == []
    assert "Would post to Slack #team: TFJob vision/open runs out of memory" in caplog.text
    assert sorted((one.destination, one.outcome, one.detail) for one in bot.deliveries(opened("open"))) == [
        ("PagerDuty (pager)", "withheld", "Shadow mode: it would have been sent. As firing. Route 1."),
        ("Slack #team", "withheld", "Shadow mode: it would have been posted. Route 1."),
    ]
    bot.restart(shadow=False, routes=[{"to": "#team"}], sinks=[])
    bot.send()
    assert ["vision/open" in message.text for message in team.messages] == [True]


def test_shadow_mode_is_refused_where_real_incidents_are_open(bot):
    bot.send(opened())
    with pytest.raises(NotifyError, match="a database of its own"):
        bot.restart(shadow=True)


def test_a_channel_that_becomes_the_default_one_gets_nothing_twice(bot, slack):
    team = slack.add_channel("team")
    bot.restart(routes=[{"to": "#team"}])
    bot.send(opened())
    bot.restart(routes=[], channel="team")
    bot.send()
    bot.send(then(opened(), "resolved"))
    assert [message.text[0] for message in team.messages] == ["✅"]


def test_the_log_names_the_channel_of_a_thread_that_the_default_one_left_behind(bot, slack, caplog):
    caplog.set_level(logging.INFO)
    slack.add_channel("team")
    bot.send(opened())
    bot.restart(channel="team")
    bot.send(then(opened(), "resolved"))
    told = [record.args["destination"] for record in caplog.records if record.msg.startswith("Told")]
    assert (told, len(slack.messages[0].replies)) == (["Slack #ml-alerts"] * 2, 1)


def test_a_digest_whose_channel_is_archived_moves_to_the_default_one(bot, slack):
    team = slack.add_channel("team")
    bot.restart(routes=[{"to": "#team", "digest": True}])
    bot.send(opened("a"), opened("b"))
    bot.send(then(opened("a"), "resolved"))
    team.archived = True
    assert bot.send(then(opened("b"), "refined", title="crashes")) == 0
    assert ["vision/b crashes" in message.visible_text() for message in slack.messages] == [True]
    assert len(slack.calls) < 10

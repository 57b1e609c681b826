"""Each button and each command, against one real `watch` process."""

import json
import re
import time
from datetime import UTC, datetime
from zoneinfo import ZoneInfo

import pytest

from correlate.incident import Command, Ref
from tests.support.examples import example
from tests.support.fake_slack import FakeSlack
from tests.support.faults import Faults
from tests.support.incidents import LOGS, RAISE, opened, then
from tests.support.on_call import OnCall, shows
from tests.support.slack_rules import code_blocks
from tests.support.waiting import wait_until


@pytest.fixture(scope="module")
def on_call(cluster, tmp_path_factory):
    with FakeSlack() as slack:
        lee, kim = slack.add_user("lee", tz="Asia/Tokyo"), slack.add_user("kim", email="kim@corp.example")
        slack.people = {"lee": lee, "kim": kim, "guest": slack.add_user("guest")}
        team, _ = slack.add_channel("team"), slack.add_channel("unlisted")
        limits = {
            "budget": 100,
            "allowed_users": [slack.user.id, slack.add_group("on-call", [lee]).id, "kim@corp.example"],
            "channel_namespaces": {slack.channel_id: "*", team.id: ["speech", "team-*"]},
        }
        with OnCall(cluster, slack, tmp_path_factory.mktemp("on-call"), slack=limits).running() as one:
            yield one
        assert set(slack.refusals) <= {"ratelimited"}


@pytest.fixture
def slack(on_call):
    yield on_call.slack
    on_call.slack.mend()


def ask(slack, text, **who):
    return slack.command(text, **who).answer().visible_text()


def test_a_real_fault_is_acknowledged_and_found_by_its_pod(cluster, on_call, slack):
    Faults(cluster, on_call.namespace).plant_deployment()
    message = wait_until(lambda: next((each for each in slack.messages if "/api " in each.text), None))
    slack.click(message, "Acknowledge").wait()
    shows(message, "Acknowledged by dana")
    pod = cluster.kubectl("get", "pods", "-n", on_call.namespace, "-oname").stdout.strip()
    answer = ask(slack, f"why {pod}")
    assert ("is a part of this incident" in answer, "asks for 128G" in answer) == (True, True)


def test_a_repeated_click_or_envelope_acts_once(on_call, slack):
    change, message = on_call.post("repeated")
    slack.fail("chat.update", "hang")
    first = slack.click(message, "Acknowledge").wait()
    first.repeat().wait()
    wait_until(lambda: slack.hanging)
    late = slack.click(message, "Acknowledge", user=slack.people["lee"]).answer()
    assert (late.ephemeral, "Nothing changed" in late.text, "Acknowledged by dana" in late.text) == (True, True, True)
    slack.mend()
    shows(message, "Acknowledged by dana")
    assert (first.answers, on_call.acts(change)) == ([], [("acknowledged", "dana")])
    slack.click(message, "Hand back", user=slack.people["kim"])
    wait_until(lambda: "Acknowledge" in message.buttons())
    assert on_call.acts(change)[1:] == [("manually reopened", "kim")]


def test_each_snooze(on_call, slack):
    change, message = on_call.post("snoozed")
    ends = []
    for count, (option, user) in enumerate([("1 hour", "kim"), ("4 hours", "kim"), ("tomorrow", "lee")], 1):
        slack.click(message, "Snooze", option, user=slack.people[user])
        wait_until(lambda count=count: len(on_call.acts(change)) == count)
        snooze = json.loads(on_call.run("show", change.incident.id, "--json").stdout)["snoozed"]
        ends.append([datetime.fromisoformat(snooze[key]) for key in ("at", "until")])
    assert [round((until - at).total_seconds() / 3600, 2) for at, until in ends[:2]] == [1, 4]
    assert f"{ends[2][1].astimezone(ZoneInfo('Asia/Tokyo')):%H:%M}" == "09:00"
    shows(message, f"Snoozed by lee until {ends[2][1].astimezone(UTC):%Y-%m-%d %H:%M}")


def test_resolve_and_reopen(on_call, slack):
    change, message = on_call.post("resolved", severity="critical")
    slack.click(message, "Resolve")
    shows(message, "Resolved by dana")
    on_call.commit(then(change, "refined", cause="segfault", after=1))
    assert change.incident.id not in ask(slack, "")
    wait_until(lambda: message.replies)
    slack.click(message, "Reopen")
    wait_until(lambda: len(message.replies) == 2)
    assert (message.text[0], [reply.text[0] for reply in message.replies]) == ("🔴", ["✅", "🔴"])


def test_details_show_everything_and_take_a_correction_that_history_can_filter_on(on_call, slack):
    commands = (*(Command(f"{LOGS} --since={number}h", "Look") for number in range(6)), Command(RAISE, "Mend", True))
    log = "\n".join(f"line {number} <!channel>" for number in range(30))
    change, message = on_call.post("detailed", commands=commands, log=log)
    dialog = slack.click(message, "Details").view()
    assert (code_blocks(dialog.blocks), dialog.alerts) == ([log, *(each.command for each in commands)], [])
    assert "the chief is healthy" in dialog.visible_text()
    slack.click(dialog, "Mark diagnosis wrong")
    shows(dialog, "Diagnosis marked wrong by dana")
    slack.submit(dialog, "a leak in the loader").wait()
    wait_until(lambda: len(on_call.acts(change)) == 2)
    shows(message, "Diagnosis marked wrong by dana")
    (found,) = json.loads(on_call.run("incidents", "--wrong", "--json").stdout)["incidents"]
    assert (found["name"], found["marked_wrong"]["note"]) == ("detailed", "a leak in the loader")
    assert ask(slack, "history --wrong").startswith("1 incident\n🟠 TFJob vision/detailed")


def test_details_come_as_a_private_message_when_no_dialog_opens_and_its_buttons_work(on_call, slack):
    _, message = on_call.post("fallback")
    slack.fail("views.open", "expired_trigger_id")
    answer = slack.click(message, "Details").answer()
    assert (answer.ephemeral, "From the log" in answer.visible_text()) == (True, True)
    slack.click(answer, "Acknowledge")
    shows(answer, "Acknowledged by dana")
    shows(message, "Acknowledged by dana")


def test_a_digest_opens_each_of_its_lines_and_is_acknowledged_at_once(on_call, slack):
    changes = [opened(f"lesser-{number}", severity="info") for number in range(3)]
    on_call.commit(*changes)
    digest = wait_until(lambda: next((each for each in slack.messages if "digest" in each.text), None))
    assert "vision/lesser-1" in slack.click(digest, "Details", "lesser-1").view().visible_text()
    assert slack.click(digest, "Acknowledge all").answer().text == "You have acknowledged 3 incidents."
    wait_until(lambda: digest.visible_text().count("acknowledged by dana") == 3)
    assert digest.buttons() == ["Details"]


def test_the_open_list_history_and_show(on_call, slack):
    now = time.time()
    over = opened("past", subject=Ref("batch", "Job", "ads", "past"), opened_at=now - 7_200, updated_at=now - 7_200)
    on_call.commit(over, then(over, "resolved"))
    change, _ = on_call.post("listed")
    listing = slack.command("").answer()
    assert (listing.ephemeral, "vision/listed" in listing.visible_text(), "past" in listing.visible_text()) == (
        True,
        True,
        False,
    )
    assert "runs out of memory" in slack.click(listing, "Details", "listed").view().visible_text()
    assert ask(slack, "history -n ads \u2014since 3h --kind \u201cjob\u201d").startswith("1 incident\n✅ Job ads/past")
    assert ask(slack, "history -n ads --since 1h") == "0 incidents"
    assert ask(slack, "history --limit 1").startswith("The newest 1 incident\n")
    assert code_blocks(slack.command(f"show `{change.incident.id[:6]}`").answer().blocks)[1:] == [LOGS, RAISE]


def test_the_report_and_grouped_history(on_call, slack):
    now = time.time()
    on_call.commit(opened("counted", subject=Ref("", "Job", "counted", "a"), opened_at=now, updated_at=now, onset=now))
    assert "1 incident" in ask(slack, "report this -n counted")
    assert ask(slack, "history memory -n count* --by cause") == "Incidents by cause\noom-killed: 1, 1 open"
    assert "is not understood" in ask(slack, "report --colour red")


def test_why_leads_from_a_part_to_the_larger_fault(on_call, slack):
    node = opened("gpu-7", subject=Ref("", "Node", "", "gpu-7"), title="is not ready")
    run = {"labels": {"pipeline/runid": "0b1c-run"}, "pods": ("victim-step-1",)}
    victim = opened("victim", parent=node.incident.id, **run)
    on_call.commit(node, victim, then(victim, "updated", pods=()))
    for name in ("victim", "vision/victim-step-1", "pod victim-step-1", "0b1c-run", "victim-step-999"):
        answer = ask(slack, f"why {name}")
        assert ("because of this larger fault" in answer, "Node gpu-7 is not ready" in answer) == (True, True)
    assert "may belong" in answer
    assert ask(slack, "why nothing-at-all") == "No incident involves 'nothing-at-all'. That does not prove it healthy."


def test_silences_and_the_handover(on_call, slack):
    asked = slack.command("silence name=hushed,other 2h don't wake <!channel>")
    answer = asked.answer()
    asked.repeat().wait()
    announcement = wait_until(lambda: next((each for each in slack.messages if "don't wake" in each.text), None))
    assert (answer.ephemeral, answer.alerts, announcement.alerts) == (True, [], [])
    (id,) = re.findall(r"Silence (\w+) on name=hushed,other", ask(slack, "silence list"))
    ask(slack, "silence name=elsewhere 23h")
    on_call.commit(opened("hushed"))
    change, _ = on_call.post("asleep")
    assert "Snoozed by dana" in ask(slack, f"snooze {change.incident.id} 4h after lunch")
    done, _ = on_call.post("done")
    assert "Resolved by dana" in ask(slack, f"resolve {done.incident.id}")
    assert not any("/hushed" in message.text for message in slack.messages)
    order = (
        r"1 silence about to end.*\nOpen\n.*\nSnoozed\n.*asleep.*\nResolved in .*done.*within 12 hours\n.*hushed.*Other"
    )
    assert re.search(order, ask(slack, "handover"), re.DOTALL)
    assert "was ended by dana" in ask(slack, f"silence end {id}")
    wait_until(lambda: any("/hushed" in message.text for message in slack.messages))


@pytest.mark.parametrize(
    ("text", "expected"),
    [
        ("help", "/firstfault why NAME"),
        ("frobnicate <!here>", "is not understood"),
        ("show", "is not understood"),
        ("show zzz", "No incident has the id 'zzz'"),
        ("history --severity dire", "'dire' is not one of"),
        ("history --db other.db", "No such option"),
        ("history --help", "The filters are --state, --since"),
        ("history --name 'open", "No closing quotation"),
        ("history --since soon", "is not a time"),
        ("silence 2h", "needs a few matchers"),
        ("silence colour=red 2h", "nothing can be matched by 'colour'"),
        ("silence cause=oom 2h", "there is no cause 'oom'"),
        ("silence kind=Job 2h namespace=ads", "comes too late"),
        ("silence kind=Job upgrade", "does not say for how long"),
        ("silence end nothing", "No silence has the id"),
    ],
)
def test_help_and_mistakes_get_a_private_answer(on_call, slack, text, expected):
    answer = slack.command(text).answer()
    assert expected in answer.visible_text()
    assert (answer.ephemeral, answer.alerts, on_call.db in answer.visible_text()) == (True, [], False)


def test_only_those_who_are_listed_may_act(on_call, slack):
    guest = slack.people["guest"]
    change, message = on_call.post("guarded")
    refusals = [slack.click(message, "Resolve", user=guest).answer().text]
    refusals += [ask(slack, text, user=guest) for text in (f"ack {change.incident.id}", "silence kind=Job 1h")]
    dialog = slack.click(message, "Details", user=guest).view()
    slack.click(dialog, "Mark diagnosis wrong")
    shows(dialog, "You may look, but not act")
    assert (["You may look, but not act" in each for each in refusals], on_call.acts(change)) == ([True] * 3, [])
    assert "guarded" in message.text


def test_a_channel_queries_and_silences_only_its_own_namespaces(on_call, slack):
    team, unlisted = ({"channel": slack.channels[name]} for name in ("team", "unlisted"))
    theirs = opened("theirs", subject=Ref("batch", "Job", "team-a", "theirs"))
    on_call.commit(theirs)
    change, _ = on_call.post("private")
    wide = re.search(r"Silence (\w+)", ask(slack, "silence name=wide 1h"))[1]
    for text in ("", "history", "handover", "why theirs", f"show {theirs.incident.id}"):
        answer = ask(slack, text, **team)
        assert ("team-a/theirs" in answer, "vision/" in answer, "wide" in answer) == (True, False, False)
        assert "team-a" not in ask(slack, text, **unlisted)
    for text in (f"show {change.incident.id}", f"ack {change.incident.id}", "why private", f"silence end {wide}"):
        assert re.match(r"No (incident|silence) .* that this channel may query", ask(slack, text, **team))
    for matchers in ("kind=Job", "namespace=*", "namespace=speech,vision", "namespace!=speech", "namespace=t*"):
        assert "must have namespace=" in ask(slack, f"silence {matchers} 1h", **team)
    assert "It covers 1 open incident" in ask(slack, "silence namespace=team-a 1h", **team)


def test_an_act_on_the_command_line_shows_in_slack(on_call, slack):
    change, message = on_call.post("typed")
    assert on_call.run("ack", change.incident.id, "--as", "sam").returncode == 0
    shows(message, "Acknowledged by sam")


def test_the_manuals_commands_are_understood(on_call, slack):
    change, _ = on_call.post("documented", subject=Ref("apps", "Deployment", "vision", "documented"))
    blanks = {"ID": change.incident.id, "NAMESPACE": "vision", "NAME": "documented", "WEEK": "this", "CLUSTER": "prod"}
    for line in example("/firstfault handover").splitlines():
        typed = re.sub(r"[][]|  +\(.*", "", line.removeprefix("/firstfault "))
        answer = ask(slack, re.sub("|".join(blanks), lambda blank: blanks[blank[0]], typed))
        assert not re.search("not understood|The filters are|Give ", answer), typed

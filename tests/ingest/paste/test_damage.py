import html
import re
from pathlib import Path

import pytest
import yaml
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from firstfault.pipeline.sources import diagnose
from firstfault.settings import Settings
from ingest.files import limits
from ingest.files.opening import InputError
from ingest.files.source import Playback
from ingest.kinds import Catalog
from tests.support.objects import START, backing_off, pod

SESSION = Path(__file__).with_name("session.txt").read_text()
QUICK = settings(max_examples=60, suppress_health_check=[HealthCheck.function_scoped_fixture])


def each_line(change):
    return lambda text: "\n".join(map(change, text.split("\n")))


LAYOUTS = [str, each_line(str.strip), each_line(lambda line: " ".join(line.split())), each_line("    {}".format)]
SPACES = [str, lambda text: text.replace(" ", "\xa0"), lambda text: re.sub("  +", "\t", text)]
DRESSINGS = [
    lambda text: f"```console\n{text}```\nThanks!",
    each_line("> {}".format),
    each_line("\x1b[32m{}\x1b[0m  ".format),
    lambda text: html.escape(text, quote=False),
    lambda text: re.sub('"(.*?)"', "\u201c\\1\u201d", text),
]
NEWLINES = ["\n", "\r\n", "\r", "\r\r\n"]
ENCODINGS = ["utf-8", "utf-8-sig", "utf-16", "utf-32", "cp1252"]


@given(
    st.sampled_from(LAYOUTS),
    st.sampled_from(SPACES),
    st.sets(st.sampled_from(range(len(DRESSINGS)))),
    st.sampled_from(NEWLINES),
    st.sampled_from(ENCODINGS),
)
@QUICK
def test_the_ways_that_pastes_get_damaged_change_no_signal(read, layout, spaces, dressings, newline, encoding):
    text = spaces(layout(SESSION))
    for index in sorted(dressings):
        text = DRESSINGS[index](text)
    damaged = read(text.replace("\n", newline).encode(encoding))
    assert (damaged.signals, damaged.warnings) == (read(SESSION).signals, [])


def incidents_in(text, folder):
    """Returns each incident's subject and cause. A refusal raises `InputError`."""
    (folder / "paste").write_bytes(text.encode(errors="surrogatepass"))
    warnings = []
    incidents = diagnose(Playback([folder / "paste"], Catalog(), warnings.append), Settings())
    assert all(incident.summary for incident in incidents)
    assert not any("\n" in warning or "swordfish" in warning for warning in warnings)
    return {(incident.subject.name, incident.cause) for incident in incidents}


INCIDENTS = {("asr", "app-error"), ("tts", "insufficient-gpu")}
# The lines that alone show an owner, the pending pod, its cause, or the time of the paste.
ESSENTIAL = re.compile(
    r"NAME +READY|tts-worker-0|Name: +asr|Start Time:|Controlled By:|API Version: +kubeflow|2m8s +Warning"
)
LINE_DAMAGE = {
    "dropped": lambda line: [],
    "doubled": lambda line: [line, line],
    "cut": lambda line: [line[: len(line) // 2]],
    "wrapped": lambda line: [line[: len(line) // 2], line[len(line) // 2 :]],
    "remarked on": lambda line: [line, "any idea why?"],
}


@pytest.mark.parametrize("damage", LINE_DAMAGE)
def test_a_paste_with_any_one_line_damaged_still_gives_its_incidents(tmp_path, damage):
    lines = SESSION.split("\n")
    for index, line in enumerate(lines):
        damaged = LINE_DAMAGE[damage](line)
        found = incidents_in("\n".join([*lines[:index], *damaged, *lines[index + 1 :]]), tmp_path)
        found.discard(("vad", "unexplained"))  # One table row is all that shows it.
        if line in damaged or not ESSENTIAL.match(line):
            assert found == INCIDENTS, line
        else:  # Both workloads are still reported, one of them by its pod or with a vaguer cause.
            assert sorted(name[:3] for name, _ in found) == ["asr", "tts"], line
            assert found & INCIDENTS, line


MANIFEST = yaml.safe_dump(pod("web", backing_off(START)))
PIECES = [
    "",
    ":",
    "```",
    "{",
    "- ",
    "Name:",
    "Events:",
    "Status:",
    "$ kubectl logs ",
    "9" * 30,
    "99999y",
    "/",
    "\ud800",
]


@given(st.randoms(use_true_random=True))
@QUICK
def test_arbitrary_damage_gives_no_traceback_and_no_refusal(tmp_path, random):
    lines = random.choice(LAYOUTS)(SESSION + MANIFEST).split("\n")
    amount = random.choice([3, 20, 80])
    for _ in range(amount):
        index, other = random.randrange(len(lines)), random.choice(lines)
        cut = random.randrange(len(lines[index]) + 1)
        start, end = lines[index][:cut], lines[index][cut:]
        lines[index : index + 1] = random.choice(
            [[], [other], [start], [start, end], [start + other], [start + random.choice(PIECES) + end]]
        )
    found = incidents_in("\n".join(lines), tmp_path)
    if amount < 80:
        assert any(name.startswith(("asr", "tts")) for name, _ in found)


@pytest.mark.parametrize("filler", [" ", "a", "1", "> ", "a ", "- ", "1m ", "A ", '"', "\x1b[", "Name:\n", "{\n"])
@pytest.mark.parametrize("start", ["", "Warning X 1m ", "NAME ", "Name: x\nTolerations: ", "Kind: X\nStatus:\n  "])
def test_long_repetitive_text_is_read_through(read, start, filler):
    """A pattern or a loop that is quadratic would not get through this within the suite's time limit."""
    repeats = 5_000 if "\n" in filler else 200_000
    text = f"web 1/1 Running 0 5m\n$ kubectl describe tfjob x\n{start}{filler * repeats}!"
    assert read(text.encode()).objects["web"].ready


def test_of_very_many_rows_for_one_object_the_latest_are_merged_with_its_description(read):
    description = "Name: web\nNamespace: default\nLabels: team=ml\nNode: a/10.0.0.1\nStatus: Running\n"
    rows = "".join(f"web 1/1 Running 0 5m turn{number}=x\n" for number in range(1000))
    labels = (
        read(f"{description}$ kubectl get pods -w\nNAME READY STATUS RESTARTS AGE LABELS\n{rows}").objects["web"].labels
    )
    assert set(labels) == {"team", *(f"turn{number}" for number in range(950, 1000))}


def test_an_owner_is_found_among_very_many_namesakes(read):
    """Trying each namesake for each pod would not get through this within the suite's time limit."""
    rows = (f"5m Normal Synced Kind{number}/web a\n5m Normal Pulled pod/web-{number} a\n" for number in range(10_000))
    assert (
        read("".join(rows) + "5m Normal Synced statefulset/web a").links["Pod default/web-7"]
        == "StatefulSet default/web"
    )


def test_an_impossible_age_does_not_set_the_pastes_moment(read):
    description = (
        "Name: web\nNamespace: ml\nNode: a/10.0.0.1\nStart Time: Tue, 25 Apr 2023 09:04:12 +0000\nStatus: Running\n"
    )
    assert read(f"{description}$ kubectl get pods\nweb 1/1 Running 0 99999y", until=None).now < START


def test_too_much_text_is_refused(read, monkeypatch):
    monkeypatch.setattr(limits, "MOST_AT_ONCE", 2**20)
    with pytest.raises(InputError, match="terminal text of over 1 MiB"):
        read("prose\n" * 2**18)


def test_deep_json_in_a_paste_is_named_and_passed_over(read):
    reading = read('web 1/1 Running 0 5m\n{"kind": "Pod", "spec": ' + "[" * 500 + "]" * 500 + "}")
    assert (list(reading.objects), "nested too deeply" in reading.warnings[0]) == (["web"], True)

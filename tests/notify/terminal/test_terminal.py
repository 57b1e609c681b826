import io

import pytest
from rich.console import Console

from correlate.incident import Command, Ref
from correlate.text import count
from notify.terminal.render import render_incident
from notify.wording import duration
from tests.support.incidents import LOGS, RAISE, incident, opened, then


def shown(one, *, width=100, terminal=False, **options):
    output = io.StringIO()
    Console(file=output, width=width, force_terminal=terminal).print(render_incident(one, **options))
    return output.getvalue()


def test_the_short_form():
    assert shown(incident(affected=(Ref("batch", "Job", "ml", "a"),), gpus=8)).splitlines() == [
        "TFJob vision/mnist runs out of memory",
        "  warning · owner · prod · since 2026-12-21 09:12 UTC · holds 8 GPUs · id 63af3a9e54",
        "  2 of 3 pods are killed at their limit of 2Gi.",
        "  The container needs more memory than its limit allows.",
        "  - worker-0 exited with 137 (OOMKilled)",
        "  - 5 restarts",
        "  - limit 2Gi",
        "  - and 1 more",
        "  Affected: Job ml/a",
        "  Read the last run's output:",
        f"    {LOGS}",
        "  [changes the cluster] Raise the limit:",
        f"    {RAISE}",
    ]


def test_the_full_form_adds_evidence_log_and_tree():
    text = shown(incident(), full=True)
    for part in (
        "- the chief is healthy",
        "| epoch 1\n    | Killed",
        "TFJob mnist\n      Pod mnist-worker-0 (failing)",
    ):
        assert part in text


@pytest.mark.parametrize("terminal", [False, True])
def test_a_narrow_terminal_wraps_prose_but_cuts_no_word_and_no_command(terminal):
    image = "registry.example/a-team-with-a-long-name/trainer:2026-12-21"
    text = shown(incident(summary=f"It cannot pull {image} at all."), width=30, terminal=terminal)
    assert LOGS in text
    assert RAISE in text
    assert image in text
    assert incident().explanation not in text


def test_cluster_text_is_not_markup():
    assert "[bold]a[/nothing] :smile: red" in shown(incident(summary="[bold]a[/nothing] :smile: \x1b[31mred"))


def test_a_command_that_cannot_be_shown_exactly_is_left_out():
    text = shown(incident(commands=(Command("kubectl get 'a\x1b[2K\nb'", "Look"),)))
    assert "kubectl" not in text
    assert "left out" in text


def test_the_sink_prints_the_incident_and_then_a_line_for_each_piece_of_news(terminal):
    terminal.send(change := opened())
    assert terminal.output.getvalue() == f"2026-12-21 09:14:07 UTC opened\n{shown(incident())}\n"
    start = terminal.output.tell()
    for kind, fields in [("updated", {"summary": "More."}), ("absorbed", {"parent": "aaaaaaaaaa"}), ("resolved", {})]:
        change = then(change, kind, **fields)
        assert terminal.send(change) == 0
    assert terminal.output.getvalue()[start:].splitlines() == [
        "2026-12-21 09:16:07 UTC absorbed TFJob vision/mnist (63af3a9e54): It is absorbed.",
        "2026-12-21 09:17:07 UTC resolved TFJob vision/mnist (63af3a9e54): It is resolved.",
    ]


def test_the_sink_prints_an_inventory_under_one_heading(terminal):
    terminal.send(opened("a", "inventory"), opened("b", "inventory"))
    terminal.send(then(opened("a"), "resolved"))
    text = terminal.output.getvalue()
    assert text.startswith("2026-12-21 09:14:07 UTC 2 faults were already there")
    assert (text.count(LOGS), text.count("resolved TFJob vision/a")) == (2, 1)


def test_durations_read_naturally():
    seconds = [-5, 59.4, 60, 3_600, 3_725, 86_400, 180_000]
    assert list(map(duration, seconds)) == ["0 s", "59 s", "1 min", "1 h", "1 h 2 min", "1 d", "2 d 2 h"]


def test_a_count_is_written_out_however_large():
    assert [count(each, "GPU") for each in (0.5, 1.0, 1_234_567)] == ["0.5 GPUs", "1 GPU", "1,234,567 GPUs"]

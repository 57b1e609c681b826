"""The manual's samples of output are what the program prints. Others are checked where their faults are tested."""

import json
from importlib import resources

from tests.support.examples import assert_printed, example
from tests.support.objects import START, condition, obj, stamp, with_conditions
from tests.support.program import run


def test_the_readme_shows_a_whole_incident_as_the_demo_prints_it(demo_run):
    assert example("id b2017a41db").strip() in demo_run.printed.split("\n\n")


def test_the_table_of_status():
    shown = run("status", "--from", resources.files("firstfault") / "demo.jsonl.gz").stdout
    assert_printed(example("Training: 1 broken"), shown)


def test_what_is_undecided():
    model = with_conditions(obj("InferenceService", "scorer", namespace="fraud"), condition("Ready", status="False"))
    job = with_conditions(obj("PyTorchJob", "pretrain", namespace="nlp"), condition("Running"))
    shown = run("explain", "-", "--now", stamp(START + 300), input=json.dumps([model, job])).stdout
    assert_printed(example("Inside a grace period:"), shown)


def test_the_line_of_a_recording_is_read():
    done = run("replay", "-", input=example('"type": "MODIFIED"'))
    assert (done.returncode, done.stdout, done.stderr) == (0, "No incident.\n", "")


def test_the_problems_of_a_settings_file(home):
    (home / "firstfault.yaml").write_text("cluster: prod\ntimezone: PST\nescalation:\n  steps: []\n  remind_after: 15")
    command, _, sample = example("$ firstfault config check").partition("\n")
    assert run(*command.split()[2:]).stdout == sample

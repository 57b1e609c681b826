"""`firstfault ingest FILE` against a real Kafka."""

import json
from pathlib import Path

import firstfault
from ingest.files.source import Playback
from ingest.kafka.batches import decode
from ingest.kinds import Catalog
from tests.support.program import run

DEMO = Path(firstfault.__file__).with_name("demo.jsonl.gz")


def test_with_logs_off_no_container_output_reaches_kafka(kafka, home):
    topic, line = kafka.new_topic(), "No model found in churn/v7"
    settings = {"logs": {"enabled": False}, "kafka": {"brokers": kafka.brokers, "topic": topic}}
    (home / "firstfault.yaml").write_text(json.dumps(settings))
    assert line in repr(list(Playback([DEMO], Catalog(), print).signals()))
    assert run("ingest", DEMO).returncode == 0
    sent = repr([decode(record.value) for record in kafka.records(topic)])
    assert ("churn-predictor" in sent, line in sent) == (True, False)


def test_a_recording_arrives_whole_and_sending_it_again_is_a_repeat(kafka, home):
    topic = kafka.new_topic()
    (home / "firstfault.yaml").write_text(
        json.dumps({"cluster": "live", "kafka": {"brokers": kafka.brokers, "topic": topic}})
    )
    playback = Playback([DEMO], Catalog(), print)
    signals = list(playback.signals())

    done = run("ingest", DEMO)
    assert (done.returncode, done.stderr) == (0, "")
    assert f"signals of {playback.name} to {topic}" in done.stdout
    records = kafka.records(topic)
    batches = [decode(each.value) for each in records]
    assert [signal for batch in batches for signal in batch.signals] == signals
    assert [(each.sequence, each.last) for each in batches] == [(n, n == len(batches) - 1) for n in range(len(batches))]
    assert {(each.cluster, each.session, each.recording) for each in batches} == {
        (playback.name, batches[0].session, True)
    }
    assert {(each.key, each.partition) for each in records} == {(playback.name.encode(), records[0].partition)}

    assert run("ingest", DEMO, "--cluster", playback.name).returncode == 0
    assert [decode(each.value) for each in kafka.records(topic)] == 2 * batches


def test_a_snapshot_is_refused(kafka):
    pod = {
        "apiVersion": "v1",
        "kind": "Pod",
        "metadata": {"name": "a", "namespace": "b"},
        "status": {"phase": "Pending"},
    }
    done = run("ingest", "-", input=json.dumps(pod), env={"FIRSTFAULT_KAFKA": kafka.brokers})
    assert (done.returncode, done.stderr.count("\n")) == (2, 1)
    assert "snapshot" in done.stderr

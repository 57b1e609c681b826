from tests.support.program import run


def test_doctor_tries_kafka_and_redis_where_they_are_set(kafka, redis, home):
    (home / "firstfault.yaml").write_text(f"kafka: {{topic: {kafka.new_topic()}}}")
    env = {"FIRSTFAULT_KAFKA": kafka.brokers, "FIRSTFAULT_REDIS": redis.url}
    said = run("doctor", "--kubeconfig", home / "none", env=env).stdout
    assert ("Kafka\n  ok" in said, "Redis\n  ok" in said) == (True, True)
    assert "the first start can create" in said
    env["FIRSTFAULT_REDIS"] = "redis://:secret@127.0.0.1:1"
    said = run("doctor", "--kubeconfig", home / "none", env=env).stdout
    assert ("Redis\n  FAIL" in said, "secret" in said) == (True, False)
    assert "the first start can create" in said  # The first run has created nothing.

"""TLS and logins, on real servers."""

import json
from pathlib import Path

import msgspec
import psycopg
import pytest
from aiokafka import AIOKafkaProducer
from faust.transport.drivers.aiokafka import credentials_to_aiokafka_auth
from msgspec.structs import replace
from psycopg import sql

from firstfault.errors import Refusal, UsageError
from firstfault.fleet.kafka_client import aiokafka_options, ensure_topics, faust_credentials
from firstfault.fleet.producer import Producer
from firstfault.fleet.redis.client import Redis
from firstfault.fleet.redis.state import Lease, is_alive
from firstfault.settings.sections import KafkaSettings, RedisSettings
from ingest.kafka.batches import Batch, encode
from ingest.signals import Tick
from storage.errors import StorageError
from storage.store import Store
from tests.support import kafka as kafka_support
from tests.support import postgres as postgres_support
from tests.support import redis_server as redis_support
from tests.support.certificates import certificates
from tests.support.program import run
from tests.support.waiting import wait_until

WRONG = "not-the-secret"


@pytest.fixture
def secure_kafka(kafka, monkeypatch):
    monkeypatch.setenv("FIRSTFAULT_KAFKA_PASSWORD", kafka_support.PASSWORD)
    login = {"sasl": "SCRAM-SHA-512", "username": kafka_support.USERNAME, "tls": True, "ca_file": kafka.ca_file}
    return KafkaSettings(brokers=kafka.secure_brokers, topic=kafka.new_topic(), partitions=1, **login)


@pytest.fixture(scope="module")
def secure_redis(tmp_path_factory, needs_server):
    with redis_support.redis_server(tmp_path_factory.mktemp("redis"), secure=True) as server:
        yield RedisSettings(url=server.url, ca_file=server.ca_file)


@pytest.mark.parametrize("mechanism", ["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512"])
async def test_kafka_with_tls_and_sasl(kafka, secure_kafka, mechanism, monkeypatch):
    settings = replace(secure_kafka, sasl=mechanism)
    sender, batch = Producer(settings), Batch(cluster="a", session="s", sequence=0, signals=[Tick(1)])
    await sender.send(batch)
    await sender.close()
    as_faust = credentials_to_aiokafka_auth(faust_credentials(settings))
    async with AIOKafkaProducer(bootstrap_servers=settings.brokers, **as_faust) as producer:
        await producer.send_and_wait(settings.topic, b"faust")
    assert [each.value for each in kafka.records(settings.topic)] == [encode(batch), b"faust"]

    monkeypatch.setenv("FIRSTFAULT_KAFKA_PASSWORD", WRONG)
    with pytest.raises(Refusal, match="refuses the login"):
        await Producer(settings).send(batch)


async def test_kafka_with_an_unknown_certificate_or_without_sasl(kafka, secure_kafka):
    with pytest.raises(Refusal, match="not trusted"):
        await ensure_topics(replace(secure_kafka, ca_file=None))
    with pytest.raises(Refusal, match="does not offer SASL"):
        await ensure_topics(replace(secure_kafka, brokers=kafka.brokers, tls=False, ca_file=None))


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"brokers": None}, "needs Kafka's brokers"),
        ({"brokers": f"user:{WRONG}@kafka:9092"}, "cannot be read"),
        ({"brokers": "kafka:9092,kafka"}, "cannot be read"),
        ({"tls": True, "ca_file": "~/missing.pem"}, "missing.pem cannot be read"),
        ({"username": "a", "sasl": "PLAIN"}, "FIRSTFAULT_KAFKA_PASSWORD"),
    ],
)
def test_kafka_settings_that_cannot_work(settings, words):
    with pytest.raises(UsageError, match=words) as caught:
        aiokafka_options(KafkaSettings(**{"brokers": "kafka:9092"} | settings))
    assert WRONG not in str(caught.value)


def test_redis_with_tls_and_a_password(secure_redis, monkeypatch):
    with pytest.raises(Refusal, match="refuses the login"):
        is_alive(Redis(secure_redis), "a")
    monkeypatch.setenv("FIRSTFAULT_REDIS_PASSWORD", redis_support.PASSWORD)
    assert Lease(Redis(secure_redis), "a", 3600).hold()
    assert is_alive(Redis(secure_redis), "a")
    with pytest.raises(Refusal, match="not trusted"):
        is_alive(Redis(replace(secure_redis, ca_file=None)), "a")
    with pytest.raises(UsageError, match="cannot be read"):
        Redis(replace(secure_redis, ca_file="~/missing.pem"))


@pytest.mark.parametrize("server", ["Kafka", "Redis"])
def test_a_wrong_password_ends_ingest_with_one_line(cluster, secure_kafka, secure_redis, home, server):
    (home / "firstfault.yaml").write_text(
        json.dumps(msgspec.to_builtins({"kafka": secure_kafka, "redis": secure_redis}))
    )
    variable = f"FIRSTFAULT_{server.upper()}_PASSWORD"
    done = run("ingest", "--cluster", "a", "--kubeconfig", cluster.kubeconfig, env={variable: WRONG})
    assert (done.returncode, done.stderr.count("\n")) == (1, 1), done.stderr
    assert done.stderr.startswith(f"firstfault: {server} at 127.0.0.1:")
    assert variable in done.stderr
    assert WRONG not in done.stderr


def turn_on_tls(server, folder: Path):
    """Through SQL, which also reaches a server in a container."""
    with psycopg.connect(server.url, autocommit=True) as connection:
        for source, target in (("server.pem", "server.crt"), ("server.key", "server.key")):
            copy = sql.SQL("COPY (SELECT unnest({}::text[])) TO PROGRAM {}")
            connection.execute(copy.format((folder / source).read_text().splitlines(), f"umask 077; cat > {target}"))
        connection.execute("ALTER SYSTEM SET ssl = on")
        connection.execute("SELECT pg_reload_conf()")
        wait_until(lambda: connection.execute("SHOW ssl").fetchone() == ("on",), "TLS to be on")


@pytest.mark.usefixtures("needs_server")
def test_postgres_with_tls_and_a_password(tmp_path):
    ca_file, stranger = certificates(tmp_path)[0], certificates(tmp_path / "other")[0]
    with postgres_support.postgres_server() as server:
        turn_on_tls(server, tmp_path)
        url = f"{server.url}?sslmode=verify-full&sslrootcert={ca_file}"
        with Store.open(url) as store:
            store.commit("a", [], watched_until=1000)
            assert store.watched_until("a") == 1000
        for wrong, words in (
            (url.replace(ca_file, stranger), "certificate"),
            (url.replace(postgres_support.PASSWORD, WRONG), "password"),
        ):
            with pytest.raises(StorageError, match=words) as caught, Store.open(wrong):
                pass
            assert not any(each in str(caught.value) for each in (WRONG, postgres_support.PASSWORD, "\n"))

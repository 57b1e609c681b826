"""The real servers of fleet mode. A test that stops one starts it again."""

import pytest

from tests.support.kafka import kafka_server
from tests.support.redis_server import redis_server


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, needs_server):
    with kafka_server(tmp_path_factory.mktemp("kafka")) as server:
        yield server


@pytest.fixture(scope="session")
def redis(tmp_path_factory, needs_server):
    with redis_server(tmp_path_factory.mktemp("redis")) as server:
        yield server

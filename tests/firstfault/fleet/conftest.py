"""The real Kafka of fleet mode. A test that stops it starts it again."""

import pytest

from tests.support.kafka import kafka_server


@pytest.fixture(scope="session")
def kafka(tmp_path_factory, needs_server):
    with kafka_server(tmp_path_factory.mktemp("kafka")) as server:
        yield server

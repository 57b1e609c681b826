import pytest

from tests.support.api_proxy import api_proxy


@pytest.fixture
def namespace(cluster):
    name = cluster.namespace()
    yield name
    # Broken pods left behind would be incidents in other tests that watch the whole cluster.
    cluster.delete_pods(name)


@pytest.fixture
async def proxy(cluster, tmp_path):
    async with api_proxy(cluster.kubeconfig, tmp_path) as running:
        yield running

import shutil
import time
from contextlib import AsyncExitStack

import msgspec
import pytest
from aiohttp.test_utils import TestClient, TestServer

from firstfault.roles.serve import page_probes
from firstfault.runtime.probes import application
from firstfault.settings import Settings
from firstfault.web.access import Access
from firstfault.web.app import mount
from storage.store import Store
from tests.support.incidents import opened


@pytest.fixture
def store(request, home, migrated, migrated_sqlite):
    is_postgres = getattr(request, "param", "") == "postgresql"
    url = migrated("postgresql") if is_postgres else str(shutil.copy(migrated_sqlite, home / "private-name.db"))
    with Store.open(url) as store:
        yield store


@pytest.fixture
def mnist(store):
    store.commit("prod", [change := opened()], watched_until=time.time())
    return change


@pytest.fixture
async def site(store):
    """Gives a client. The server is on loopback, whatever `host` the access rules are told."""
    async with AsyncExitStack() as stack:

        async def start(host="127.0.0.1", health=None, **values):
            settings = msgspec.convert(values, Settings)
            access = Access(settings.web, host)
            app = application(page_probes(store), lambda app: mount(app, store, settings, access, health))
            return await stack.enter_async_context(TestClient(TestServer(app, host="127.0.0.1")))

        yield start

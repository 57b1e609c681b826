import pytest

from storage.store import Store
from tests.support.fake_slack import FakeSlack


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path):
    """An empty database of each kind."""
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/firstfault.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(url):
    with Store.open(url) as store:
        yield store


@pytest.fixture
def slack():
    with FakeSlack() as slack:
        yield slack

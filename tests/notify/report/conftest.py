import pytest

from storage.store import Store
from tests.support.fake_slack import FakeSlack


@pytest.fixture
def store(url):
    """On both databases, unlike the tests of delivery."""
    with Store.open(url) as store:
        yield store


@pytest.fixture
def slack():
    with FakeSlack() as slack:
        yield slack

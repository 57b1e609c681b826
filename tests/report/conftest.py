import pytest

from tests.support.fake_slack import FakeSlack


@pytest.fixture
def slack():
    with FakeSlack() as slack:
        yield slack

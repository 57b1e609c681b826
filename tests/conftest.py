"""What every test shares: isolation from the machine, the real servers, and the rule on skips."""

import gc
import os
import shutil
import tempfile
from collections.abc import Generator, Iterator
from pathlib import Path
from types import SimpleNamespace

import pytest
from hypothesis import settings

from storage.store import Store
from tests.support.ambient import ambient_names, home_at
from tests.support.compiled_sql import share_compiled_sql
from tests.support.control_plane import ControlPlane, control_plane
from tests.support.postgres import postgres_server
from tests.support.program import run
from tests.support.redis_server import redis_server

pytest_plugins = ["tests.support.selection"]

NO_SKIP = "FIRSTFAULT_TEST_NO_SKIP"
_SKIPS_FAIL = os.environ.get(NO_SKIP) == "1"

settings.register_profile("repeatable", derandomize=True, database=None, deadline=None)
settings.load_profile("repeatable")
share_compiled_sql()


def pytest_collection_finish() -> None:
    gc.freeze()  # Or every full collection would walk all the tests and modules.
    gc.set_threshold(20_000)  # The usual 700 cost a twelfth of the time.


def _move_home(patch: pytest.MonkeyPatch, home: Path) -> None:
    for name, value in home_at(home).items():
        patch.setenv(name, value)


@pytest.fixture(scope="session", autouse=True)
def ambient_environment(tmp_path_factory: pytest.TempPathFactory) -> Iterator[dict[str, str]]:
    """Hides the user's cluster, Slack, database and proxies, from fixtures of wide scope too.

    Its value is the environment as it was, for a test that runs a package installer.
    """
    original = dict(os.environ)
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("DOCKER_CONFIG", original.get("DOCKER_CONFIG", str(Path.home() / ".docker")))
        for name in set(ambient_names(original)) - {NO_SKIP}:
            patch.delenv(name)
        _move_home(patch, tmp_path_factory.mktemp("home"))
        yield original


@pytest.fixture(scope="session")
def homes(tmp_path_factory: pytest.TempPathFactory) -> Path:
    """Holds the home directories apart, since pytest lists all of its own folder each time that it adds to it."""
    return tmp_path_factory.mktemp("homes")


@pytest.fixture(autouse=True)
def home(homes: Path, monkeypatch: pytest.MonkeyPatch) -> Path:
    """An empty home directory for each test."""
    path = Path(tempfile.mkdtemp(dir=homes))
    _move_home(monkeypatch, path)
    return path


@pytest.fixture(scope="session")
def cluster(tmp_path_factory: pytest.TempPathFactory, needs_server: None) -> Iterator[ControlPlane]:
    with control_plane(tmp_path_factory.mktemp("control-plane")) as plane:
        yield plane


@pytest.fixture(scope="session")
def postgres(needs_server):
    with postgres_server() as server:
        yield server


@pytest.fixture(scope="session")
def migrated_sqlite(tmp_path_factory):
    with Store.open(path := str(tmp_path_factory.mktemp("migrated") / "firstfault.db")):
        return path


@pytest.fixture(scope="session")
def demo_run(tmp_path_factory):
    """The demo's database, which must be copied before it is changed, and what the demo printed."""
    db = tmp_path_factory.mktemp("demo") / "demo.db"
    (done := run("demo", "--db", db, env={"COLUMNS": "80"})).check_returncode()
    return SimpleNamespace(db=db, printed=done.stdout)


@pytest.fixture(scope="session")
def migrated_postgresql(postgres):
    with Store.open(url := postgres.new_database()):
        return url


@pytest.fixture
def migrated(request, tmp_path):
    """Makes a database of one kind with empty tables. A copy is quicker than migrating."""

    def copy(kind):
        original = request.getfixturevalue(f"migrated_{kind}")
        if kind == "postgresql":
            return request.getfixturevalue("postgres").new_database(like=original)
        return f"sqlite:///{shutil.copy(original, tmp_path)}"

    return copy


@pytest.fixture(params=["sqlite", "postgresql"])
def url(request, tmp_path, migrated):
    """An empty database of each kind. For a test with `store`, it has its tables."""
    if "store" in request.fixturenames:
        return migrated(request.param)
    if request.param == "sqlite":
        return f"sqlite:///{tmp_path}/firstfault.db"
    return request.getfixturevalue("postgres").new_database()


@pytest.fixture
def store(url):
    with Store.open(url) as store:
        yield store


def _fail_if_skipped(report: pytest.TestReport | pytest.CollectReport) -> None:
    if _SKIPS_FAIL and report.skipped and not hasattr(report, "wasxfail"):
        reason = report.longrepr[2] if isinstance(report.longrepr, tuple) else report.longrepr
        report.outcome = "failed"
        report.longrepr = f"{NO_SKIP}=1 allows no skip. {reason}"


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_runtest_makereport() -> Generator[None, pytest.TestReport, pytest.TestReport]:
    report = yield
    _fail_if_skipped(report)
    return report


@pytest.hookimpl(wrapper=True, tryfirst=True)
def pytest_make_collect_report() -> Generator[None, pytest.CollectReport, pytest.CollectReport]:
    report = yield
    _fail_if_skipped(report)
    return report


@pytest.fixture(scope="session")
def redis(tmp_path_factory, needs_server):
    with redis_server(tmp_path_factory.mktemp("redis")) as server:
        yield server

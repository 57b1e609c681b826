"""The package works once installed, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.program import run

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=ROOT / ".tools/bin") or shutil.which("uv")


@pytest.fixture(scope="module")
def call(ambient_environment, needs_server):
    """Runs a command in the machine's own environment, which knows how to reach the package index."""
    if UV is None:
        pytest.skip("uv is not installed; make test installs it")

    def call(*command, cwd):
        done = subprocess.run(list(map(str, command)), env=ambient_environment, cwd=cwd, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout

    return call


@pytest.fixture(scope="module")
def venv(call, tmp_path_factory):
    """Shared, so that the dependencies are installed and compiled once."""
    call(UV, "venv", "--python", sys.executable, ".", cwd=(folder := tmp_path_factory.mktemp("venv")))
    return folder


def wheel(call, scratch):
    """Builds by way of the source distribution, so that one is complete as well."""
    call(UV, "build", "--python", sys.executable, "--out-dir", scratch, ROOT, cwd=scratch)
    return next(scratch.glob("*.whl"))


def git_url(call, scratch):
    """Commits the working tree, without what git ignores, to a new repository."""
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    repository = scratch / "repository"
    for name in call("git", "ls-files", "-z", "--cached", "--others", "--exclude-standard", cwd=ROOT).split("\0"):
        if (ROOT / name).is_file() and not name.startswith("tests/"):
            (repository / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(ROOT / name, repository / name)
    git = ("git", "--git-dir=.git", "-c", "user.name=test", "-c", "user.email=test@example.com")
    for step in ("init", "add --all --force", "commit --no-verify --no-gpg-sign --message=tree"):
        call(*git, "--work-tree=.", *step.split(), cwd=repository)
    return f"git+{repository.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_from_an_installed_copy(call, venv, tmp_path, source):
    python = ("--python", venv / "bin/python")
    call(UV, "pip", "install", *python, "--reinstall-package=firstfault", source(call, tmp_path), cwd=tmp_path)
    (installed,) = venv.glob("lib/*/site-packages/firstfault")
    for module in (ROOT / "firstfault").rglob("*.py"):
        assert (installed / module.relative_to(ROOT / "firstfault")).read_bytes() == module.read_bytes()
    done = run("demo", program=venv / "bin/firstfault")
    assert (done.returncode, done.stderr) == (0, "")
    assert "6 incidents, 5 still open." in done.stdout

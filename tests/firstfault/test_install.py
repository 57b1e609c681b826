"""The package works once installed, away from the checkout."""

import shutil
import subprocess
import sys
from pathlib import Path

import pytest

from tests.support.program import run

ROOT = Path(__file__).parents[2]
UV = shutil.which("uv", path=ROOT / ".tools/bin") or shutil.which("uv")


@pytest.fixture
def call(ambient_environment, tmp_path, needs_server):
    """With the machine's own environment, which knows how to reach the package index."""
    if UV is None:
        pytest.skip("uv is not installed; make test installs it")

    def call(*command):
        done = subprocess.run(
            list(map(str, command)), env=ambient_environment, cwd=tmp_path, capture_output=True, text=True
        )
        assert done.returncode == 0, done.stderr

    return call


def wheel(call, scratch):
    """By way of the source distribution, so that one is complete as well."""
    call(UV, "build", "--python", sys.executable, "--out-dir", scratch, ROOT)
    return next(scratch.glob("*.whl"))


def git_url(call, scratch):
    if not (ROOT / ".git").exists():
        pytest.skip("this is not a git checkout")
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [wheel, git_url])
def test_the_demo_runs_from_an_installed_copy(call, tmp_path, source):
    call(UV, "venv", "--python", sys.executable, "env")
    call(UV, "pip", "install", "--python", "env/bin/python", source(call, tmp_path))
    done = run("demo", program=tmp_path / "env/bin/firstfault")
    assert (done.returncode, done.stderr) == (0, "")
    assert "6 incidents, 5 still open." in done.stdout

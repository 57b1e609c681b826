"""Runs scenarios that mostly wait at the same time, and still reports each as a test of its own."""

import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor
from pathlib import Path

import pytest

_STAGGER = 1.5
"""Seconds between starts, which are what takes CPU."""


def side_by_side(request: pytest.FixtureRequest, run: Callable[[Callable, Path], None]) -> dict[Callable, Future[None]]:
    """For a module's fixture: calls `run` with each selected test's `scenario` parameter and a folder of its own."""
    ours = (item for item in request.session.items if item.path == request.path and hasattr(item, "callspec"))
    scenarios = [item.callspec.params["scenario"] for item in ours if "scenario" in item.callspec.params]
    folders, outcomes = request.getfixturevalue("tmp_path_factory"), {}
    with ThreadPoolExecutor(len(scenarios)) as pool:
        for scenario in scenarios:
            outcomes[scenario] = pool.submit(run, scenario, folders.mktemp("night"))
            time.sleep(_STAGGER)
    return outcomes

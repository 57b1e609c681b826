"""A shared fault is as urgent as its victims would have been alone."""

import pytest

from tests.support.objects import pod, server, waiting
from tests.support.simulation import Simulation


@pytest.mark.parametrize(("has_spare", "severity"), [(False, "critical"), (True, "warning")])
def test_a_registry_that_takes_a_service_down_is_critical(has_spare, severity):
    simulation = Simulation().wait(1_000)
    for name in "ab":
        owner = server("Deployment", name, 2, ready=int(has_spare))
        state = waiting("ErrImagePull", "dial tcp: i/o timeout")
        simulation.put(owner, pod(f"{name}-0", state, image=f"hub.example.com/{name}:1", owner=owner))
        if has_spare:
            simulation.put(pod(f"{name}-1", image=f"hub.example.com/{name}:1", owner=owner))
    changes = simulation.wait(600).changes
    assert {(each.incident.subject.kind, each.incident.severity) for each in changes[-1:]} == {("Registry", severity)}

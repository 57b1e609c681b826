"""Chooses the exit code by which `explain` and `status` tell a script what they found."""

from collections.abc import Iterable

from correlate.incident import SEVERITIES, Incident, Severity

FAULT = 3
TIMED_OUT = 4


def for_faults(incidents: Iterable[Incident | None], fail_on: Severity | None) -> int:
    """Returns `FAULT` if one of the incidents is as severe as `--fail-on`, or worse."""
    bad = SEVERITIES[SEVERITIES.index(fail_on) :] if fail_on else ()
    return FAULT if any(incident and incident.severity in bad for incident in incidents) else 0


def for_workload(incidents: Iterable[Incident | None], state: str, fail_on: Severity | None) -> int:
    """Does as `for_faults`. A run that failed is at least a warning, even if it no longer has an incident."""
    has_failed = state in ("failed", "lost", "blocked")
    return FAULT if has_failed and fail_on in ("info", "warning") else for_faults(incidents, fail_on)

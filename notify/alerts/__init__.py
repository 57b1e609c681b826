"""Sinks that keep a state of their own for each incident: PagerDuty, Alertmanager and a signed webhook."""

"""Holds the types of sink that `sinks:` can list: PagerDuty, Alertmanager, a signed webhook and Apprise."""

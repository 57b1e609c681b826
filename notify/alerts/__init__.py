"""Holds the types of sink that `sinks:` can list: PagerDuty, Alertmanager and a signed webhook."""

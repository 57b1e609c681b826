"""Defines the entries under `sinks:`. They hold no secret, only the names of environment variables."""

from typing import ClassVar

from msgspec import Struct

OWN_LABELS = ("alertname", "incident", "cluster", "namespace", "kind", "name", "severity", "fixer")
"""The labels that an Alertmanager sink sets itself."""


class _Settings(Struct, frozen=True, kw_only=True, forbid_unknown_fields=True, tag_field="type"):
    service: ClassVar[str]

    name: str
    logs: bool = True
    """The sink may be sent log text."""
    pages: bool = False
    """The receiver wakes people and escalates by itself."""

    def describe(self) -> str:
        return f"{self.service} ({self.name})"


class PagerDutySettings(_Settings, frozen=True, kw_only=True, tag="pagerduty"):
    service = "PagerDuty"

    pages: bool = True
    routing_key_env: str = "PAGERDUTY_ROUTING_KEY"
    url: str = "https://events.pagerduty.com"


class AlertmanagerSettings(_Settings, frozen=True, kw_only=True, tag="alertmanager"):
    service = "Alertmanager"

    url: str
    token_env: str | None = None
    username: str | None = None
    password_env: str | None = None
    labels: dict[str, str] = {}

    def __post_init__(self) -> None:
        if bool(self.username) != bool(self.password_env) or (self.username and self.token_env):
            raise ValueError("its login is unclear. Give either token_env, or both username and password_env")


class WebhookSettings(_Settings, frozen=True, kw_only=True, tag="webhook"):
    service = "Webhook"

    url_env: str
    secret_env: str


class AppriseSettings(_Settings, frozen=True, kw_only=True, tag="apprise"):
    service = "Apprise"

    url_env: str = "APPRISE_URL"


SinkSettings = PagerDutySettings | AlertmanagerSettings | WebhookSettings | AppriseSettings

"""Builds the targets and their sinks from the settings and the environment."""

import os
from typing import TYPE_CHECKING

from msgspec.structs import replace

from firstfault.errors import UsageError
from firstfault.settings import Settings
from notify.routing.settings import Escalation
from notify.routing.targets import Targets
from notify.sinks import Sinks, secret

if TYPE_CHECKING:
    from rich.console import Console


def targets(settings: Settings, *, shadow: bool = False) -> Targets:
    return Targets(
        channel=settings.slack.channel,
        webhook=bool(secret(os.environ, "SLACK_WEBHOOK_URL")),
        slack_logs=settings.slack.logs,
        sinks=settings.sinks,
        shadow=shadow,
    )


def check_reach(settings: Settings, available: Targets) -> None:
    """Raises if the settings send to a destination that none of the available targets can reach."""
    for word in settings.policy().destinations:
        if available.named(word) is None and (word != "owner" or available.default.service != "slack"):
            raise UsageError(
                f"The settings send to {word}, which only the Slack bot can reach. "
                "Set SLACK_BOT_TOKEN, and a default channel with --slack-channel."
            )


def app_token() -> str:
    return secret(os.environ, "SLACK_APP_TOKEN")


def sinks(settings: Settings, *, shadow: bool = False, buttons: bool = False) -> Sinks:
    available = targets(settings, shadow=shadow)
    found = Sinks(
        available, os.environ, _console, api_url=settings.slack.api_url, ca_file=settings.ca_file, buttons=buttons
    )
    check_reach(settings, available)
    if buttons and not shadow and found.slack is None:
        raise UsageError("SLACK_APP_TOKEN is set, but buttons need the bot too. Set SLACK_BOT_TOKEN and a channel.")
    return found


def _console() -> "Console":
    from firstfault.commands.output import console

    return console()


def only_slack(settings: Settings, *, buttons: bool = False) -> Sinks:
    """Returns only the default target's sink, which needs none of the other sinks' secrets."""
    return sinks(replace(settings, sinks=(), routes=(), escalation=Escalation()), buttons=buttons)

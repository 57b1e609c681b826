"""Sinks and a policy from keywords, without the process's environment."""

import msgspec
from rich.console import Console

from firstfault.settings import Settings
from notify.routing.targets import Targets
from notify.sinks import Sinks


def wire(
    bot_token=None,
    channel=None,
    webhook_url=None,
    api_url=None,
    *,
    console=None,
    env=None,
    buttons=False,
    shadow=False,
    **file,
):
    settings = msgspec.convert({"db": "unused", **file}, Settings)
    env = {"SLACK_BOT_TOKEN": bot_token or "", "SLACK_WEBHOOK_URL": webhook_url or "", **(env or {})}
    targets = Targets(
        channel=channel, webhook=bool(webhook_url), slack_logs=settings.slack.logs, sinks=settings.sinks, shadow=shadow
    )
    sinks = Sinks(targets, env, console or Console(), api_url=api_url, ca_file=settings.ca_file, buttons=buttons)
    return sinks, settings.policy(buttons=buttons)

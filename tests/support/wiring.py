"""Sinks and a policy from keywords, without the process's environment."""

import msgspec
from rich.console import Console

from firstfault.settings import Settings
from firstfault.settings.problems import Place
from firstfault.settings.shapes import section_of
from firstfault.settings.values import Reader
from firstfault.settings.yaml_file import parse
from notify.routing.targets import Targets
from notify.sinks import Sinks


def as_read(values, kind=Settings):
    """Reads plain values, or YAML text, as the settings file is read."""
    text = values.encode() if isinstance(values, str) else msgspec.json.encode(values)
    read, (document, problems) = Reader(), parse(text, "test")
    values = read.read(document, section_of(kind), Place("test"))
    assert not [problem for problem in (*problems, *read.problems) if problem.is_error]
    return msgspec.convert(values, kind)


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
    settings = as_read({"db": "unused", **file})
    env = {"SLACK_BOT_TOKEN": bot_token or "", "SLACK_WEBHOOK_URL": webhook_url or "", **(env or {})}
    targets = Targets(
        channel=channel, webhook=bool(webhook_url), slack_logs=settings.slack.logs, sinks=settings.sinks, shadow=shadow
    )
    sinks = Sinks(
        targets, env, lambda: console or Console(), api_url=api_url, ca_file=settings.ca_file, buttons=buttons
    )
    return sinks, settings.policy(buttons=buttons)

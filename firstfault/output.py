"""Where the commands write: results to standard output, and remarks to standard error."""

import json
import os
import sys
from collections.abc import Iterable
from typing import Any

from rich.console import Console

from firstfault.settings import Settings
from notify.sinks import Sink, choose_sink
from notify.wording import one_line


def console() -> Console:
    return Console(markup=False, emoji=False, highlight=False)


def remark(text: str) -> None:
    print(one_line(text), file=sys.stderr)


def print_json(value: Any) -> None:
    print(json.dumps(value, indent=2))


def print_lines(lines: Iterable[str]) -> None:
    print(*lines, sep="\n")


def configured_sink(settings: Settings) -> Sink:
    return choose_sink(
        bot_token=os.environ.get("SLACK_BOT_TOKEN"),
        channel=settings.slack.channel,
        webhook_url=os.environ.get("SLACK_WEBHOOK_URL"),
        api_url=settings.slack.api_url,
        console=console(),
    )

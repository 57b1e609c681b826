"""Picks the sink from the settings. slack-sdk is slow to import, so it is loaded only when it is used."""

from rich.console import Console

from notify.errors import NotifyError
from notify.sink import Sink
from notify.terminal_sink import TerminalSink

__all__ = ["Sink", "choose_sink"]


def choose_sink(
    *, bot_token: str | None, channel: str | None, webhook_url: str | None, api_url: str | None, console: Console
) -> Sink:
    """The bot, or else the webhook, or else the terminal. An empty setting counts as none."""
    bot_token, channel, webhook_url = ((value or "").strip() for value in (bot_token, channel, webhook_url))
    if bot_token and not channel:
        raise NotifyError(
            "SLACK_BOT_TOKEN is set but no channel is. Name one with --slack-channel or FIRSTFAULT_SLACK_CHANNEL."
        )
    if channel and not bot_token:
        raise NotifyError(
            "A Slack channel is set but SLACK_BOT_TOKEN is not. Set the token, or leave the channel out to use "
            + ("the webhook, which has a channel of its own." if webhook_url else "the terminal.")
        )
    if bot_token:
        from notify.slack.bot import SlackBot

        return SlackBot(bot_token, channel, api_url)
    if webhook_url:
        from notify.slack.webhook import SlackWebhook

        return SlackWebhook(webhook_url)
    return TerminalSink(console)

"""Posts a week's report once. As with an incident, the post is marked as in doubt before it leaves."""

import uuid
from collections.abc import Callable
from typing import Protocol

from notify.errors import NotifyError, Rejected, Unavailable
from notify.slack import transport
from notify.slack.blocks import Payload
from notify.slack.bot import SlackBot
from notify.slack.webhook import SlackWebhook
from storage.report_posts import ReportPost, ReportPosts

IN_FLIGHT = 60
"""Seconds for which a post in doubt may yet arrive."""


class Outlet(Protocol):
    def describe(self) -> str: ...

    def publish(self, payload: Payload, marker: str, *, plain: bool) -> object: ...

    def shows(self, marker: str, since: float) -> bool:
        """False also where it is not able to look."""


class BotOutlet(SlackBot):
    def shows(self, marker: str, since: float) -> bool:
        return self.find(marker, since=since, channel=None, thread=None) is not None


class WebhookOutlet(SlackWebhook):
    def publish(self, payload: Payload, marker: str, *, plain: bool) -> None:
        transport.send_to_hook(self._client, payload.fields(plain=plain), remedy="Check SLACK_WEBHOOK_URL.")

    def shows(self, marker: str, since: float) -> bool:
        return False


def post_once(
    posts: ReportPosts, outlet: Outlet, week: str, compose: Callable[[], Payload], clock: Callable[[], float]
) -> bool:
    """Returns whether this call posted it or found it. Raises `NotifyError` and `StorageError`."""
    if (post := posts.get(week)) and post.posted_at is not None:
        return False
    with posts.turn() as is_ours:
        post = posts.get(week) or ReportPost(uuid.uuid4().hex, clock())
        if not is_ours or post.posted_at is not None:
            return False
        if post.doubted_since is None or not outlet.shows(post.marker, post.doubted_since):
            if post.doubted_since is not None and clock() < post.doubted_since + IN_FLIGHT:
                return False
            payload = compose()
            posts.save(week, post._replace(doubted_since=clock()))
            try:
                _publish(outlet, payload, post.marker)
            except NotifyError as error:
                if not isinstance(error, Unavailable):
                    posts.save(week, post._replace(doubted_since=None))
                raise
        posts.save(week, post._replace(doubted_since=None, posted_at=clock()))
        return True


def _publish(outlet: Outlet, payload: Payload, marker: str) -> None:
    try:
        outlet.publish(payload, marker, plain=False)
    except Rejected:
        outlet.publish(payload, marker, plain=True)

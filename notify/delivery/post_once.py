"""Posts a message that belongs to no incident, such as a report, exactly once."""

import uuid
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING, Protocol, runtime_checkable

from notify.errors import NotifyError, Rejected, Unavailable
from storage.outbox.posts import PostRecord, PostState

if TYPE_CHECKING:
    from notify.slack.render.blocks import Payload

IN_FLIGHT = 60
"""Seconds for which a post in doubt may yet arrive."""


@runtime_checkable
class Publisher(Protocol):
    """Posts a Slack message that is already rendered."""

    def describe(self) -> str: ...

    def publish(self, payload: "Payload", marker: str, *, plain: bool) -> object: ...

    def has_post(self, marker: str, since: float) -> bool:
        """Returns whether the post has arrived, and False if the sink cannot look."""


@contextmanager
def in_doubt(save_doubt: Callable[[float | None], None], now: float) -> Iterator[None]:
    """Marks a post as in doubt while it is sent, and clears the mark if the service is known to have refused it."""
    save_doubt(now)
    try:
        yield
    except NotifyError as error:
        if not isinstance(error, Unavailable):
            save_doubt(None)
        raise


def post_once(
    record: PostRecord, publisher: Publisher, compose: Callable[[], "Payload"], clock: Callable[[], float]
) -> bool:
    """Posts unless that is on record. Returns whether this call posted or found it. Raises sink and storage errors."""
    if (post := record.get()) and post.posted_at is not None:
        return False
    with record.lock() as is_ours:
        post = record.get() or PostState(uuid.uuid4().hex, clock())
        if not is_ours or post.posted_at is not None:
            return False
        if post.doubted_since is None or not publisher.has_post(post.marker, post.doubted_since):
            if post.doubted_since is not None and clock() < post.doubted_since + IN_FLIGHT:
                return False
            payload = compose()
            with in_doubt(lambda since: record.save(post._replace(doubted_since=since)), clock()):
                _publish(publisher, payload, post.marker)
        record.save(post._replace(doubted_since=None, posted_at=clock()))
        return True


def _publish(publisher: Publisher, payload: "Payload", marker: str) -> None:
    try:
        publisher.publish(payload, marker, plain=False)
    except Rejected:
        publisher.publish(payload, marker, plain=True)

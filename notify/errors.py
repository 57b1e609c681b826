"""Defines the ways in which sending can fail. A sink picks the class, and `TargetWorker` decides what to do next."""


class NotifyError(Exception):
    """Gives the cause and the remedy in one line, and never holds a token or a webhook URL.

    The base class itself means that a setting is wrong: nothing was sent, and nothing will be until someone fixes it.
    """


class Unavailable(NotifyError):
    """The service did not answer properly. The request may or may not have taken effect."""


class RateLimited(NotifyError):
    def __init__(self, message: str, *, retry_after: float) -> None:
        super().__init__(message)
        self.retry_after = retry_after


class Rejected(NotifyError):
    """The service refuses this payload."""


class MessageGone(NotifyError):
    """The message to edit or reply to has been deleted, or can never be reached again."""


class Misaddressed(NotifyError):
    """This channel or person cannot be reached, though others on the same service may be."""

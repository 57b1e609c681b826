"""How sending can fail. A sink picks the class, and the courier decides what follows from it."""


class NotifyError(Exception):
    """Reads as one line with the cause and the remedy, and never holds a token or a webhook URL.

    Raised as it is, it means that a setting is wrong: nothing was sent, and nothing will be until someone mends it.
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
    """The message that was to be edited or replied to is out of reach for good."""


class Misaddressed(NotifyError):
    """This channel or person is out of reach, though others may not be."""

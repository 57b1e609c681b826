"""Defines the errors that storage raises. Importing this module does not load SQLAlchemy."""


class StorageError(Exception):
    """Gives the cause and the remedy in one line, which never holds a password."""

    def __init__(self, message: str, *, transient: bool = False) -> None:
        super().__init__(" ".join(message.split()))
        self.transient = transient
        """The same call may work later: the database is locked, full or out of reach, or has stopped taking writes."""


class OutOfSpace(StorageError):
    """The disk, or another resource of the server, is used up."""


class NotFound(StorageError):
    """The id does not name exactly one thing."""


class Ambiguous(NotFound):
    """The id is a prefix of several ids."""

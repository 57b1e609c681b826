"""Defines the errors of the command line and of fleet mode."""


class UsageError(Exception):
    """Reports a bad flag or setting, in one line with the cause and the remedy."""


class SettingsError(UsageError):
    """Reports every error in the settings, one on each line."""

    def __init__(self, lines: list[str]) -> None:
        super().__init__("\n".join(lines))
        self.lines = lines


class ServiceError(Exception):
    """Reports that Kafka or Redis cannot be used, in one line with the cause and the remedy and no password."""


class Refusal(ServiceError):
    """Reports a wrong login, certificate or permission, which trying again will not mend."""


def exit_code_of(error: Exception) -> int:
    """Returns the exit code for an expected error. Any other is a bug, and keeps its traceback."""
    from ingest.cluster.errors import ClusterError
    from ingest.files.opening import InputError
    from notify.errors import NotifyError
    from storage.errors import Ambiguous, StorageError

    if isinstance(error, UsageError | InputError | Ambiguous):
        return 2
    if isinstance(error, ClusterError | StorageError | NotifyError | ServiceError):
        return 1
    raise error

"""Defines the errors of reaching a cluster. Their text is one line and holds no secret."""

from ingest.redact import clean


class ClusterError(Exception):
    """Says why the cluster cannot be used as configured, and the remedy."""

    def __init__(self, text: str) -> None:
        super().__init__(_one_line(text))


class RequestError(Exception):
    """Says why one request failed. `status` is the HTTP status, or 0 without an answer."""

    def __init__(self, text: str, status: int = 0, *, retry_after: float = 0, hung: bool = False) -> None:
        super().__init__(_one_line(text))
        self.status = status
        self.retry_after = retry_after
        self.hung = hung

    @property
    def denied(self) -> bool:
        return self.status in (401, 403)


def _one_line(text: str) -> str:
    return " ".join(clean(text).split())

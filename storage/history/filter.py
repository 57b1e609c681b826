"""Defines what a search of the history can ask for."""

from dataclasses import dataclass

Values = str | tuple[str, ...] | None
"""One value, or several of which one must match."""


@dataclass(frozen=True, kw_only=True)
class IncidentFilter:
    """Selects the incidents that match every given field. `namespace`, `name`, `node` and `image` may be globs."""

    cluster: Values = None
    namespace: Values = None
    kind: Values = None
    name: Values = None
    """Of the subject, or of any part or victim. With it, `namespace` and `kind` can be theirs too."""
    victims: bool = False
    """Whether `namespace` also finds a shared fault by the namespaces of its victims."""
    node: Values = None
    image: Values = None
    pattern: Values = None
    cause: Values = None
    severity: Values = None
    fixer: Values = None
    state: str | None = None
    """`open` or `resolved`."""
    text: str | None = None
    """Words, all of which must occur."""
    logs: bool = True
    """Whether a word counts where only a container's output has it."""
    since: float | None = None
    """Opened at this time or later."""
    until: float | None = None
    """Opened before this time."""
    absorbed: bool = False
    """With `state="open"` or `resolved_since`, also finds those that a larger fault has absorbed."""
    resolved_since: float | None = None
    wrong: bool = False
    """Only those whose diagnosis someone has marked wrong."""
    involving: str | None = None
    """The exact name of the subject or of a part of it. It finds absorbed incidents too."""
    ids: tuple[str, ...] | None = None
    """These find absorbed incidents too."""
    groups: tuple[tuple[str, str], ...] = ()
    """Each is a field and a value, and keeps exactly what grouping by that field counts under that value."""
    within: tuple[str, ...] | None = None
    """Globs for the namespaces that the reader may see."""
    recipients: tuple[str, ...] | None = None
    """Slack addresses, to one of which it must be routed."""
    after: str | None = None
    """The id of the last incident on the page before."""
    limit: int | None = None

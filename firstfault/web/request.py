"""Holds one request as a handler sees it. Handlers run in threads, since they read the database."""

from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import NamedTuple
from urllib.parse import quote, urlencode

from aiohttp import web

from firstfault.errors import UsageError
from firstfault.oncall.filters import as_one_text
from firstfault.oncall.queries import IncidentQueries
from firstfault.settings import Settings


@dataclass(frozen=True)
class PageRequest:
    settings: Settings
    queries: IncidentQueries
    path: str
    """As it was sent."""
    parameters: Mapping[str, Sequence[str]]
    parts: Mapping[str, str]
    """The values of the route's placeholders."""
    now: float

    def query(self, names: Collection[str], *, strict: bool = False) -> dict[str, str]:
        """Returns the parameters that are not blank, with a repeated one's values in one text.

        To a program, a mistyped filter must not look like one that matches everything.
        """
        if strict and (unknown := [name for name in self.parameters if name not in names]):
            raise UsageError(f"There is no parameter {unknown[0]!r}. There are: {', '.join(names)}.")
        return {name: value for name in names if (value := as_one_text(self.parameters.get(name), name))}

    def link(self, path: str, /, **query: str | None) -> str:
        """Returns a link that works behind any proxy: a relative one, unless `web.url` has a path."""
        prefix = self.settings.web.prefix
        root = f"{prefix}/" if prefix else "../" * (self.path.count("/") - 1) or "./"
        given = urlencode({name: value for name, value in query.items() if value}, errors="replace")
        return root + quote(path, errors="replace") + (given and f"?{given}")

    def incident_link(self, id: str) -> str:
        return self.link(f"incidents/{id}")


class Download(NamedTuple):
    """Holds a file that is sent as it is made."""

    name: str
    content_type: str
    pieces: Iterator[str]


Answer = web.Response | Download

"""The sink of last resort: prints each incident when it opens, and a line for each piece of news."""

from rich.console import Console
from rich.text import Text

from notify import wording
from notify.sink import IncidentView, News, Sink, View
from notify.terminal import render_incident
from storage.outbox import Address


class TerminalSink(Sink):
    name = "terminal"
    tells = Sink.tells | {"absorbed"}

    def __init__(self, console: Console) -> None:
        self._console = console

    def describe(self) -> str:
        return "the terminal"

    def post(self, view: View, *, marker: str, plain: bool) -> Address:
        # The console holds the output back until the block ends, so no log line lands inside an incident.
        with self._console as console:
            if isinstance(view, IncidentView):
                incidents = [view.incident]
                self._line(view.incident.opened_at, ("opened", "bold"))
            else:
                incidents = view.incidents
                self._line(incidents[0].opened_at, (wording.inventory_headline(incidents), "bold"))
            for incident in incidents:
                console.print(render_incident(incident))
                console.print()
        return Address()

    def reply(self, address: Address, news: News, *, marker: str, plain: bool) -> None:
        about = wording.one_line(f"{news.incident.subject} ({news.incident.id}): {news.note}").rstrip(":")
        self._line(news.at, (news.kind, "bold green" if news.kind == "resolved" else "bold"), f" {about}")

    def _line(self, at: float, *parts: str | tuple[str, str]) -> None:
        self._console.print(Text.assemble((wording.moment(at, seconds=True), "dim"), " ", *parts), soft_wrap=True)

"""Writes the program's own log to standard error. Libraries are left out, since they may quote tokens and URLs."""

import logging
import sys
from contextlib import ExitStack
from datetime import UTC, datetime, tzinfo
from typing import TextIO


class _Handler(logging.StreamHandler[TextIO]):
    """Writes to standard error. A record with `extra={"progress": TEXT}` starts a progress line, and "" ends it."""

    def emit(self, record: logging.LogRecord) -> None:
        work = record.__dict__.pop("progress", None)
        if work is not None:
            end_progress()
        self.stream = sys.stderr  # The progress line replaces it while it shows.
        super().emit(record)
        if work and sys.stderr.isatty() and isinstance(self.formatter, _AsText):
            from firstfault.commands.progress import showing

            _progress.enter_context(showing(work))


_handler, _progress = _Handler(), ExitStack()


def end_progress() -> None:
    _progress.close()


def _json_formatter() -> logging.Formatter:
    """Writes one object a line. A message that is filled in from a mapping also has its values as fields."""
    from pythonjsonlogger.json import JsonFormatter

    names = {"name": "logger", "exc_info": "exception"}
    return JsonFormatter(["time", "level", "name", "message"], rename_fields=names, json_default=str)


def _add_fields(record: logging.LogRecord) -> bool:
    record.time = datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds")
    record.level = record.levelname.lower()
    if isinstance(record.args, dict):
        record.__dict__.update(record.args)
    return True


class _AsText(logging.Formatter):
    """Starts each line with its time in the zone, like the incidents that are printed between the lines."""

    def __init__(self, zone: tzinfo) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._zone = zone

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        from notify.wording import moment

        return moment(record.created, self._zone, seconds=True)


def to_stderr() -> None:
    _handler.addFilter(_add_fields)
    _handler.setFormatter(_AsText(UTC))
    logging.getLogger().addHandler(logging.NullHandler())
    for package in ("firstfault", "ingest", "storage", "notify", "asyncio"):
        logger = logging.getLogger(package)
        logger.addHandler(_handler)
        logger.setLevel(logging.ERROR if package == "asyncio" else logging.INFO)


def set_format(log_format: str, zone: tzinfo) -> None:
    """Applies the settings. JSON is in UTC whatever the zone."""
    _handler.setFormatter(_json_formatter() if log_format == "json" else _AsText(zone))


def log_fatal(problem: str) -> None:
    """Says why the program ends."""
    if isinstance(_handler.formatter, _AsText):
        print(f"firstfault: {problem}", file=sys.stderr)
    else:
        logging.getLogger("firstfault").critical("%s", problem)

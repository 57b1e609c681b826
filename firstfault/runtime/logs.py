"""The program's own log, on standard error. Only our packages write to it: the libraries may quote tokens and URLs."""

import json
import logging
import sys
from datetime import UTC, datetime, tzinfo

_handler = logging.StreamHandler()


class _AsJson(logging.Formatter):
    """One object a line. A message that is filled in from a mapping also has each of its values as a field."""

    def format(self, record: logging.LogRecord) -> str:
        fields = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **(record.args if isinstance(record.args, dict) else {}),
        }
        if record.exc_info:
            fields["exception"] = self.formatException(record.exc_info)
        return json.dumps(fields, default=str)


class _AsText(logging.Formatter):
    """Starts each line with its time in the zone, like the incidents that are printed between the lines."""

    def __init__(self, zone: tzinfo) -> None:
        super().__init__("%(asctime)s %(levelname)s %(message)s")
        self._zone = zone

    def formatTime(self, record: logging.LogRecord, datefmt: str | None = None) -> str:
        from notify.wording import moment

        return moment(record.created, self._zone, seconds=True)


def to_stderr() -> None:
    _handler.setStream(sys.stderr)
    _handler.setFormatter(_AsText(UTC))
    logging.getLogger().addHandler(logging.NullHandler())
    for package in ("firstfault", "ingest", "storage", "notify", "asyncio"):
        logger = logging.getLogger(package)
        logger.addHandler(_handler)
        logger.setLevel(logging.ERROR if package == "asyncio" else logging.INFO)


def set_format(log_format: str, zone: tzinfo) -> None:
    """Applies the settings. JSON is in UTC whatever the zone."""
    _handler.setFormatter(_AsJson() if log_format == "json" else _AsText(zone))


def log_fatal(problem: str) -> None:
    """Why the program ends."""
    if isinstance(_handler.formatter, _AsJson):
        logging.getLogger("firstfault").critical("%s", problem)
    else:
        print(f"firstfault: {problem}", file=sys.stderr)

"""Splits the rows of a `kubectl get` table: by column where the columns survive, and by each cell's shape otherwise."""

from dataclasses import dataclass

from ingest.paste.model import NOTHING
from ingest.paste.names import NAME
from ingest.paste.times import AGE, STAMP
from ingest.patterns import lazy

_HEADER = lazy(r"(?:EVENT +)?(?:NAMESPACE +)?(?:NAME|POD)(?: ++[A-Z%][A-Z\d()/%_.-]*+)++")
_COLUMN = lazy(
    r"NOMINATED NODE|READINESS GATES|NODE SELECTOR|ACCESS MODES|LAST (?:SCHEDULE|RUN NAME|RUN)|RAY CLUSTER NAME"
    r"|(?:JOB|DEPLOYMENT) STATUS|(?:START|END) TIME|(?:DESIRED|AVAILABLE) WORKERS|MIN AVAILABLE|MAX UNAVAILABLE"
    r"|ALLOWED DISRUPTIONS|RESERVED IN|ADMITTED BY|CONFIG NAME|K8S SERVICE NAME|(?:ACTUAL|DESIRED) REPLICAS|\S+"
)
_TOKEN = lazy(rf"\d++ ++\({AGE} ago\)|\S++")
_COUNT = r"\d{1,9}"
_TRUTH = r"True|False|Unknown|true|false"
_STATE = r"[A-Z].*|ready|suspended|failed|unhealthy|rpc error.*"
_SHAPES = {
    column: lazy(shape)
    for columns, shape in {
        "NAME": rf"(?:[a-z][a-z\d.-]{{0,200}}+/)?{NAME}",
        "NAMESPACE": NAME,
        "EVENT": "ADDED|MODIFIED|DELETED",
        "AGE": rf"{AGE}|{STAMP}",
        "READY": rf"{_COUNT}(?:/{_COUNT})?|{_TRUTH}",
        "RESTARTS": rf"{_COUNT}(?: +\({AGE} ago\))?",
        "COMPLETIONS": rf"{_COUNT}/{_COUNT}(?: of {_COUNT})?",
        "STATUS,STATE,PHASE,TYPE,REASON,JOB STATUS,DEPLOYMENT STATUS,TERMINALSTATE": _STATE,
        "DESIRED,CURRENT,UP-TO-DATE,AVAILABLE,SUCCESSFUL,ACTIVE,PREV,LATEST,ATTEMPTS,GENERATION": _COUNT,
        "SUSPEND,SUSPENDED,ADMITTED,FINISHED,COMPLETED": _TRUTH,
        "URL": r"\w{1,10}://\S*",
        "VOLUME,LATESTCREATED,LATESTREADY,CONFIG NAME,K8S SERVICE NAME,RAY CLUSTER NAME,RESERVED IN": NAME,
        "CAPACITY": r"\d[\d.]{0,20}[A-Za-z]{0,2}",
        "ACCESS MODES": r"R[A-Z,]{2,20}",
    }.items()
    for column in columns.split(",")
}
_MOST_COLUMNS = 40


@dataclass(frozen=True)
class Header:
    columns: tuple[str, ...]
    starts: tuple[int, ...] = ()
    """The offset of each column, or empty where the gaps between columns were lost."""

    def cells(self, line: str) -> dict[str, str] | None:
        """Returns the cells that are not empty, or None if the line is no row of this table."""
        found = self._by_position(line)
        if found is None or not self._fits(found):
            found = self._by_shape(_TOKEN.findall(line))
        return {key: text for key, text in found.items() if text not in NOTHING} if self._fits(found) else None

    def _fits(self, cells: dict[str, str]) -> bool:
        needed = {"NAME", "NAMESPACE", "AGE"}.intersection(self.columns)
        is_whole = all(cells.get(column) for column in needed) and cells.get("NAME", "") not in NOTHING
        return is_whole and all(_accepts(column, text) for column, text in cells.items())

    def _by_position(self, line: str) -> dict[str, str] | None:
        if not self.starts or line[: self.starts[0]].strip():
            return None
        if any(line[start - 1 : start].strip() for start in self.starts[1:]):
            return None
        texts = [line[start:end].rstrip() for start, end in zip(self.starts, (*self.starts[1:], None), strict=True)]
        return None if any(text.startswith(" ") for text in texts) else dict(zip(self.columns, texts, strict=True))

    def _by_shape(self, tokens: list[str]) -> dict[str, str]:
        """Assigns words to columns by shape. Cells may be empty or hold spaces, so the age is placed first."""
        if "SCHEDULE" in self.columns and "SUSPEND" in self.columns:
            return self._around_schedule(tokens)
        if "AGE" not in self.columns:
            found = _fill(self.columns, tokens)
            return found if "MESSAGE" in found or len(tokens) - len(found) < min(len(found), 3) else {}
        column = self.columns.index("AGE")
        ages = [index for index, token in enumerate(tokens) if index and _SHAPES["AGE"].fullmatch(token)]
        if not ages:
            return {}
        age = ages[-1] if column == len(self.columns) - 1 else min(ages, key=lambda index: abs(index - column))
        before, after = _fill(self.columns[:column], tokens[:age]), _fill(self.columns[column + 1 :], tokens[age + 1 :])
        if age - len(before) > (2 if before.keys() - {"NAME", "NAMESPACE"} else 0):
            return {}  # Too many words are left over: it is a sentence that happens to have an age in it.
        return before | {"AGE": tokens[age]} | after

    def _around_schedule(self, tokens: list[str]) -> dict[str, str]:
        """Splits a CronJob's row. The schedule has any number of words, and ends before TIMEZONE or SUSPEND."""
        first, last = self.columns.index("SCHEDULE"), self.columns.index("SUSPEND")
        truth = next((index for index, token in enumerate(tokens) if token.lower() in ("true", "false")), 0)
        end = truth - (last - first - 1)
        schedule = {"SCHEDULE": " ".join(tokens[first:end])}
        return _fill(self.columns[:first], tokens) | schedule | _fill(self.columns[first + 1 :], tokens[end:])


def header(line: str) -> Header | None:
    if len(line) > 2000 or not _HEADER.fullmatch(line.strip()):
        return None
    words = list(_COLUMN.finditer(line))[:_MOST_COLUMNS]
    columns = tuple("NAME" if word[0] == "POD" else word[0] for word in words)
    return Header(columns, tuple(word.start() for word in words) if "  " in line.strip() else ())


def _accepts(column: str, text: str) -> bool:
    return text in NOTHING or column not in _SHAPES or _SHAPES[column].fullmatch(text) is not None


def _fill(columns: tuple[str, ...], tokens: list[str]) -> dict[str, str]:
    cells: dict[str, str] = {}
    for column in columns:
        position = len(cells)
        if position < len(tokens) and _accepts(column, tokens[position]):
            cells[column] = " ".join(tokens[position:]) if column == "MESSAGE" else tokens[position]
        elif column in ("NAME", "NAMESPACE"):
            break
    return cells

"""The labelled inputs under tests/cases."""

import json
from datetime import datetime
from pathlib import Path

FOLDER = Path(__file__).parent.parent / "cases"


class Case:
    def __init__(self, name):
        self.name = name
        label = json.loads((FOLDER / name / "expected.json").read_text())
        self.input = next(path for path in (FOLDER / name).iterdir() if path.name != "expected.json")
        self.now = datetime.fromisoformat(label["now"]).timestamp() if "now" in label else None
        self.expected = label["incidents"]

    def __str__(self):
        return self.name


CASES = [Case(path.parent.name) for path in sorted(FOLDER.glob("*/expected.json"))]

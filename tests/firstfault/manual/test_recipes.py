"""Follows the recipes of docs/contributing.md in a copy of the source."""

import shutil
import subprocess
import sys

from tests.support.examples import ROOT, example
from tests.support.shell import commands_of

CHECKS = """
import sys
from pathlib import Path

from firstfault.cli import main
from firstfault.settings import load
from tests.correlate.causes import test_every_cause
from tests.notify.alerts import test_board

test_every_cause.test_the_cause_is_found_with_a_command_and_its_look_alike_is_not_taken_for_it("license-expired")
test_board.test_an_alert_is_one_line()
assert load(Path("board.yaml")).sinks[0].describe() == "Board (wall)"
main()
"""


def edit(path, old, new):
    text = path.read_text()
    assert old in text, f"{path.name} has no {old!r}"
    path.write_text(text.replace(old, new, 1))


def add_entry(path, snippet):
    """Puts what the snippet shows above its "# …" at the start of the table that it names."""
    first, _, entry = snippet.partition("    # …")[0].partition("\n")
    edit(path, f"\n{first}\n", f"\n{first}\n{entry}")


def test_a_kind_a_cause_and_a_sink_are_added_as_described(home):
    for folder in ("ingest", "correlate", "storage", "notify", "firstfault", "tests/support", "tests/correlate/causes"):
        shutil.copytree(ROOT / folder, home / folder)
    shutil.copytree(ROOT / "tests/notify/alerts", home / "tests/notify/alerts")
    ((command, given),) = commands_of(example("kind: EvalRun\nmetadata"))

    def explained(program):
        arguments = [sys.executable, "-c", program, *command.split()[1:]]
        done = subprocess.run(arguments, cwd=home, input=given, capture_output=True, text=True)
        assert done.returncode == 0, done.stderr
        return done.stdout.splitlines()[0]

    manual = (ROOT / "docs/contributing.md").read_text()
    add_entry(home / "ingest/kinds/training.py", example("TRAINING = ("))
    assert f"This prints `{explained('from firstfault.cli import main; main()')}`" in manual

    add_entry(home / "correlate/causes/ending.py", example("CRASHES = {"))
    add_entry(home / "correlate/signatures.py", example("OUTPUT = Signatures("))
    add_entry(home / "tests/correlate/causes/test_every_cause.py", example("TABLE = {"))

    alerts, union = home / "notify/alerts", "\nSinkSettings = "
    edit(alerts / "settings.py", union, "\n" + example("class BoardSettings(") + union + "BoardSettings | ")
    (alerts / "board.py").write_text(example("class BoardSink("))
    imports = "from notify.alerts.board import BoardSink\nfrom notify.alerts.settings import BoardSettings\n"
    edit(alerts / "build.py", "\nSINK_TYPES", f"\n{imports}SINK_TYPES")
    edit(alerts / "build.py", "]] = {\n", "]] = {BoardSettings: BoardSink,\n")
    (home / "tests/notify/alerts/test_board.py").write_text(example("def test_an_alert_is_one_line"))
    (home / "board.yaml").write_text(example("type: board"))
    assert f"now prints `{explained(CHECKS)}`" in manual

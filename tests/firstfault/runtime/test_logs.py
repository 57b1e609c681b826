import json
import subprocess
import sys

PROGRAM = """
import logging
from firstfault.runtime import logs
logs.to_stderr()
logs.set_format("json", None)
log = logging.getLogger("notify.test")
log.info("Told %(destination)s.", {"destination": "#ml\\n"})
log.error("A bug.", exc_info=KeyError("odd"))
logs.log_fatal("100% full.")
"""


def test_a_json_line_has_the_same_fields_whatever_is_logged():
    done = subprocess.run([sys.executable, "-c", PROGRAM], capture_output=True, text=True, check=True)
    lines = list(map(json.loads, done.stderr.splitlines()))
    assert {len(line.pop("time")) for line in lines} == {len("2026-12-25T03:15:00.000+00:00")}
    assert lines == [
        {"level": "info", "logger": "notify.test", "message": "Told #ml\n.", "destination": "#ml\n"},
        {"level": "error", "logger": "notify.test", "message": "A bug.", "exception": "KeyError: 'odd'"},
        {"level": "critical", "logger": "firstfault", "message": "100% full."},
    ]

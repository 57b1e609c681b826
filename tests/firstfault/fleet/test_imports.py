"""The embedded mode does not pay for fleet mode's libraries."""

import subprocess
import sys


def loaded_by(modules):
    code = f"import sys, {modules}; print(*sorted({{'aiokafka', 'faust', 'redis'}} & set(sys.modules)))"
    return subprocess.run([sys.executable, "-c", code], capture_output=True, text=True, check=True).stdout.split()


def test_each_command_imports_only_the_clients_that_it_uses():
    assert loaded_by("firstfault.cli, firstfault.watch, firstfault.replay") == []
    assert loaded_by("firstfault.fleet.ingester") == ["aiokafka", "redis"]

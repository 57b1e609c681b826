"""Keeps some disk space in a file beside a SQLite database, because deleting rows needs room too.

As the disk fills, half is given back, so that the alert about it can be stored and sent. The rest is for pruning.
"""

import os
import shutil
from contextlib import suppress
from pathlib import Path

from storage.db.space import size_of

_MOST = 32 << 20
_LEAST = 10 << 20
"""Half of it takes a write-ahead log of 4 MiB, which must be copied into the database before it can be used again."""
_STEP = 1 << 20
_NEEDED_BELOW = 4 << 30
"""With more free space than this, no reserve is made."""


def adjust(database: Path) -> None:
    """Makes, grows or shrinks the reserve to suit the free space. A failure leaves it as it is."""
    path = _path(database)
    with suppress(OSError):
        disk, held = shutil.disk_usage(path.parent), size_of(path)
        whole = min(_MOST, max(disk.total // 16, _LEAST), disk.total // 3)
        available = disk.free + held
        wanted = min(whole, max(available // 2, min(held, whole // 2)))
        if wanted < held:
            os.truncate(path, wanted)
        elif wanted > held and whole // 4 <= available < _NEEDED_BELOW:
            with path.open("ab") as file:
                # Zeros would take no space on a file system that compresses.
                file.write(os.urandom(wanted - held))


def release(database: Path) -> bool:
    """Gives back a part of the reserve, and returns whether there was any. One transaction could use up the whole."""
    path = _path(database)
    with suppress(OSError):
        if held := size_of(path):
            os.truncate(path, max(0, held - _STEP))
            return True
    return False


def is_short(database: Path) -> bool:
    """Tells whether the disk may be too full for a write-ahead log."""
    with suppress(OSError):
        return shutil.disk_usage(database.parent).free < _LEAST
    return False


def _path(database: Path) -> Path:
    return Path(f"{database}.reserve")

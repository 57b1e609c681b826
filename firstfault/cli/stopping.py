"""How a command that runs until it is stopped takes SIGTERM while it is still starting."""

import signal
import sys


def exit_at_sigterm() -> None:
    """Call it before the slow imports. It holds until the event loop takes the signal over."""
    signal.signal(signal.SIGTERM, lambda *_: sys.exit(0))

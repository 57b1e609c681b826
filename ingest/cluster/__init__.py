"""Turns a live cluster into signals, and only ever reads it.

`connect`, `Connection` and `Watcher` load on first use, because aiohttp and the kubernetes client take longer to
import than most commands take to run.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ingest.cluster.errors import ClusterError
from ingest.cluster.locate import has_cluster
from ingest.cluster.options import LogOptions, Tuning

__all__ = ["ClusterError", "Connection", "LogOptions", "Tuning", "Watcher", "connect", "has_cluster"]

if TYPE_CHECKING:
    from ingest.cluster.connection import Connection, connect
    from ingest.cluster.watcher import Watcher
else:

    def __getattr__(name):
        module = {"Connection": "connection", "connect": "connection", "Watcher": "watcher"}.get(name)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{module}"), name)

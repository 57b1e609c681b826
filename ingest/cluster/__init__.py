"""Turns a live cluster into signals, and only ever reads it.

Whatever makes a request loads on first use, because aiohttp and the kubernetes client take longer to
import than most commands take to run.
"""

from importlib import import_module
from typing import TYPE_CHECKING

from ingest.cluster.auth.locate import has_cluster
from ingest.cluster.errors import ClusterError
from ingest.cluster.options import LogOptions, Tuning

__all__ = [
    "Access",
    "ClusterError",
    "Connection",
    "LogOptions",
    "Tuning",
    "Watcher",
    "connect",
    "find_namespaces",
    "has_cluster",
    "probe_access",
]

_MODULES = {
    "Access": "access",
    "probe_access": "access",
    "Connection": "connection",
    "connect": "connection",
    "find_namespaces": "namespaces",
    "Watcher": "watcher",
}

if TYPE_CHECKING:
    from ingest.cluster.access import Access, probe_access
    from ingest.cluster.connection import Connection, connect
    from ingest.cluster.namespaces import find_namespaces
    from ingest.cluster.watcher import Watcher
else:

    def __getattr__(name):
        module = _MODULES.get(name)
        if module is None:
            raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
        return getattr(import_module(f"{__name__}.{module}"), name)

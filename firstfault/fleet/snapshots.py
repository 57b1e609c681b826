"""Saves a correlator's state as signed bytes, which only the same code with the same settings loads."""

import gzip
import hashlib
import hmac
import io
import pickle
import sys
from pathlib import Path
from typing import NamedTuple

import msgspec

import correlate
import ingest
from correlate.correlator import Correlator
from firstfault.pipeline.stored import log_bug
from firstfault.settings import Settings

_DATA_PACKAGES = ("correlate.", "ingest.signals.")
_DATA_MODULES = ("ingest.signals", "ingest.kinds", "ingest.kind_entry")
_OTHERS = {
    ("collections", "Counter"),
    ("collections", "OrderedDict"),
    ("msgspec._utils", "rebuild"),
    ("re", "_compile"),
}


class Snapshot(NamedTuple):
    session: str
    sequence: int
    """The number of the last batch that the correlator was fed."""
    position: int
    """The offset from which to read on."""
    correlator: Correlator


def version_of(settings: Settings) -> str:
    """Returns a digest of everything that could make the same signals give other incidents."""
    judging = (settings.timing, settings.kinds, settings.rules, settings.kubectl_flags)
    digest = hashlib.sha256(msgspec.json.encode((sys.version_info[:2], msgspec.__version__, judging)))
    sources = sorted(Path(correlate.__file__).parent.rglob("*.py"))
    for pattern in ("signals/*.py", "kind_entry.py", "kinds/*.py"):
        sources += sorted(Path(ingest.__file__).parent.glob(pattern))
    for path in (*sources, Path(__file__)):
        digest.update(path.read_bytes())
    return digest.hexdigest()[:16]


def dump(snapshot: Snapshot, version: str, key: bytes) -> bytes:
    packed = io.BytesIO()
    # Through a file, pickle lets other threads run between its frames.
    with gzip.GzipFile(fileobj=packed, mode="wb", compresslevel=1) as file:
        pickle.dump(tuple(snapshot), file, pickle.HIGHEST_PROTOCOL)
    return _signature(packed.getvalue(), version, key) + packed.getvalue()


def _signature(body: bytes, version: str, key: bytes) -> bytes:
    return hmac.digest(key + version.encode(), body, "sha256")


def load(packed: bytes, version: str, key: bytes) -> Snapshot | None:
    """Returns None for a snapshot of another version or session, and for anything that is not a snapshot."""
    signature, body = packed[:32], packed[32:]
    if not (key and hmac.compare_digest(signature, _signature(body, version, key))):
        return None
    source = io.BytesIO(body)
    try:
        with gzip.GzipFile(fileobj=source) as file:
            snapshot = Snapshot(*_Unpickler(file).load())
            file.read()  # The checksum is at the end.
    except Exception:
        return None
    if tuple(map(type, snapshot)) != (str, int, int, Correlator):
        return None
    snapshot.correlator.examiner.on_bug = log_bug
    return snapshot


class _Unpickler(pickle.Unpickler):
    """Builds only the classes that the correlator and the signals define, none of which does I/O."""

    def find_class(self, module: str, name: str) -> object:
        if (module, name) in _OTHERS:
            return super().find_class(module, name)
        if module.startswith(_DATA_PACKAGES) or module in _DATA_MODULES:
            found = getattr(sys.modules.get(module), name, None)
            if isinstance(found, type) and found.__module__ == module:
                return found
        raise pickle.UnpicklingError(f"{module}.{name} does not belong in a snapshot")

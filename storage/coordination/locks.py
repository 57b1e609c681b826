"""Provides locks that are released however their process ends. A holder can check whether its lock has lapsed."""

import os
import secrets
from abc import ABC, abstractmethod
from contextlib import ExitStack
from pathlib import Path

from sqlalchemy import Connection, Engine, func, select

from storage.errors import StorageError

# By default the server keeps the session of a machine that has vanished, and so its lock, for over two hours.
_KEEPALIVES = "SET tcp_keepalives_idle = 30; SET tcp_keepalives_interval = 10; SET tcp_keepalives_count = 3"


class Lock(ABC):
    def __init__(self) -> None:
        self._holding = ExitStack()

    @abstractmethod
    def take(self) -> bool:
        """Tries to take the lock, and returns whether it was free. Call it only while the lock is not held."""

    @abstractmethod
    def is_held(self, connection: Connection) -> bool:
        """Returns whether this process still holds the lock. Any thread may call it."""

    def release(self) -> None:
        self._holding.close()


class NoLock(Lock):
    """Always succeeds. It is for a database in memory, which no other process can reach."""

    def take(self) -> bool:
        return True

    def is_held(self, connection: Connection) -> bool:
        return True


class FileLock(Lock):
    """Locks a file. The lock lapses if the file is deleted, since the next process then locks a new one."""

    def __init__(self, path: Path) -> None:
        super().__init__()
        self._path = path
        self._file: os.stat_result | None = None

    def take(self) -> bool:
        import fcntl  # Windows lacks it, and only `watch` needs it.

        self._file = None
        self.release()
        try:
            file = self._holding.enter_context(self._path.open("a"))
            fcntl.flock(file, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            return False
        except OSError as error:
            raise StorageError(
                f"Cannot lock {self._path}: {error.strerror}. Choose a writable, local place with --db."
            ) from None
        self._file = os.fstat(file.fileno())
        return True

    def is_held(self, connection: Connection) -> bool:
        try:
            return (ours := self._file) is not None and os.path.samestat(ours, self._path.stat())
        except OSError:
            return False


class SessionLock(Lock):
    """Takes a PostgreSQL advisory lock, which lapses with its session.

    That session also locks a random number. Any other connection can then tell whether it lives, which its own cannot:
    a connection may break while the server keeps the session.
    """

    def __init__(self, engine: Engine, number: int) -> None:
        super().__init__()
        self._engine = engine
        self._number = number
        self._witness: int | None = None

    def take(self) -> bool:
        self._witness, witness = None, secrets.randbits(63)
        self.release()
        session = self._holding.enter_context(self._engine.connect().execution_options(isolation_level="AUTOCOMMIT"))
        self._holding.callback(session.invalidate)  # Back in the pool, it would keep the lock.
        session.exec_driver_sql(_KEEPALIVES)
        session.execute(select(func.pg_advisory_lock(witness)))
        if session.scalar(select(func.pg_try_advisory_lock(self._number))):
            self._witness = witness
        return self._witness is not None

    def is_held(self, connection: Connection) -> bool:
        witness = self._witness
        return witness is not None and not connection.scalar(select(func.pg_try_advisory_xact_lock_shared(witness)))

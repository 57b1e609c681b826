"""Reads the files in a tar or zip archive into memory. Nothing is extracted, so their paths can do no harm."""

import gzip
import io
import struct
import tarfile
import time
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

MOST_BYTES = 2**30
"""The size that an archive may expand to."""
MOST_FILES = 100_000
"""In one archive or folder."""

GZIP = b"\x1f\x8b"
_ZIP = (b"PK\x03\x04", b"PK\x05\x06")

_Entry = tuple[str, bytes | None, float]
"""A path, the content if it is a regular file, and a date."""


class DamagedError(Exception):
    """Says what is wrong with an archive."""


class TooLargeError(Exception):
    pass


def is_archive(start: bytes) -> bool:
    return start.startswith(_ZIP) or start[257:262] == b"ustar"


def members(data: IO[bytes], start: bytes) -> Iterator[tuple[str, bytes, float]]:
    """Yields each regular file's path, content and date. A gzipped file is expanded, and counts at its full size."""
    left = MOST_BYTES
    bounded = io.BufferedReader(_Bounded(data))
    for count, (path, content, saved) in enumerate(_zip(bounded) if start.startswith(_ZIP) else _tar(bounded)):
        if count >= MOST_FILES:
            raise TooLargeError
        if content is not None:
            if content.startswith(GZIP):
                content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(left + 1)
            left -= len(content)
            if left < 0:
                raise TooLargeError
            yield path, content, saved


class _Bounded(io.RawIOBase):
    """Raises `TooLargeError` past `MOST_BYTES`. tarfile reads a long name whole, before any member can be refused."""

    def __init__(self, data: IO[bytes]) -> None:
        self._data = data
        self._left = MOST_BYTES

    def readable(self) -> bool:
        return True

    def readinto(self, buffer: memoryview) -> int:  # type: ignore[override]
        chunk = self._data.read(len(buffer))
        self._left -= len(chunk)
        if self._left < 0:
            raise TooLargeError
        buffer[: len(chunk)] = chunk
        return len(chunk)


@contextmanager
def _as_damage() -> Iterator[None]:
    """Turns whatever tarfile and zipfile raise into `DamagedError`. They check only some of a header's fields."""
    try:
        yield
    except (tarfile.TarError, zipfile.BadZipFile, NotImplementedError) as error:
        raise DamagedError(str(error)[:200]) from None
    except (ValueError, LookupError, OverflowError, RecursionError, struct.error):
        raise DamagedError("it is damaged") from None


def _tar(data: IO[bytes]) -> Iterator[_Entry]:
    with _as_damage(), tarfile.open(fileobj=data, mode="r|") as archive:
        for member in archive:
            # tarfile skips to the next header block by block, even past the end of the file.
            if max(archive.offset, member.size) > MOST_BYTES:
                raise TooLargeError
            if member.issparse():  # It would follow a faulty map of the holes for ever.
                raise DamagedError("it holds a sparse file")
            file = archive.extractfile(member) if member.isfile() else None
            yield member.name, file.read() if file else None, float(member.mtime)
        # tarfile takes a cut or a broken header for the end. A real end is zeros.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise DamagedError("it is cut off")
        if any(archive.fileobj.read(tarfile.BLOCKSIZE)):
            raise DamagedError("it is damaged")


def _zip(data: IO[bytes]) -> Iterator[_Entry]:
    whole = io.BytesIO(data.read())
    with _as_damage(), zipfile.ZipFile(whole) as archive:
        if sum(member.file_size for member in archive.infolist()) > MOST_BYTES:
            raise TooLargeError
        for member in archive.infolist():
            if member.flag_bits & 1:
                raise DamagedError("it is encrypted")
            if member.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile expands the other methods without a bound, whatever size the entry declares.
                raise DamagedError("it uses a compression other than deflate")
            try:
                with archive.open(member) as file:
                    content = file.read(member.file_size)
            except (EOFError, zlib.error):  # They would pass for those of a gzip file.
                raise DamagedError("it is damaged") from None
            yield member.filename, None if member.is_dir() else content, time.mktime((*member.date_time, 0, 0, -1))

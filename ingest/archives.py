"""Reads the files in a tar or zip archive into memory. Nothing is extracted, so their paths can do no harm."""

import gzip
import io
import tarfile
import time
import zipfile
from collections.abc import Iterator
from typing import IO

MOST_BYTES = 2**30
"""That an archive may expand to."""
MOST_FILES = 100_000
"""In one archive or folder."""

GZIP = b"\x1f\x8b"
DAMAGED = (tarfile.TarError, zipfile.BadZipFile, NotImplementedError, UnicodeDecodeError)


class TooLargeError(Exception):
    pass


def is_zip(start: bytes) -> bool:
    return start.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def is_tar(start: bytes) -> bool:
    return start[257:262] == b"ustar"


def members(data: IO[bytes], start: bytes) -> Iterator[tuple[str, bytes, float]]:
    """Each regular file's path, content and date. A gzipped one is expanded, and counts at its full size."""
    left = MOST_BYTES
    bounded = io.BufferedReader(_Bounded(data))
    for count, (path, size, file, saved) in enumerate(_zip(bounded) if is_zip(start) else _tar(bounded)):
        if count >= MOST_FILES or size > left:
            raise TooLargeError
        if file is not None:
            content = file.read()
            if content.startswith(GZIP):
                content = gzip.GzipFile(fileobj=io.BytesIO(content)).read(left + 1)
            left -= len(content)
            if left < 0:
                raise TooLargeError
            yield path, content, saved


class _Bounded(io.RawIOBase):
    """tarfile reads a header's long name whole, whatever size it claims, before any member can be refused."""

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


def _tar(data: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes] | None, float]]:
    with tarfile.open(fileobj=data, mode="r|") as archive:
        for each in archive:
            yield each.name, each.size, archive.extractfile(each) if each.isfile() else None, float(each.mtime)
        # tarfile takes a cut in or before a header for the end. A real end is a block of zeros.
        if archive.fileobj.tell() < archive.offset + tarfile.BLOCKSIZE:
            raise tarfile.ReadError("it is cut off")


def _zip(data: IO[bytes]) -> Iterator[tuple[str, int, IO[bytes] | None, float]]:
    with zipfile.ZipFile(io.BytesIO(data.read())) as archive:
        if sum(each.file_size for each in archive.infolist()) > MOST_BYTES:
            raise TooLargeError
        for each in archive.infolist():
            if each.flag_bits & 1:
                raise zipfile.BadZipFile("it is encrypted")
            if each.compress_type not in (zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED):
                # zipfile expands the other methods without a bound, whatever size the entry declares.
                raise zipfile.BadZipFile("it uses a compression other than deflate")
            with archive.open(each) as file:
                content = io.BytesIO(file.read(each.file_size))
            yield (
                each.filename,
                each.file_size,
                None if each.is_dir() else content,
                time.mktime((*each.date_time, 0, 0, -1)),
            )

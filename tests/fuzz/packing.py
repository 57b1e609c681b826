"""Builds archives, and damages them inside their compression and checksums, where changed bytes still get read."""

import gzip
import io
import tarfile
import zipfile
import zlib
from contextlib import suppress

from tests.fuzz import text

_NAMES = ["pods.json", "ml/pods.json", "ml/web/logs.txt", "../x", "/", ".hidden", "a/" * 200, "\x1b[2J\n", "é\u202e"]
_PAX = ["mtime", "size", "path", "uid", "hdrcharset", "GNU.sparse.map", "GNU.sparse.size", "GNU.sparse.realsize"]
_TAR_FIELDS = [(100, 8), (124, 12), (136, 12), (156, 1), (386, 12), (398, 12), (482, 1), (483, 12)]
_TAR_VALUES = [
    b"\xff" * 12,
    b"\x80" + b"\x7f" * 11,
    b"7" * 12,
    b"-1000\0",
    b"\0",
    *(bytes([each]) for each in b"125LKSxg"),
]


def pack(contents, random):
    members = [(random.choice(_NAMES), gzip.compress(each) if random.random() < 0.2 else each) for each in contents]
    data = random.choice([_tar, _tar, _zip, _zip, lambda *_: contents[0]])(members, random)
    return gzip.compress(data, mtime=0) if random.random() < 0.3 else data


def damage(data, random, mutate_bytes):
    if data.startswith(b"\x1f\x8b") and random.random() < 0.7:
        with suppress(zlib.error):
            return gzip.compress(damage(zlib.decompressobj(31).decompress(data, 2**16), random, mutate_bytes), mtime=0)
    if random.random() < 0.3:
        return mutate_bytes(data)
    changed = bytearray(data)
    if headers := [at for at in range(0, len(data) - 511, 512) if data[at + 257 : at + 262] == b"ustar"]:
        at, (offset, size) = random.choice(headers), random.choice(_TAR_FIELDS)
        changed[at + offset : at + offset + size] = random.choice(_TAR_VALUES).ljust(size, b"\0")[:size]
        changed[at + 148 : at + 156] = b" " * 8
        changed[at + 148 : at + 155] = b"%06o\0" % sum(changed[at : at + 512])
    elif headers := [at for at in range(len(data)) if data.startswith(b"PK", at)]:
        at, size = random.choice(headers) + random.randrange(4, 46), random.choice([1, 2, 4])
        changed[at : at + size] = random.choice([b"\0" * size, b"\xff" * size, random.randbytes(size)])
    return bytes(changed)


def _tar(members, random):
    out = io.BytesIO()
    with tarfile.open(fileobj=out, mode="w", format=random.choice([tarfile.PAX_FORMAT, tarfile.GNU_FORMAT])) as archive:
        for name, content in members:
            member = tarfile.TarInfo(name)
            member.size, member.mtime = len(content), random.choice([0, 1_800_000_000, -1, 2**80])
            if random.random() < 0.5:
                member.pax_headers = {random.choice(_PAX): random.choice([*text.NUMBERS, "nan", "-inf", "x", "0,9"])}
            archive.addfile(member, io.BytesIO(content))
    return out.getvalue()


def _zip(members, random):
    out = io.BytesIO()
    with zipfile.ZipFile(out, "w") as archive:
        for name, content in dict(members).items():
            member = zipfile.ZipInfo(name, random.choice([(2026, 12, 25, 3, 0, 0), (2107, 15, 31, 31, 63, 62)]))
            member.compress_type = random.choice([zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED])
            with archive.open(member, "w", force_zip64=random.random() < 0.3) as file:
                file.write(content)
    return out.getvalue()

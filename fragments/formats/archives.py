"""Opens ZIP files, which is also what workbooks and Word documents are, within stated limits."""

import io
import struct
import zipfile
import zlib
from collections.abc import Iterator
from contextlib import contextmanager
from typing import IO

from audit.refusals import InvalidInput

ZIP, COMPOUND = b"PK\x03\x04", b"\xd0\xcf\x11\xe0"  # the second is .xls, .doc, or any locked one
MOST_PARTS = 10_000
MOST_UNPACKED = 400_000_000
_MOST_EXPANSION = 300  # real files stay well below it, and deflate can reach 1,000

# Readers of binary formats and of XML raise any of these on a file that is cut short or garbled.
_DAMAGE = (
    zipfile.BadZipFile, zlib.error, struct.error, ArithmeticError, AssertionError, AttributeError,
    EOFError, LookupError, OSError, RuntimeError, SyntaxError, TypeError, ValueError,
)  # fmt: skip


@contextmanager
def refusing_damage(sentence: str, *also: type[Exception]) -> Iterator[None]:
    errors: tuple[type[Exception], ...] = (*_DAMAGE, *also)
    try:
        yield
    except errors as error:
        raise InvalidInput(sentence) from error


def opened(name: str, data: bytes, most_unpacked: int = MOST_UNPACKED) -> zipfile.ZipFile:
    """`zipfile` reads no more of a part than its stated size, so those sizes can be relied on."""
    if data.count(b"PK\x01\x02") > 10 * MOST_PARTS:  # before each has an object made for it
        raise InvalidInput(f"{name} holds too many files; the limit is {MOST_PARTS:,}.")
    archive = zipfile.ZipFile(io.BytesIO(data))
    parts = archive.infolist()
    if len(parts) > MOST_PARTS:
        raise InvalidInput(f"{name} holds too many files; the limit is {MOST_PARTS:,}.")
    if sum(part.file_size for part in parts) > min(
        most_unpacked, max(10_000_000, _MOST_EXPANSION * len(data))
    ):
        raise InvalidInput(
            f"{name} unpacks to too much; the limit is {most_unpacked // 1_000_000} MB, "
            f"and {_MOST_EXPANSION} times its own size."
        )
    if {part.compress_type for part in parts} - {zipfile.ZIP_STORED, zipfile.ZIP_DEFLATED}:
        raise InvalidInput(f"{name} is packed by an unusual method; pack it again with Deflate.")
    return archive


def check_size(name: str, part: zipfile.ZipInfo, most: int) -> None:
    if part.file_size > most:
        raise InvalidInput(
            f"{name} unpacks to too much; the limit for {part.filename} is {most // 1_000_000} MB."
        )


def content(name: str, archive: zipfile.ZipFile, part: str | zipfile.ZipInfo, most: int) -> bytes:
    part = archive.getinfo(part) if isinstance(part, str) else part
    check_size(name, part, most)
    with archive.open(part) as file:
        return file.read(part.file_size + 1)  # with no size, it would unpack all before it checks


def pieces(name: str, file: IO[bytes], ending: bytes) -> Iterator[bytes]:
    """A part in large pieces, each cut after an `ending`, so that no row is too long to hold."""
    rest = b""
    while block := file.read(1_000_000):
        piece, found, rest = (rest + block).rpartition(ending)
        if len(rest) > 20_000_000:
            raise InvalidInput(f"{name} unpacks to too much; the limit for one row is 20 MB.")
        yield piece + found
    yield rest

"""A file's bytes, unpacked, and measured before they are held."""

import bz2
import contextlib
import gzip
import io
import lzma
import os
import zipfile
import zlib
from collections.abc import Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa

from tailwise.files import limits
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed, suggest
from tailwise.utils.notes import Notes

HELD_UNMEASURED = 2**26
_PIECE_BYTES = 2**20
_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_ZSTD = b"\x28\xb5\x2f\xfd"
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SIDE_FILES = ("readme", "license", "licence", ".", "__macosx")


@contextlib.contextmanager
def unpacked(path: Path, member: str | None, notes: Notes) -> Iterator[tuple[IO[bytes], str, str | None]]:
    """A stream of the unpacked content, its own file name, and `member` unless it chose a file in a zip."""
    if not path.exists():
        near = suggest(path.name, [file.name for file in path.parent.glob("*")])
        raise InputError(f"There is no file {str(path)!r}. {near if near.endswith('?') else ''}".strip())
    try:
        with path.open("rb") as file:
            yield _content(file if file.seekable() else _drained(file), path, member, notes)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{str(path)!r} cannot be read: {error}. Check that it is whole.") from error


def check_size(stream: IO[bytes]) -> None:
    """Refuse a stream that is over the limit. None of it is held, and it is left where it was."""
    if isinstance(stream, io.BufferedReader) and isinstance(stream.raw, io.FileIO):
        limits.check_bytes(os.fstat(stream.fileno()).st_size)
        return
    size = place = stream.tell()
    while piece := stream.read(_PIECE_BYTES):
        limits.check_bytes(size := size + len(piece))
    stream.seek(place)


def measured(stream: IO[bytes]) -> IO[bytes]:
    """The stream from its start, if it is within the limit. A short one is held, so that it is unpacked once."""
    start = stream.read(HELD_UNMEASURED)
    limits.check_bytes(len(start))
    if len(start) < HELD_UNMEASURED:
        return io.BytesIO(start)
    del start
    check_size(stream)
    stream.seek(0)
    return stream


def _drained(pipe: IO[bytes]) -> IO[bytes]:
    held = io.BytesIO()
    while piece := pipe.read(_PIECE_BYTES):
        held.write(piece)
        limits.check_bytes(held.tell())
    held.seek(0)
    return held


def _content(file: IO[bytes], path: Path, member: str | None, notes: Notes) -> tuple[IO[bytes], str, str | None]:
    start = file.read(8)
    file.seek(0)
    for magic, packer in _PACKERS.items():
        if start.startswith(magic) or (packer is bz2 and path.suffix.lower() == ".bz2"):
            return packer.open(file), path.stem, member
    if start.startswith(_ZSTD):
        source = pa.py_buffer(file.getvalue()) if isinstance(file, io.BytesIO) else path
        return io.BufferedReader(_Zstandard(source)), path.stem, member
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(file)
        if not _WORKBOOK_PARTS & set(archive.namelist()):
            name = _choose_member(archive.namelist(), member, notes)
            return archive.open(name), name, None if member in (name, Path(name).name) else member
        file.seek(0)
    return file, path.name, member


class _Zstandard(io.RawIOBase):
    """Arrow's stream only goes forward. This one goes back as gzip's does, by starting again."""

    def __init__(self, source: Path | pa.Buffer) -> None:
        self._source, self._stream, self._place = source, pa.input_stream(source, "zstd"), 0

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def readinto(self, buffer: Any) -> int:
        size: int = self._stream.readinto(buffer)
        self._place += size
        return size

    def seek(self, offset: int, whence: int = os.SEEK_SET) -> int:
        while whence == os.SEEK_END and self.read(_PIECE_BYTES):
            pass
        goal = offset if whence == os.SEEK_SET else self._place + offset
        if goal < self._place:
            self._stream, self._place = pa.input_stream(self._source, "zstd"), 0
        while self._place < goal and self.read(min(_PIECE_BYTES, goal - self._place)):
            pass
        return self._place


def _choose_member(names: list[str], wanted: str | None, notes: Notes) -> str:
    files = [name for name in names if not name.endswith("/")]
    tables = [name for name in files if not any(p.lower().startswith(_SIDE_FILES) for p in Path(name).parts)]
    data = [name for name in tables if "metadata" not in Path(name).name.lower()]
    chosen = [name for name in files if wanted in (name, Path(name).name)] or data or tables
    if len(chosen) != 1:
        raise InputError(f"The zip holds {listed(files) or 'no file'}. Name the one to read with --sheet.")
    if len(files) > 1:
        notes.add(f"Read {chosen[0]!r} from the zip; --sheet names another file.")
    return chosen[0]

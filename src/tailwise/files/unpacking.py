"""A file's bytes, unpacked."""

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

from tailwise.files import limits
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed, suggest
from tailwise.utils.notes import Notes

_PACKERS: dict[bytes, Any] = {b"\x1f\x8b": gzip, b"BZh91AY": bz2, b"\xfd7zXZ": lzma}
_WORKBOOK_PARTS = {"xl/workbook.xml", "xl/workbook.bin", "content.xml"}
_SIDE_FILES = ("readme", "license", "licence", ".", "__macosx")


@contextlib.contextmanager
def unpacked(path: Path, member: str | None, notes: Notes) -> Iterator[tuple[IO[bytes], str, str | None]]:
    """A stream of the unpacked content, its own file name, and `member` unless it chose a file in a zip."""
    if path.is_dir():
        raise InputError(f"{str(path)!r} is a folder. Give the path of a file.")
    if not path.exists():
        near = suggest(path.name, [file.name for file in path.parent.glob("*")])
        raise InputError(f"There is no file {str(path)!r}. {near if near.endswith('?') else ''}".strip())
    try:
        with path.open("rb") as file:
            yield _content(file if file.seekable() else io.BytesIO(read_all(file)), path, member, notes)
    except (OSError, EOFError, RuntimeError, zlib.error, lzma.LZMAError, zipfile.BadZipFile) as error:
        raise InputError(f"{str(path)!r} cannot be read: {error}. Check that it is whole.") from error


def _content(file: IO[bytes], path: Path, member: str | None, notes: Notes) -> tuple[IO[bytes], str, str | None]:
    start = file.read(8)
    file.seek(0)
    for magic, packer in _PACKERS.items():
        if start.startswith(magic) or (packer is bz2 and path.suffix.lower() == ".bz2"):
            return packer.open(file), path.stem, member
    if start.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(file)
        if not _WORKBOOK_PARTS & set(archive.namelist()):
            name = _choose_member(archive.namelist(), member, notes)
            return archive.open(name), name, None if member in (name, Path(name).name) else member
        file.seek(0)
    return file, path.name, member


def read_all(stream: IO[bytes]) -> bytes:
    if isinstance(stream, io.BufferedReader) and stream.seekable():  # a plain file, whose size is known
        limits.check_bytes(os.fstat(stream.fileno()).st_size)
        return stream.read()
    pieces, size = [], 0
    while piece := stream.read(2**24):
        pieces.append(piece)
        size += len(piece)
        limits.check_bytes(size)
    return b"".join(pieces)


def _choose_member(names: list[str], wanted: str | None, notes: Notes) -> str:
    files = [name for name in names if not name.endswith("/")]
    tables = [name for name in files if not any(p.lower().startswith(_SIDE_FILES) for p in Path(name).parts)]
    chosen = [name for name in files if wanted in (name, Path(name).name)] or tables
    if len(chosen) != 1:
        raise InputError(f"The zip holds {listed(files) or 'no file'}. Name the one to read with --sheet.")
    if len(files) > 1:
        notes.add(f"Read {chosen[0]!r} from the zip; --sheet names another file.")
    return chosen[0]

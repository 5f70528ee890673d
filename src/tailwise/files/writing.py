"""Write a table that comes in blocks, as CSV or Parquet."""

import bz2
import contextlib
import gzip
import itertools
import lzma
import secrets
import sys
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import IO, Any

import pyarrow as pa
import pyarrow.parquet as pq

from tailwise.runtime.errors import InputError
from tailwise.utils.checks import why_unwritable
from tailwise.utils.escaping import inert
from tailwise.utils.notes import print_notes
from tailwise.utils.places import local_path, split_query, sqlite_file

_OPENERS: dict[str, Any] = {".gz": gzip.open, ".bz2": bz2.open, ".xz": lzma.open}
_OTHER_FORMATS = (".xlsx", ".xls", ".json", ".jsonl", ".arff", ".zip", ".zst", ".feather", ".arrow", ".tsv")


def check_output(output: Path, source: str | None, option: str = "--output") -> None:
    if why := why_unwritable(output):
        raise InputError(f"Cannot write {output}: {why}. Give {option} a file in a folder that exists and has room.")
    data = None if source is None else local_path(source) or sqlite_file(split_query(source)[0])
    if data is not None and data.is_dir() and output.resolve().is_relative_to(data.resolve()):
        raise InputError(f"{option} would become part of the data, {data}. Name a file outside that folder.")
    if data is not None and output.exists() and data.exists() and output.samefile(data):
        raise InputError(f"{option} would overwrite the data, {data}. Name another file.")
    if option == "--output" and output.suffix.lower() in _OTHER_FORMATS:
        raise InputError(f"--output writes .csv or .parquet files; got {output.name}.")


def write_tables(tables: Iterable[pa.Table], output: Path | None) -> None:
    """With no `output`, CSV goes to standard output."""
    if output is None:
        if sys.stdout is None:
            raise InputError("Standard output is closed. Name a file with --output.")
        _write_csv(tables, sys.stdout)
        return
    suffix = output.suffix.lower()
    with _replacing(output) as path:
        if suffix in (".parquet", ".pq"):
            _write_parquet(iter(tables), path)
        else:
            with _OPENERS.get(suffix, open)(path, "wt", encoding="utf-8", newline="") as file:
                _write_csv(tables, file)


@contextlib.contextmanager
def _replacing(output: Path) -> Iterator[Path]:
    """A fault far down the input leaves neither half an answer nor a lost earlier one."""
    is_stream = output.exists() and not output.is_file()  # a pipe or a device
    output = output if is_stream else output.resolve()
    partial = output.with_name(f".{output.name[:50]}.{secrets.token_hex(4)}.part")
    try:
        yield output if is_stream else partial
        if not is_stream:
            partial.replace(output)
    except BrokenPipeError:
        raise
    except OSError as error:
        raise InputError(f"Cannot write {output}: {error.strerror or error}. Give another --output.") from error
    finally:
        with contextlib.suppress(OSError):
            partial.unlink()


def _write_parquet(tables: Iterator[pa.Table], path: Path) -> None:
    first = next(tables)
    with pq.ParquetWriter(path, first.schema) as writer:
        for table in itertools.chain([first], tables):
            writer.write_table(table)


def _write_csv(tables: Iterable[pa.Table], file: IO[str]) -> None:
    guarded = False
    for at, table in enumerate(tables):
        frame, changed = inert(table.to_pandas(integer_object_nulls=True))
        frame.to_csv(file, index=False, header=not at)
        guarded |= changed
    if guarded:
        print_notes(["Some cells begin with ' so that they stay text in a spreadsheet. Parquet keeps them as is."])

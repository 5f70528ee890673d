"""The one door through which every table comes in."""

import contextlib
import os
import re
from collections.abc import Generator, Iterable
from dataclasses import replace
from itertools import chain
from operator import length_hint
from pathlib import Path
from typing import IO, Any

import numpy as np

from tailwise.files import limits
from tailwise.files.arff import read_arff
from tailwise.files.columnar import read_columnar
from tailwise.files.delimited import read_delimited
from tailwise.files.excel import read_excel
from tailwise.files.folders import read_folder
from tailwise.files.records import read_json
from tailwise.files.sources import fetched
from tailwise.files.sparse import SparseColumn
from tailwise.files.svmlight import read_svmlight
from tailwise.files.table import ReadHints, Table, as_values, from_memory
from tailwise.files.text import find_encoding, utf8_blocks
from tailwise.files.unpacking import check_size, measured, unpacked
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, fold, spell
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.inputs.frames import index_columns
from tailwise.utils.notes import Notes, count
from tailwise.utils.places import kept_source, redact, split_query

BLOCK_BYTES = 4 * 2**20
_BINARY = {
    "parquet": (b"PAR1",),
    "arrow": (b"ARROW1\0", b"\xff\xff\xff\xff"),
    "excel": (b"PK\x03\x04", b"\xd0\xcf\x11\xe0"),
}
_ARFF = re.compile(rb"(?>\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_SVMLIGHT = re.compile(rb"(?:#[^\n]*\n)*[-+\d.eE]+(?:[ \t]+qid:\d+)?(?:[ \t]+\d+:[-+\d.eE]+){3}")
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')


def read_table(source: Any, hints: ReadHints) -> Table:
    """The table at a path or an address, or in memory. It has a row and a column at least, and is within the limits.

    A `Table` has been read already, and comes back as a copy that shares its cells.
    """
    if isinstance(source, Table):
        return source.copy()
    is_path = isinstance(source, str | os.PathLike)
    table = _from_source(source, hints) if is_path else _checked(_with_index(source, hints), hints)
    table.batch = None
    if not len(table):
        raise InputError(f"{repr(redact(str(source))) if is_path else 'The table'} has no rows of data.")
    return table


def _from_source(source: str | os.PathLike[str], hints: ReadHints) -> Table:
    with fetched(source, whole=True) as path:
        (table,) = read_file(path, hints, whole=True)
    table.source = kept_source(source)
    if split_query(table.source)[1] is not None:
        table.read_as["format"] = "query"
    return table


def _with_index(data: Any, hints: ReadHints) -> Table:
    table = from_memory(data)
    for name, cells in index_columns(data).items():
        if name in hints.wanted and name not in table.names:
            table.names.append(name)
            table.columns.append(as_values(cells))
    return table


def _checked(table: Table, hints: ReadHints) -> Table:
    """The table, if it is within the limits, without the cells that the user has marked as missing."""
    filled = sum(len(column.rows) if isinstance(column, SparseColumn) else len(column) for column in table.columns)
    if filled < len(table) * len(table.names):
        limits.check_sparse(len(table), len(table.names), filled)
    else:
        limits.check_shape(len(table), len(table.names))
    for name, column in zip(table.names, table.columns, strict=True):
        cells = column.values if isinstance(column, Cells) else ()
        if max(map(length_hint, cells), default=0) > limits.MAX_CELL_LENGTH:
            raise limits.cell_too_long(f"Column {name!r}")
    if hints.options.missing:
        blank_out(table, hints.options.missing)
    return table


def read_file(source: Any, hints: ReadHints, *, whole: bool) -> Generator[Table]:
    """Unless the `whole` is wanted as one table, delimited text, JSON Lines, Parquet and Arrow come in blocks."""
    path, notes = Path(source).expanduser(), Notes()
    tables: Iterable[Table]
    with contextlib.ExitStack() as stack:
        if path.is_dir():
            read_as, tables = {"format": "parquet"}, read_folder(path, BLOCK_BYTES // 4, whole, notes)
        else:
            stream, name, sheet = stack.enter_context(unpacked(path, hints.options.sheet, notes))
            hints = replace(hints, options=replace(hints.options, sheet=sheet))
            read_as, tables = _open(measured(stream) if whole else stream, name, hints, whole, notes)
        said = notes.sentences()
        for table in tables:
            while said:
                table.notes.add(said.pop(0))
            table.read_as |= read_as
            yield _checked(table, hints)


def _open(
    stream: IO[bytes], name: str, hints: ReadHints, whole: bool, notes: Notes
) -> tuple[dict[str, str], Iterable[Table]]:
    """The format and any encoding, and the tables."""
    start = stream.read(8)
    stream.seek(0)
    kind = hints.options.file_format or next((kind for kind, marks in _BINARY.items() if start.startswith(marks)), None)
    if kind in ("parquet", "arrow"):
        return {"format": kind}, read_columnar(stream, kind, BLOCK_BYTES // 4, whole)
    if kind == "excel":
        return {"format": kind}, [read_excel((stream if whole else measured(stream)).read(), hints)]
    encoding = hints.options.encoding or find_encoding(stream, notes)
    text = utf8_blocks(stream, encoding, BLOCK_BYTES)
    if not (first := next(text, b"")).strip():
        raise InputError(f"{name!r} is empty.")
    kind, text = kind or _text_format(first, name), chain([first], text)
    read_as = {"encoding": encoding, "format": kind}

    def check() -> None:
        if not whole:
            check_size(stream)

    if kind in ("arff", "svmlight"):
        check()
        return read_as, [(read_arff if kind == "arff" else read_svmlight)(b"".join(text))]
    if kind == "json":
        return read_as, read_json(text, whole, check)
    return read_as, read_delimited(text, hints, BLOCK_BYTES, whole)


def _text_format(data: bytes, name: str) -> str:
    suffix = Path(name).suffix.lower()
    if suffix == ".arff" or _ARFF.match(data):
        return "arff"
    if suffix in (".svm", ".svmlight", ".libsvm") or (suffix in ("", ".train", ".t") and _SVMLIGHT.match(data)):
        return "svmlight"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(data):
        return "json"
    if re.match(rb"\s*(?:<!doctype|<html|<\?xml|<table|%PDF)", data[:200], re.IGNORECASE):
        raise InputError(f"{name!r} holds HTML, XML or PDF. Save the table as CSV, Excel or Parquet.")
    return "csv"


def blank_out(table: Table, markers: tuple[str, ...]) -> None:
    """Empty the cells that hold one of the user's own markers."""
    number = Number("", tuple(map(fold, markers)), decimal=table.decimal or ".")
    total = 0
    for at, column in enumerate(table.columns):
        if isinstance(column, Cells):
            hits = np.array([fold(spell(cell)) in number.missing for cell in column.values] + [False])
            hits = hits[column.codes]
            table.columns[at] = Cells(np.where(hits, -1, column.codes), column.values)[:]
        elif column.dtype.kind != "M" and (hits := np.isin(column, number.missing_codes)).any():
            table.columns[at] = np.where(hits, np.nan, column)
        else:
            continue
        total += int(hits.sum())
    table.notes.add(f"--missing matched {count(total, 'cell')}.")

"""The one door through which every table comes in."""

import os
import re
from dataclasses import replace
from operator import length_hint
from pathlib import Path
from typing import Any

import numpy as np

from tailwise.files import limits
from tailwise.files.arff import read_arff
from tailwise.files.delimited import read_delimited
from tailwise.files.excel import read_excel
from tailwise.files.records import read_json, read_parquet
from tailwise.files.table import ReadHints, Table, from_memory
from tailwise.files.unpacking import read_all, to_utf8, unpacked
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, fold, spell
from tailwise.runtime.inputs.columns import Number
from tailwise.utils.notes import Notes, count

BINARY = {b"PAR1": "parquet", b"PK\x03\x04": "excel", b"\xd0\xcf\x11\xe0": "excel"}
_TEXT_READERS = {"csv": read_delimited, "json": read_json, "arff": read_arff}
_ARFF = re.compile(rb"(?>\s|%[^\r\n]*+)*+@relation\b", re.IGNORECASE)
_JSON = re.compile(rb'\s*(?:\[\s*)?\{\s*"')


def read_table(source: Any, hints: ReadHints) -> Table:
    """The table in a file or in memory. It has a row and a column at least, and is within the limits.

    A `Table` has been read already, and comes back as a copy that shares its cells.
    """
    if isinstance(source, Table):
        return source.copy()
    is_path = isinstance(source, str | os.PathLike)
    table = _read_file(Path(source).expanduser(), hints) if is_path else from_memory(source)
    if not len(table):
        raise InputError(f"{repr(str(source)) if is_path else 'The table'} has no rows of data.")
    return checked(table, hints)


def checked(table: Table, hints: ReadHints) -> Table:
    """The table, if it is within the limits, without the cells that the user has marked as missing."""
    limits.check_shape(len(table), len(table.names))
    for name, column in zip(table.names, table.columns, strict=True):
        cells = column.values if isinstance(column, Cells) else ()
        if max(map(length_hint, cells), default=0) > limits.MAX_CELL_LENGTH:
            raise limits.cell_too_long(f"Column {name!r}")
    if hints.options.missing:
        _blank_out(table, hints.options.missing)
    return table


def _read_file(path: Path, hints: ReadHints) -> Table:
    notes = Notes()
    with unpacked(path, hints.options.sheet, notes) as (stream, name, sheet):
        data = read_all(stream)
    options = replace(hints.options, sheet=sheet)
    hints = replace(hints, options=options)
    kind = options.file_format or BINARY.get(data[:4])
    if kind == "parquet":
        table = read_parquet(data)
    elif kind == "excel":
        table = read_excel(data, hints)
    else:
        data, encoding = to_utf8(data, options.encoding, notes)
        if not data or data.isspace():
            raise InputError(f"{str(path)!r} is empty.")
        kind = kind or text_format(data, name)
        table = _TEXT_READERS[kind](data, hints)
        table.read_as["encoding"] = encoding
    for sentence in notes.sentences():
        table.notes.add(sentence)
    table.read_as["format"] = kind
    table.source = str(path.resolve())
    return table


def text_format(data: bytes, name: str) -> str:
    suffix = Path(name).suffix.lower()
    if suffix == ".arff" or _ARFF.match(data):
        return "arff"
    if suffix in (".json", ".jsonl", ".ndjson") or _JSON.match(data):
        return "json"
    if re.match(rb"\s*(?:<!doctype|<html|<\?xml|<table|%PDF)", data[:200], re.IGNORECASE):
        raise InputError(f"{name!r} holds HTML, XML or PDF. Save the table as CSV, Excel or Parquet.")
    return "csv"


def _blank_out(table: Table, markers: tuple[str, ...]) -> None:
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

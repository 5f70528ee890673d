"""Read a file of any length for a model, a block of rows at a time."""

import itertools
import re
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

import pyarrow as pa

from tailwise.data.conform import check_exposed, conform, hints_for
from tailwise.data.inference.values import ValueReader
from tailwise.data.lookahead import Lookahead
from tailwise.data.target import parse_numbers
from tailwise.files.options import ReadOptions
from tailwise.files.reading import read_file
from tailwise.files.sources import fetched
from tailwise.files.table import Table, Values, cell_at
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, spell
from tailwise.runtime.inputs.ranges import RangeCheck
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.declare import flag
from tailwise.utils.notes import count
from tailwise.utils.places import redact

_ROW = re.compile(r"(?<=\bin row )\d+\b")


@dataclass(frozen=True)
class Block:
    """Rows as the schema's matrix, beside their cells in the columns that are carried along, and any `numbers`."""

    X: Array
    carried: dict[str, pa.Array]
    notes: list[str]
    numbers: dict[str, Array]


def read_blocks(
    source: str,
    schema: Schema,
    options: ReadOptions,
    carry: Sequence[str] = (),
    exposure: str | None = None,
    ranges: RangeCheck | None = None,
    option: str = "--id",
    numbers: Mapping[str, str] | None = None,
) -> Iterator[Block]:
    """Delimited text, JSON Lines, Parquet and Arrow come in blocks. Any other file, and a pipe, comes whole."""
    with fetched(source, whole=False) as path:
        blocks = _blocks(path, schema, options, carry, exposure, ranges, option, numbers)
        if (first := next(blocks, None)) is None:
            raise InputError(f"{redact(str(source))!r} has no rows of data.")
        yield first
        del first
        yield from blocks


def _blocks(
    source: str,
    schema: Schema,
    options: ReadOptions,
    carry: Sequence[str],
    exposure: str | None,
    ranges: RangeCheck | None,
    option: str,
    numbers: Mapping[str, str] | None,
) -> Iterator[Block]:
    hints = hints_for(options, schema=schema)
    hints = replace(hints, verbatim=[*hints.verbatim, *carry], every_row=True)
    is_pipe = not (Path(source).is_file() or Path(source).is_dir())  # which cannot be read twice
    ahead = Lookahead(lambda: read_file(source, hints, whole=False), schema, options)
    tables = filter(len, read_file(source, hints, whole=is_pipe))
    kinds_said: set[str] = set()
    rows = unsaid = 0
    for table, following in itertools.pairwise(itertools.chain(tables, [None])):
        assert table is not None
        is_all = not rows and following is None
        if not is_all:
            ahead.add_late_keys(table, [*carry, *(numbers or {}).values()])
        spellings = {} if is_all else ahead.spellings(table)
        try:
            places = {name: table.find(name, option) for name in carry}
            carried = {
                name: _as_text(table.columns[at]) if table.batch is None else table.batch.column(at)
                for name, at in places.items()
            }
            found = read_numbers(table, numbers or {}, options)
            X = conform(table, schema, options, spellings)
            check_exposed(X, schema, exposure)
        except InputError as error:
            raise InputError(renumbered(str(error), rows)) from error
        if ranges is not None:
            ranges.add(X)
            if following is None:
                ranges.finish()
        notes = []
        for note in table.notes.sentences():
            kind = re.sub(r"\d[\d,]*( \w+)?|such as .*", "", note)
            if is_all:
                notes.append(note)
            elif kind not in kinds_said:
                notes.append(f"Rows {rows + 1:,} to {rows + len(X):,}: {renumbered(note, rows)}")
            else:
                unsaid += 1
            kinds_said.add(kind)
        if unsaid and following is None:
            notes.append(f"Later rows gave {count(unsaid, 'more note')} of those kinds.")
        rows += len(X)
        yield Block(X, carried, notes, found)


def read_numbers(table: Table, columns: Mapping[str, str], options: ReadOptions) -> dict[str, Array]:
    """By option, the numbers in the column that it names."""
    reader = ValueReader(table, options)
    return {
        option: parse_numbers(name, table.columns[table.find(name, flag(option))], reader, flag(option))
        for option, name in columns.items()
    }


def _as_text(column: Values) -> pa.Array:
    if isinstance(column, Cells):
        spelled = pa.array([spell(cell) for cell in column.values], pa.string())
        return spelled.take(pa.array(column.codes, mask=column.codes < 0))
    if column.dtype.kind == "M":
        column = column.astype("datetime64[us]")
    return pa.array([spell(cell_at(column, row)) or None for row in range(len(column))], pa.string())


def renumbered(message: str, rows: int) -> str:
    """A message about a block, with its rows counted from the top of the file."""
    return _ROW.sub(lambda row: str(int(row[0]) + rows), message)

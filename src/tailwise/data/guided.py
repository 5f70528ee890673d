"""Read new rows for a model. The schema gives each column's kind, and the file may spell it its own way."""

from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.kinds import are_codes
from tailwise.data.notes import count
from tailwise.data.options import ReadOptions
from tailwise.data.reading import read_table
from tailwise.data.table import EXACT_INTEGERS, Request, Table, Values
from tailwise.data.values import ValueReader
from tailwise.runtime.cells import MISSING, Cells, distinct, fold, spell
from tailwise.runtime.columns import Category, Column, Date, Number, Text
from tailwise.runtime.errors import InputError
from tailwise.runtime.frames import locate
from tailwise.runtime.schema import Schema


def read_guided(source: Any, schema: Schema, options: ReadOptions) -> ValueReader:
    """A reader whose table has the schema's names, and plain numbers and dates in its features."""
    verbatim = [
        column.name
        for column in schema.columns
        if isinstance(column, Category | Text) or (isinstance(column, Number) and column.decimal == ",")
    ]
    expected = [*schema.names, *filter(None, [schema.target])]
    table = read_table(source, Request(options, expected, verbatim))
    _adopt_names(table, schema)
    reader = ValueReader(table, options)
    positions = schema.positions(table.names, len(table.names)).tolist()
    spelled = {
        at: _respell(column, table.columns[at], reader) for column, at in zip(schema.columns, positions, strict=True)
    }
    for at, values in spelled.items():
        table.columns[at] = values
    return reader


def to_frame(reader: ValueReader, schema: Schema) -> pd.DataFrame:
    """The table as a pandas frame. The target's numbers are parsed, and other columns are as they came."""
    table = reader.table
    features = set(schema.positions(table.names, len(table.names)).tolist())
    target = locate([schema.target], table.names)[0] if schema.target else None
    columns = {}
    for at, (name, values) in enumerate(zip(table.names, table.columns, strict=True)):
        if at == target and isinstance(values, Cells) and not table.typed:
            values = _plain_target(name, values, reader)
        if isinstance(values, Cells):
            cells = np.fromiter([*values.values, None], dtype=object, count=len(values.values) + 1)
            values = cells[values.codes]
        elif at not in features and not table.typed and values.dtype.kind == "f":
            whole = (values == np.floor(values)) & (np.abs(values) < EXACT_INTEGERS)
            values = values.astype(np.int64) if whole.all() else values
        columns[name] = values
    return pd.DataFrame(columns)


def _adopt_names(table: Table, schema: Schema) -> None:
    """Where either side has no names of its own, columns go by position."""
    if table.named and (schema.named or None not in locate(schema.names, table.names)):
        return
    table.names = list(schema.names_for(len(table.names)))
    table.notes.add("Columns were matched to the model's by position, for want of names.")


def _respell(column: Column, values: Values, reader: ValueReader) -> Values:
    name = column.name
    if isinstance(column, Category):
        _note_unseen(column, distinct(values), reader)
    if not isinstance(values, Cells):
        return values
    if isinstance(column, Number) and (found := reader.numbers(name, values, column.unit, column.decimal)):
        reading = found[0]
    elif isinstance(column, Date) and column.order != "time" and (dates := reader.dates(name, values, column.order)):
        reading = dates
    else:
        return values
    marked = np.array([fold(spell(cell)) in column.missing for cell in values.values] if column.missing else False)
    if (bad := reading.bad & ~marked).any():
        raise InputError(
            f"Column {name!r} holds {values.cite(int(bad.argmax()))}, which is not a {column.kind} like the "
            "others. Correct the cell, or name it with --missing."
        )
    numbers = values.spread(np.where(marked, np.nan, reading.numbers))
    if isinstance(column, Number):
        reader.note_numbers(name, values, reading, column.unit)
        return numbers
    if reading.spelling == "time":
        return values
    reader.note_dates(name, reading)
    return np.round(numbers * 1e6).astype("datetime64[us]")


def _note_unseen(column: Category, cells: Cells, reader: ValueReader) -> None:
    unseen = [
        at for at, cell in enumerate(cells.values) if np.isnan(column.code(cell)) and fold(spell(cell)) not in MISSING
    ]
    if unseen:
        rows = count(int(cells.counts()[unseen].sum()), "row")
        reader.notes.about(
            column.name,
            f"Levels of {{}} that are new to the model count as missing: {rows}, such as {cells.cite(unseen[0])}.",
        )


def _plain_target(name: str, cells: Cells, reader: ValueReader) -> Values:
    found = None if are_codes(name, cells, reader) else reader.numbers(name, cells)
    return cells if found is None or found[0].bad.any() else cells.spread(found[0].numbers)

"""Read new rows for a model. The schema gives each column's kind, and the file may spell it its own way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.values import ValueReader
from tailwise.files.options import ReadOptions
from tailwise.files.table import ReadHints, Table, Values, as_array
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import Category, Date, Feature, Number, Text
from tailwise.runtime.inputs.frames import locate
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import count


def hints_for(schema: Schema, options: ReadOptions, as_text: Sequence[str] = ()) -> ReadHints:
    verbatim = [
        column.name
        for column in schema.columns
        if isinstance(column, Category | Text) or (isinstance(column, Number) and column.decimal == ",")
    ]
    return ReadHints(options, [*schema.names, *filter(None, [schema.target])], [*verbatim, *as_text])


def guide(table: Table, schema: Schema, options: ReadOptions, spellings: dict[str, str]) -> ValueReader:
    """A reader whose table has the schema's names, and plain numbers and dates in its features.

    `spellings` holds the decimal marks and date orders of the file's earlier rows, and gains those found here.
    """
    adopt_names(table, schema)
    reader = ValueReader(table, options)
    spelled = {}
    for column, at in zip(schema.columns, schema.positions(table.names, len(table.names)).tolist(), strict=True):
        own = reader
        if known := spellings.get(column.name):
            forced: dict[str, Any] = {"date_order" if isinstance(column, Date) else "decimal": known}
            own = ValueReader(table, replace(options, **forced))
        spelled[at] = _respell(column, table.columns[at], own, spellings)
    for at, values in spelled.items():
        table.columns[at] = values
    return reader


def features(reader: ValueReader, schema: Schema) -> dict[str, Array]:
    """The columns of a guided table that the schema's `matrix` needs."""
    table = reader.table
    places = zip(schema.names, schema.positions(table.names, len(table.names)).tolist(), strict=True)
    return {name: as_array(table.columns[at]) for name, at in places}


def check_exposed(X: Array, schema: Schema, exposure: str | None) -> None:
    if exposure is not None and len(gaps := np.flatnonzero(np.isnan(X[:, schema.sources.index(exposure)]))):
        raise InputError(
            f"The exposure {exposure!r} is empty in row {gaps[0] + 1}. Fill it in; 1 gives the answer for one unit."
        )


def adopt_names(table: Table, schema: Schema) -> None:
    """Where either side has no names of its own, columns go by position."""
    if table.named and (schema.named or None not in locate(schema.names, table.names)):
        return
    table.names = list(schema.names_for(len(table.names)))
    table.notes.add("Columns were matched to the model's by position, for want of names.")


def _respell(column: Feature, values: Values, reader: ValueReader, spellings: dict[str, str]) -> Values:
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
    option = "--decimal" if isinstance(column, Number) else "--date-order"
    if (bad := reading.bad & ~marked).any():
        raise InputError(
            f"Column {name!r} holds {values.cite(int(bad.argmax()))}, which is not a {column.kind} like the "
            f"others. Correct the cell, name it with --missing, or give {option}."
        )
    numbers = values.spread(np.where(marked, np.nan, reading.numbers))
    if isinstance(column, Number):
        reader.note_numbers(name, values, reading, column.unit)
        if any(isinstance(cell, str) and re.search(r"\d[.,]\d", cell) for cell in values.values):
            spellings[name] = reading.spelling
        return numbers
    if reading.spelling == "time":
        return values
    reader.note_dates(name, reading)
    if reading.spelling != "iso":
        spellings[name] = reading.spelling
    return np.round(numbers * 1e6).astype("datetime64[us]")


def _note_unseen(column: Category, cells: Cells, reader: ValueReader) -> None:
    if unseen := [at for at, cell in enumerate(cells.values) if column.is_new(cell)]:
        rows = count(int(cells.counts()[unseen].sum()), "row")
        reader.notes.about(
            column.name,
            f"Levels of {{}} are new to the model, which knows nothing of them: {rows}, such as "
            f"{cells.cite(unseen[0])}.",
        )

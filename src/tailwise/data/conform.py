"""Read a table under a model's schema, which gives each column's kind. The file may spell it its own way."""

import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.inference.features import Choices
from tailwise.data.inference.levels import find_levels
from tailwise.data.inference.schema import TypedTable, note_unlabelled, other_columns, read_target
from tailwise.data.inference.values import ValueReader
from tailwise.data.options import DataOptions
from tailwise.data.roles import find_roles, read_roles
from tailwise.data.target import match_target
from tailwise.data.vetting.missing_codes import codes_of
from tailwise.data.vetting.running_numbers import running_numbers
from tailwise.data.vetting.steps import Vetting
from tailwise.files.options import ReadOptions
from tailwise.files.table import ReadHints, Table, Values, as_array
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import Category, Date, Feature, Number, Text
from tailwise.runtime.inputs.frames import listed, locate
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import Notes, count

_CURE = "A warm start keeps the model's columns; to change them, fit once without --warm-start."


def hints_for(options: ReadOptions, targets: Sequence[str] = (), schema: Schema | None = None) -> ReadHints:
    """What the options, and any model's schema, say about a file before it is read."""
    expected, verbatim = list(targets), []
    if isinstance(options, DataOptions):
        verbatim += [*options.categorical, *options.text, *options.id, *filter(None, [options.group])]
    if schema is not None:
        expected += [*schema.names, *filter(None, [schema.target])]
        for column in schema.columns:
            if isinstance(column, Category | Text) or (isinstance(column, Number) and column.decimal == ","):
                verbatim.append(column.name)
    return ReadHints(options, expected, verbatim)


def adopt_schema(table: Table, target: str, options: DataOptions, earlier: Schema, task: str) -> TypedTable:
    """Training rows for a warm start. New levels come after the old ones, and new columns are left out."""
    table = table.copy()
    _adopt_names(table, earlier)
    try:
        places = earlier.positions(table.names, len(table.names)).tolist()
    except InputError as error:
        raise InputError(f"{error} {_CURE}") from error
    choices, target_at = Choices(table, options), table.find(target, "the target")
    columns = []
    for column, at in zip(earlier.columns, places, strict=True):
        if at == target_at or at in choices.drop or choices.kinds.get(at, column.kind) != column.kind:
            raise InputError(
                f"The options give {column.name!r} another role than the {column.kind} that it was. {_CURE}"
            )
        table.names[at] = column.name
        columns.append(_with_new_levels(column, table.columns[at], options, at in choices.keep_case))
    schema = Schema(columns, named=earlier.named, layout=table.names, target=table.names[target_at])
    roles = find_roles(table, options, target_at)
    unused = set(range(len(table.names))) - {target_at, *places, *roles.values()}
    for at in sorted(unused - choices.drop):
        if table.names[at] not in earlier.layout or at in choices.keep:
            table.notes.about(table.names[at], f"Left out, as the earlier model lacks them: {{}}. {_CURE}")
    reader, X = ValueReader(table, options), conform(table, schema, options, {})
    vetting = Vetting(options, table.notes, schema.names, other_columns(reader, unused))
    schema, X = vetting.columns(schema, X)
    kept = {table.names[at] for at in (*choices.keep, *roles.values())}
    if not options.literal and len(schema.names) > 1 and (counting := set(running_numbers(schema, X)) - kept):
        raise InputError(
            f"The earlier model reads {listed(sorted(counting))}, running numbers that say nothing of a new row. Fit "
            "once without --warm-start to set them aside, or give them to --keep."
        )
    labelled = read_target(reader, choices, target_at, task, schema, X)
    fields = read_roles(reader, roles, labelled, options.exposure)
    return TypedTable(schema, X, labelled, fields, table.notes, table.source, vetting)


def apply_schema(
    table: Table, target: str, options: DataOptions, schema: Schema, classes: Array | None, weighted: bool
) -> TypedTable:
    """Rows to score a model on. With `weighted` training rows, these may lack the weights."""
    table = table.copy()
    reader, X = ValueReader(table, options), conform(table, schema, options, {})
    check_exposed(X, schema, options.exposure)
    values = table.columns[table.find(target, "the target")]
    labelled = match_target(target, values, reader, classes, None if options.literal else codes_of(schema))
    if np.isnan(labelled.values).all():
        raise InputError(f"The target {target!r} is missing in every row, so there is nothing to score.")
    note_unlabelled(labelled, table.notes)
    roles = {}
    for role in ("weight", "time_column", "group"):
        name = getattr(options, role)
        at = None if name is None else locate([name], table.names)[0]
        if at is not None:
            roles[role] = at
        elif name is not None and role == "weight":
            if not weighted:  # The name was not meant for the training rows, so it is a mistake.
                table.find(name, "--weight")
            table.notes.add(f"The test rows have no column {name!r}, so each has the same weight.")
    fields = read_roles(reader, roles, labelled, None) | {"exposure": options.exposure}
    return TypedTable(schema, X, labelled, fields, table.notes, table.source)


def conform(table: Table, schema: Schema, options: ReadOptions, spellings: dict[str, str]) -> Array:
    """The schema's matrix. The table gets the schema's names, and plain numbers and dates in its features.

    `spellings` holds the decimal marks and date orders of the file's earlier rows, and gains those found here.
    """
    _adopt_names(table, schema)
    reader = ValueReader(table, options)
    spelled = {}
    for column, at in zip(schema.columns, schema.positions(table.names, len(table.names)).tolist(), strict=True):
        own = reader
        if known := spellings.get(column.name):
            forced: dict[str, Any] = {"date_order" if isinstance(column, Date) else "decimal": known}
            own = ValueReader(table, replace(options, **forced))
        table.columns[at] = _respell(column, table.columns[at], own, spellings)
        spelled[column.name] = as_array(table.columns[at])
    return schema.matrix(spelled)


def check_exposed(X: Array, schema: Schema, exposure: str | None) -> None:
    if exposure is not None and len(gaps := np.flatnonzero(np.isnan(X[:, schema.sources.index(exposure)]))):
        raise InputError(
            f"The exposure {exposure!r} is empty in row {gaps[0] + 1}. Fill it in; 1 gives the answer for one unit."
        )


def _with_new_levels(column: Feature, values: Values, options: DataOptions, keep_case: bool) -> Feature:
    if not isinstance(column, Category):
        return column
    levels = find_levels(column.name, distinct(values), Notes(), real=options.not_missing, keep_case=keep_case)
    new = [level for level in levels if np.isnan(column.code(level)) and fold(level) not in column.missing]
    return replace(column, levels=(*column.levels, *new))


def _adopt_names(table: Table, schema: Schema) -> None:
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

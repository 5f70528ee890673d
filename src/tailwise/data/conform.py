"""Read a table under a model's schema, which gives each column's kind. The file may spell it its own way."""

import operator
import re
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.inference.features import Choices
from tailwise.data.inference.levels import find_levels
from tailwise.data.inference.schema import TypedTable, note_unlabelled, other_columns, read_target
from tailwise.data.inference.spans import with_spans
from tailwise.data.inference.values import ValueReader, in_percent
from tailwise.data.options import DataOptions
from tailwise.data.roles import find_roles, read_roles
from tailwise.data.target import match_target
from tailwise.data.vetting.missing_codes import codes_of
from tailwise.data.vetting.running_numbers import running_numbers
from tailwise.data.vetting.steps import Vetting
from tailwise.files.options import ReadOptions
from tailwise.files.sparse import SparseColumn, matrix_of
from tailwise.files.spelling import Reading, number_readings
from tailwise.files.table import ReadHints, Table, Values, as_array, as_values
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import Category, Date, Feature, Number, Text
from tailwise.runtime.inputs.frames import listed, locate
from tailwise.runtime.inputs.nested import needed_parts
from tailwise.runtime.inputs.numerals import BARE
from tailwise.runtime.inputs.ranges import RangeCheck
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.sparse import stays_sparse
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
    named = options.named_columns if isinstance(options, DataOptions) else []
    return ReadHints(options, expected, verbatim, [*expected, *named])


def adopt_schema(table: Table, target: str, options: DataOptions, earlier: Schema, task: str) -> TypedTable:
    """Training rows for a warm start. New levels come after the old ones, and new columns are left out."""
    table = table.copy()
    _adopt_names(table, earlier)
    try:
        places = earlier.positions(table.names).tolist()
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
    schema = with_spans(schema, X)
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
    (ranges := RangeCheck(schema, [options.exposure])).add(X)
    if finding := ranges.finding():
        table.notes.add(finding)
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
    """The schema's matrix. Only a column's spelling is judged here; the schema reads its cells, as by any route.

    The table gets the schema's names, and plain numbers and dates in the features that the options name. `spellings`
    holds the decimal marks and date orders of the file's earlier rows, and gains those found here.
    """
    _adopt_names(table, schema)
    reader, named = ValueReader(table, options), options.named_columns if isinstance(options, DataOptions) else []
    mixed = len({at.order for at in schema.columns if isinstance(at, Date)} & {"dmy", "mdy", "ymd"}) > 1
    thin: dict[int, Any] = {}
    columns, cells, settled = list[Feature](), {}, locate(named, table.names)
    for column, at in zip(schema.columns, schema.positions(table.names).tolist(), strict=True):
        own, values = reader, table.columns[at]
        if isinstance(values, SparseColumn):
            if isinstance(column, Number) and column.is_plain:
                thin[len(columns)] = values
                columns.append(column)
                continue
            values = np.asarray(values)
        if known := spellings.get(column.name):
            forced: dict[str, Any] = {"date_order" if isinstance(column, Date) else "decimal": known}
            own = ValueReader(table, replace(options, **forced))
        if isinstance(column, Number) and column.unit == "%" and table.read_as.get("format") == "excel":
            column, values = replace(column, span=()), _percentages(column, distinct(values), reader)
        columns.append(column := _as_spelled(column, values, own, spellings, mixed))
        cells[column.name] = as_array(values)
        if at in settled and isinstance(values, Cells) and isinstance(column, Number):
            table.columns[at] = column.parse(values)
        elif at in settled and isinstance(values, Cells) and isinstance(column, Date) and column.order != "time":
            table.columns[at] = np.round(column.parse(values) * 1e6).astype("datetime64[us]")
    same = all(map(operator.is_, columns, schema.columns))
    schema = schema if same else Schema(columns, legacy=schema.legacy)
    if not thin:
        return schema.matrix(cells)
    X = schema.around(matrix_of(list(thin.values())), list(thin), cells)
    return X if stays_sparse(X.shape, X.csr.nnz) else np.asarray(X)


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
    """Give the table the names that the model finds its features by, and those features that its cells hold."""
    if table.omits_zeros or (table.named and schema.may_omit(table.names)):
        _add_zeros(table, schema.names if table.omits_zeros else [schema.names[at] for at in schema.omissible])
    names = schema.name_columns(table.names if table.named else None, len(table.names), table.numbered)
    if names != table.names or not (table.named or table.numbered):
        table.names = list(names)
        table.notes.add("Columns were matched to the model's by position, for want of names.")
    table.named = True
    if not set(schema.names).issubset(names):
        for name, cells in needed_parts(
            dict(zip(names, table.columns, strict=True)), schema.names, schema.layout
        ).items():
            table.names.append(name)
            table.columns.append(as_values(cells))


def _add_zeros(table: Table, names: Sequence[str]) -> None:
    zeros: Any = SparseColumn(np.empty(0, np.int32), np.empty(0), len(table))
    present = set(table.names)
    for name in names:
        if name not in present and (name.isdecimal() or not table.omits_zeros):
            table.names.append(name)
            table.columns.append(zeros)
            if not table.omits_zeros:
                table.notes.about(name, "Took the absent {} to be 0, as in the model's sparse training rows.")


def _percentages(column: Number, cells: Cells, reader: ValueReader) -> Cells:
    factors = reader.percent_factors(column.name, cells, max(map(abs, column.span[:2]), default=50.0))
    scaled = zip(cells.values, factors, strict=True)
    return Cells(cells.codes, [cell if by == 1 else float(in_percent(cell, by)) for cell, by in scaled])


def _as_spelled(
    column: Feature, values: Values, reader: ValueReader, spellings: dict[str, str], mixed: bool
) -> Feature:
    """The column with this table's decimal mark or order of dates. `mixed` says that training had several orders."""
    name = column.name
    if isinstance(column, Category):
        _note_unseen(column, distinct(values), reader)
    if not isinstance(values, Cells):
        return column
    if isinstance(column, Number) and not column.duration:
        if (found := reader.numbers(name, values, column.unit, column.decimal)) is None:
            return column
        numbers = found[0] if reader.options.decimal_mark else _within_range(column, values, found[0])
        _check_alike(column, values, numbers, "--decimal")
        reader.note_numbers(name, values, numbers, column.unit)
        if any(isinstance(cell, str) and re.search(r"\d[.,]\d", cell) for cell in values.values):
            spellings[name] = numbers.spelling
        return replace(column, mark=numbers.spelling)
    if not isinstance(column, Date) or column.order == "time":
        return column
    reading = reader.dates(name, values, column.order, alone=mixed)
    if reading is None or reading.spelling in ("iso", "time"):
        return column
    _check_alike(column, values, reading, "--date-order")
    reader.note_dates(name, reading)
    spellings[name] = reading.spelling
    return replace(column, order=reading.spelling)


def _within_range(column: Number, cells: Cells, reading: Reading) -> Reading:
    """Other columns do not overrule the trained decimal mark where only that puts 1,125 in the training range."""
    if reading.spelling == column.decimal or not column.span:
        return reading
    for trained in number_readings(cells.values, column.unit, column.decimal):
        ours, theirs = (
            np.sum((column.span[0] <= at) & (at <= column.span[1])) for at in (trained.numbers, reading.numbers)
        )
        if ours > theirs and not (trained.bad & ~reading.bad).any():
            return trained
    return reading


def _check_alike(column: Feature, cells: Cells, reading: Reading, option: str) -> None:
    """Refuse a cell that has digits, and is not spelled like the others. The column itself judges words and counts."""
    for at in np.flatnonzero(reading.bad).tolist():
        text = fold(spell(cells.values[at]))
        counted = isinstance(column, Date) and BARE.fullmatch(text)
        if text not in column.missing and re.search(r"\d", text) and not counted:
            raise InputError(
                f"Column {column.name!r} holds {cells.cite(at)}, which is not a {column.kind} like the others. "
                f"Correct the cell, name it with --missing, or give {option}."
            )


def _note_unseen(column: Category, cells: Cells, reader: ValueReader) -> None:
    if unseen := [at for at, cell in enumerate(cells.values) if column.is_new(cell)]:
        rows = count(int(cells.counts()[unseen].sum()), "row")
        reader.notes.about(
            column.name,
            f"Levels of {{}} are new to the model, which knows nothing of them: {rows}, such as "
            f"{cells.cite(unseen[0])}.",
        )

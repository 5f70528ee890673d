"""Give every column of a table its role and kind. Both `fit` and `inspect` start here."""

import contextlib
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.features import Choices, build_matrix, choose_features
from tailwise.data.guided import hints_for
from tailwise.data.kinds import Parsed, parse_column
from tailwise.data.leaks import note_leaks
from tailwise.data.options import DataOptions
from tailwise.data.roles import check_exposure, check_folds, find_roles, read_roles
from tailwise.data.suspects import note_outsize_target, note_subtotals
from tailwise.data.target import Target, as_classes, parse_target, vet_task
from tailwise.data.values import ValueReader
from tailwise.data.vetting.groups import could_name_subjects
from tailwise.data.vetting.missing_codes import codes_of
from tailwise.data.vetting.names import is_time
from tailwise.data.vetting.steps import Vetting
from tailwise.data.vetting.task import few_codes
from tailwise.files.reading import read_table
from tailwise.files.table import ReadHints, Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells, distinct
from tailwise.runtime.inputs.columns import Date, Feature, Number
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import Notes, count


@dataclass(frozen=True, eq=False)
class Survey:
    """A table and what was decided about it. Columns go by position.

    `parsed` holds every column that could be a feature, and `aside` why some of them are not. `roles` are the user's,
    and `found_roles` those that vetting gave.
    There is a `dataset` if there are a target, rows that have it, and features.
    """

    table: Table
    target: Target | None
    roles: dict[str, int]
    dropped: frozenset[int]
    parsed: dict[int, Parsed]
    aside: dict[int, str]
    dataset: Dataset | None
    found_roles: dict[str, str] = field(default_factory=dict)


def read_source(source: Any, targets: Sequence[str], options: DataOptions, schema: Schema | None = None) -> Table:
    """A table to learn from, perhaps under an earlier model's `schema`."""
    verbatim = [*options.categorical, *options.text, *options.id, *filter(None, [options.group])]
    earlier = ReadHints(options) if schema is None else hints_for(schema, options)
    return read_table(
        source, ReadHints(options, [*targets, *earlier.expected], [*map(str, verbatim), *earlier.verbatim])
    )


def survey(source: Any, target_name: Any, options: DataOptions) -> Survey:
    """Read the source and judge its columns. The notes gather in the table."""
    table = read_source(source, [] if target_name is None else [str(target_name)], options)
    reader, choices = ValueReader(table, options), Choices.of(table, options)
    target_at = None if target_name is None else table.find(target_name, "the target")
    roles = find_roles(table, options, target_at)
    # The time stays a feature. A group does not, since the groups that are scored are always unseen.
    steering = {at for role, at in roles.items() if role != "time_column" and at not in choices.keep}
    taken = {target_at} | steering | choices.drop
    parsed, aside = choose_features(reader, choices, [at for at in range(len(table.names)) if at not in taken])
    for at in sorted(steering):
        table.notes.about(table.names[at], "Used for validation or weighting, and not as a feature: {}.")
    features = [column for at, column in parsed.items() if at not in aside]
    name = None if target_at is None else table.names[target_at]
    schema = Schema([feature.column for feature in features], named=table.named, layout=table.names, target=name)
    X = build_matrix(features, table) if features else np.empty((len(table), 0))
    settled = {table.names[at] for at in (*choices.keep, *roles.values())}
    vetting = Vetting(options, table.notes, settled, other_columns(reader, [*choices.drop, *aside]))
    schema, X = vetting.columns(schema, X)
    target = None if target_at is None else read_target(reader, choices, target_at, options.task, schema, X)
    dataset = assemble(reader, schema, X, target, roles, vetting) if target and features else None
    vetted = {column.name: column for column in (schema if dataset is None else dataset.schema).columns}
    parsed = {at: _as_vetted(own, vetted.get(table.names[at], own.column)) for at, own in parsed.items()}
    return Survey(table, target, roles, choices.drop, parsed, aside, dataset, vetting.roles)


def other_columns(reader: ValueReader, places: Iterable[int]) -> list[tuple[Feature, Array]]:
    """Those of some columns that are no features, but by their names may tell a row's subject or its time."""
    quiet, found = ValueReader(replace(reader.table, notes=Notes()), reader.options), []
    for at in sorted(places):
        name = reader.table.names[at]
        if could_name_subjects(name) or is_time(name):
            with contextlib.suppress(InputError):  # it may have been dropped because it cannot be read
                parsed = parse_column(name, reader.table.columns[at], quiet)
                if not parsed.is_id:
                    found.append((parsed.column, parsed.encode()[:, 0]))
    return found


def _as_vetted(parsed: Parsed, column: Feature) -> Parsed:
    if column == parsed.column or isinstance(parsed.values, Cells):
        return parsed
    if isinstance(column, Number):
        return Parsed(column, column.parse(parsed.values))
    if isinstance(column, Date):
        return Parsed(column, column.parse(np.round(parsed.values * 1e3).astype("datetime64[ms]")))
    return Parsed(column, distinct(parsed.values))


def note_unlabelled(target: Target, notes: Notes) -> None:
    """Count the rows that have no target."""
    if len(gaps := np.flatnonzero(np.isnan(target.values))):
        notes.add(f"Set aside {count(len(gaps), 'row')} with no target, the first being row {gaps[0] + 1}.")


def read_target(reader: ValueReader, choices: Choices, at: int, task: str, schema: Schema, X: Array) -> Target:
    """`X` holds the features of all the table's rows."""
    name, values, options = reader.table.names[at], reader.table.columns[at], reader.options
    assert isinstance(options, DataOptions)
    if at in choices.drop:
        raise InputError(f"--drop cannot be the target, {name!r}, and nor can --id.")
    if task == "auto" and at in choices.kinds:
        task = "regression" if choices.kinds[at] == "number" else "classification"
    codes = None if options.literal else codes_of(schema)
    target = parse_target(name, values, reader, task, keep_case=at in choices.keep_case, codes=codes)
    if target.guess is not None and not options.literal and options.implied_task != target.task:
        target = vet_task(target, values, reader, X, schema.cardinalities)
        if target.classes is None and options.implied_task is not None and few_codes(target.values):
            target = as_classes(target, values, reader, "holds a few codes, and the options are for classes")
    note_unlabelled(target, reader.notes)
    return target


def assemble(
    reader: ValueReader, schema: Schema, X: Array, target: Target, roles: dict[str, int], vetting: Vetting
) -> Dataset | None:
    """The rows that have a target, checked; or None if there are none."""
    y, rows = target.known()
    if not len(rows):
        return None
    fields: dict[str, Any] = read_roles(reader, roles, rows)
    check_folds(fields)
    if (exposure := vetting.options.exposure) is not None:
        fields["exposure"] = reader.table.names[reader.table.find(exposure, "--exposure")]
        if fields["exposure"] not in schema.names:
            raise InputError(f"--exposure {exposure!r} has another role already. It weights the rows by itself.")
    X = X if len(rows) == len(X) else X[rows]
    dataset = Dataset(
        schema, X, y, target.task, target.classes, target.name, rows, source=reader.table.source, **fields
    )
    if exposure is not None:
        check_exposure(dataset)
    dataset = vetting.rows(dataset)
    for check in (note_leaks, note_subtotals, note_outsize_target):
        check(dataset, reader.notes)
    dataset.notes.extend(reader.notes.sentences())
    return dataset

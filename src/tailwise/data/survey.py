"""Give every column of a table its role and kind. Both `fit` and `inspect` start here."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.features import Choices, build_matrix, choose_features
from tailwise.data.guided import request_for
from tailwise.data.kinds import Parsed
from tailwise.data.leaks import note_leaks
from tailwise.data.notes import Notes, count
from tailwise.data.options import DataOptions
from tailwise.data.reading import read_table
from tailwise.data.roles import check_exposure, check_folds, find_roles, read_roles
from tailwise.data.suspects import note_duplicates, note_missing_codes, note_outsize_target, note_subtotals
from tailwise.data.table import Request, Table
from tailwise.data.target import Target, parse_target
from tailwise.data.values import ValueReader
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.schema import Schema


@dataclass(frozen=True, eq=False)
class Survey:
    """A table and what was decided about it. Columns go by position.

    `parsed` holds every column that could be a feature, and `aside` why some of them are not.
    There is a `dataset` if there are a target, rows that have it, and features.
    """

    table: Table
    target: Target | None
    roles: dict[str, int]
    dropped: frozenset[int]
    parsed: dict[int, Parsed]
    aside: dict[int, str]
    dataset: Dataset | None


def read_source(source: Any, targets: Sequence[str], options: DataOptions, schema: Schema | None = None) -> Table:
    """A table to learn from, perhaps under an earlier model's `schema`."""
    verbatim = [*options.categorical, *options.text, *options.id, *filter(None, [options.group])]
    earlier = Request(options) if schema is None else request_for(schema, options)
    return read_table(source, Request(options, [*targets, *earlier.expected], [*map(str, verbatim), *earlier.verbatim]))


def survey(source: Any, target_name: Any, options: DataOptions) -> Survey:
    """Read the source and judge its columns. The notes gather in the table."""
    table = read_source(source, [] if target_name is None else [str(target_name)], options)
    reader, choices = ValueReader(table, options), Choices.of(table, options)
    target_at = None if target_name is None else table.find(target_name, "the target")
    roles = find_roles(table, options, target_at)
    target = None if target_at is None else read_target(reader, choices, target_at, options.task)

    # The time stays a feature. A group does not, since the groups that are scored are always unseen.
    steering = {at for role, at in roles.items() if role != "time_column" and at not in choices.keep}
    taken = {target_at} | steering | choices.drop
    parsed, aside = choose_features(reader, choices, [at for at in range(len(table.names)) if at not in taken])
    for at in sorted(steering):
        table.notes.about(table.names[at], "Used for validation or weighting, and not as a feature: {}.")
    features = [column for at, column in parsed.items() if at not in aside]
    dataset = None
    if features:
        X = build_matrix(features, table)
        columns = [feature.column for feature in features]
        schema = Schema(columns, named=table.named, layout=table.names, target=target.name if target else None)
        note_missing_codes(schema.sources, X, table.notes, _numbers(schema))
        dataset = assemble(reader, schema, X, target, roles, options.exposure) if target else None
    return Survey(table, target, roles, choices.drop, parsed, aside, dataset)


def note_unlabelled(target: Target, notes: Notes) -> None:
    """Count the rows that have no target."""
    if len(gaps := np.flatnonzero(np.isnan(target.values))):
        notes.add(f"Set aside {count(len(gaps), 'row')} with no target, the first being row {gaps[0] + 1}.")


def read_target(reader: ValueReader, choices: Choices, at: int, task: str) -> Target:
    name = reader.table.names[at]
    if at in choices.drop:
        raise InputError(f"--drop cannot be the target, {name!r}, and nor can --id.")
    if task == "auto" and at in choices.kinds:
        task = "regression" if choices.kinds[at] == "number" else "classification"
    target = parse_target(name, reader.table.columns[at], reader, task, keep_case=at in choices.keep_case)
    note_unlabelled(target, reader.notes)
    if target.classes is None:
        note_missing_codes([name], target.values[:, None], reader.notes, np.array([True]))
    return target


def _numbers(schema: Schema) -> Array:
    return np.array([column.kind == "number" for column in schema.columns for _ in range(column.width)])


def assemble(
    reader: ValueReader, schema: Schema, X: Array, target: Target, roles: dict[str, int], exposure: str | None
) -> Dataset | None:
    """The rows that have a target, checked; or None if there are none."""
    y, rows = target.known()
    if not len(rows):
        return None
    fields: dict[str, Any] = read_roles(reader, roles, rows)
    check_folds(fields)
    if exposure is not None:
        fields["exposure"] = reader.table.names[reader.table.find(exposure, "--exposure")]
        if fields["exposure"] not in schema.names:
            raise InputError(f"--exposure {exposure!r} has another role already. It weights the rows by itself.")
    X = X if len(rows) == len(X) else X[rows]
    dataset = Dataset(
        schema, X, y, target.task, target.classes, target.name, rows, source=reader.table.source, **fields
    )
    if exposure is not None:
        check_exposure(dataset)
    for check in (note_leaks, note_duplicates, note_subtotals, note_outsize_target):
        check(dataset, reader.notes)
    dataset.notes.extend(reader.notes.sentences())
    return dataset

"""Give every column of a table its role and kind. Both `fit` and `inspect` start here."""

import contextlib
from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from typing import Any

import numpy as np

from tailwise.data.inference.features import Choices, build_matrix, choose_features
from tailwise.data.inference.kinds import Parsed, parse_column
from tailwise.data.inference.nested import unnested
from tailwise.data.inference.spans import with_spans
from tailwise.data.inference.values import ValueReader
from tailwise.data.options import DataOptions
from tailwise.data.roles import find_roles, read_roles
from tailwise.data.target import Target, parse_target, vet_task
from tailwise.data.vetting.groups import could_name_subjects
from tailwise.data.vetting.missing_codes import codes_of
from tailwise.data.vetting.names import is_time
from tailwise.data.vetting.steps import Vetting
from tailwise.files.table import Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.columns import Feature
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import Notes, count


@dataclass(frozen=True, eq=False)
class TypedTable:
    """A table under a schema, with `X` for all its rows.

    `roles` holds the dataset's weights, groups, times and folds, for the rows that have a target, and its exposure.
    Rows to learn from have a `vetting`. `parsed` holds every column that could be a feature, and `aside` why some of
    them are not.
    """

    schema: Schema
    X: Array
    target: Target | None
    roles: dict[str, Any]
    notes: Notes
    source: str | None = None
    vetting: Vetting | None = None
    parsed: dict[str, Parsed] = field(default_factory=dict)
    aside: dict[str, str] = field(default_factory=dict)


def infer_schema(table: Table, target: Any, options: DataOptions) -> TypedTable:
    """Judge each column by its cells, where the options leave it open."""
    table = unnested(table, target, options)
    reader, choices = ValueReader(table, options), Choices(table, options)
    target_at = None if target is None else table.find(target, "the target")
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
    schema = with_spans(schema, X)
    labelled = None if target_at is None else read_target(reader, choices, target_at, options.task, schema, X)
    fields = read_roles(reader, roles, labelled, options.exposure) if labelled and features else {}
    by_name, reasons = {own.column.name: own for own in parsed.values()}, {table.names[at]: aside[at] for at in aside}
    return TypedTable(schema, X, labelled, fields, table.notes, table.source, vetting, by_name, reasons)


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


def note_unlabelled(target: Target, notes: Notes) -> None:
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
        target = vet_task(target, values, reader, X, schema, implied=options.implied_task is not None)
    note_unlabelled(target, reader.notes)
    return target

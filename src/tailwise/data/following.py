"""Read training rows under an earlier model's schema, so that no column changes its kind from one fit to the next."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.features import Choices
from tailwise.data.guided import adopt_names, features, guide
from tailwise.data.levels import find_levels
from tailwise.data.loading import usable
from tailwise.data.options import DataOptions
from tailwise.data.roles import find_roles
from tailwise.data.survey import Survey, assemble, other_columns, read_source, read_target
from tailwise.data.vetting.running_numbers import running_numbers
from tailwise.data.vetting.steps import Vetting
from tailwise.files.table import Values
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import distinct, fold
from tailwise.runtime.inputs.columns import Category, Feature
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.inputs.schema import Schema
from tailwise.utils.notes import Notes

_CURE = "A warm start keeps the model's columns; to change them, fit once without --warm-start."


def load_following(source: Any, target: str, options: DataOptions, earlier: Schema, task: str) -> Dataset:
    """New levels of a category are learned, and come after the old ones. New columns are left out, with a note."""
    table = read_source(source, [target], options, earlier)
    adopt_names(table, earlier)
    try:
        places = earlier.positions(table.names, len(table.names)).tolist()
    except InputError as error:
        raise InputError(f"{error} {_CURE}") from error
    choices, target_at = Choices.of(table, options), table.find(target, "the target")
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
    for at in sorted(set(range(len(table.names))) - {target_at, *places, *roles.values()} - choices.drop):
        if table.names[at] not in earlier.layout or at in choices.keep:
            table.notes.about(table.names[at], f"Left out, as the earlier model lacks them: {{}}. {_CURE}")
    reader = guide(table, schema, options, {})
    X = schema.matrix(features(reader, schema))
    unused = set(range(len(table.names))) - {target_at, *places, *roles.values()}
    vetting = Vetting(options, table.notes, schema.names, other_columns(reader, unused))
    schema, X = vetting.columns(schema, X)
    kept = {table.names[at] for at in (*choices.keep, *roles.values())}
    if not options.literal and len(schema.names) > 1 and (counting := set(running_numbers(schema, X)) - kept):
        raise InputError(
            f"The earlier model reads {listed(sorted(counting))}, running numbers that say nothing of a new row. Fit "
            "once without --warm-start to set them aside, or give them to --keep."
        )
    labelled = read_target(reader, choices, target_at, task, schema, X)
    dataset = assemble(reader, schema, X, labelled, roles, vetting)
    return usable(Survey(table, labelled, roles, choices.drop, {}, {}, dataset))


def _with_new_levels(column: Feature, values: Values, options: DataOptions, keep_case: bool) -> Feature:
    if not isinstance(column, Category):
        return column
    levels = find_levels(column.name, distinct(values), Notes(), real=options.not_missing, keep_case=keep_case)
    new = [level for level in levels if np.isnan(column.code(level)) and fold(level) not in column.missing]
    return replace(column, levels=(*column.levels, *new))

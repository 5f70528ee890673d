"""From a file or an in-memory table to a dataset."""

from collections.abc import Collection
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.guided import check_exposed, features, guide, hints_for
from tailwise.data.options import DataOptions
from tailwise.data.roles import read_roles
from tailwise.data.survey import Survey, note_unlabelled, survey
from tailwise.data.target import Target, match_target
from tailwise.data.values import ValueReader
from tailwise.data.vetting.missing_codes import codes_of
from tailwise.data.vetting.outliers import floored
from tailwise.data.vetting.overlap import without_training_rows
from tailwise.files.reading import read_table
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed, locate
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.model import ClassModel, Model
from tailwise.utils.notes import Notes

MIN_ROWS = 20
MAX_CLASSES = 1000


def load_dataset(source: Any, target: str, options: DataOptions) -> Dataset:
    """The dataset in a file or table, fit to learn from."""
    return usable(survey(source, target, options))


def usable(found: Survey) -> Dataset:
    problem = obstacle(found)
    if problem or found.dataset is None:
        raise InputError(problem)
    return found.dataset


def obstacle(found: Survey) -> str | None:
    """Why no model can be fitted, if that is so."""
    if found.target is None:
        return "Name the column to predict with --target."
    name, classes = found.target.name, found.target.classes
    y, _ = found.target.known()
    if not len(y):
        return f"The target {name!r} is missing in every row. Check that the right column is the target."
    if len(y) < MIN_ROWS:
        return f"There are too few rows: {len(y)} have a target, and at least {MIN_ROWS} are needed."
    if y.min() == y.max():
        value = f"{y[0]:g}" if classes is None else repr(classes.tolist()[0])
        fault = "is constant" if classes is None else "is constant, with only one class"
        return f"The target {name!r} {fault}: every row is {value}. Check that the right column is the target."
    if classes is not None and len(classes) > min(MAX_CLASSES, len(y) / 2):
        return (
            f"The target {name!r} has {len(classes):,} classes in {len(y):,} rows, such as "
            f"{listed(classes.tolist()[:3])}: too many to learn. For numbers, give --task regression."
        )
    if found.dataset is None:
        aside = ", ".join(f"{found.table.names[at]!r} ({why})" for at, why in list(found.aside.items())[:5])
        why = f"Set aside: {aside}. --keep uses such a column." if aside else "Add columns that describe each row."
        return f"There is no usable feature to predict {name!r} from. {why}"
    return None


def load_like(source: Any, dataset: Dataset, options: DataOptions) -> Dataset:
    """A test file, read with the dataset's schema, target and classes."""
    options, weighted = replace(options, exposure=dataset.exposure), dataset.weight is not None
    test = _load_labelled(source, dataset.schema, dataset.target, dataset.classes, options, weighted)
    if dataset.times is not None and test.times is not None and test.times.min() < dataset.times.max():
        test.notes.append("Some test rows are earlier than training rows, so the test does not look only forward.")
    if dataset.y.min() >= 0:
        test = _floored(test, options)
    return test


def load_test(source: Any, dataset: Dataset, options: DataOptions) -> Dataset:
    """The rows of a test file that the dataset does not hold."""
    test = load_like(source, dataset, options)
    return test if options.literal else without_training_rows(test, dataset)


def load_for(
    model: Model, source: Any, options: DataOptions, target: str | None = None, weighted: bool = False
) -> Dataset:
    """Rows to score a model on. Their `target` has the model's name for it, unless another is given.

    Cells mean what they meant in the model's fit.
    """
    classes = np.array(model.classes) if isinstance(model, ClassModel) else None
    as_fitted: dict[str, Any] = {
        name: model.about.get(name) or getattr(options, name) for name in ("literal", "keep_outliers")
    }
    as_fitted |= {name: (*getattr(options, name), *model.about.get(name, ())) for name in ("missing", "not_missing")}
    options = replace(options, exposure=model.about.get("exposure"), **as_fitted)
    rows = _load_labelled(source, model.schema, target or model.about["target"], classes, options, weighted)
    dial = getattr(model, "dial", None)
    return _floored(rows, options) if dial is not None and dial.spread.low >= 0 else rows


def _floored(rows: Dataset, options: DataOptions) -> Dataset:
    """For a model of amounts, a few recoveries count as 0, as they do in training."""
    y = rows.y
    if (
        options.literal
        or options.keep_outliers
        or not 0 < np.count_nonzero(y < 0) <= max(1, len(y) / 50)
        or y.sum() <= 0
    ):
        return rows
    rows = floored(rows, notes := Notes())
    return replace(rows, notes=[*rows.notes, *notes.sentences()])


def _load_labelled(
    source: Any, schema: Schema, target: str, classes: Array | None, options: DataOptions, weighted: bool
) -> Dataset:
    """The rows that have a target, for a model. With `weighted` training rows, these may lack the weights.

    `options` name any exposure as the schema spells it.
    """
    reader = guide(read_table(source, hints_for(schema, options)), schema, options, {})
    table, notes = reader.table, reader.notes
    labelled = _labelled(reader, target, classes, None if options.literal else codes_of(schema))
    note_unlabelled(labelled, notes)
    y, rows = labelled.known()
    roles = {}
    for role in ("weight", "time_column", "group"):
        name = getattr(options, role)
        at = None if name is None else locate([name], table.names)[0]
        if at is not None:
            roles[role] = at
        elif name is not None and role == "weight":
            if not weighted:  # The name was not meant for the training rows, so it is a mistake.
                table.find(name, "--weight")
            notes.add(f"The test rows have no column {name!r}, so each has the same weight.")
    fields: dict[str, Any] = read_roles(reader, roles, rows)
    X, task = schema.matrix(features(reader, schema)), "regression" if classes is None else "classification"
    check_exposed(X, schema, options.exposure)
    fields["exposure"] = options.exposure
    return Dataset(
        schema, X[rows], y, task, classes, target, rows, notes=notes.sentences(), source=table.source, **fields
    )


def _labelled(reader: ValueReader, name: str, classes: Array | None, codes: Collection[float] | None) -> Target:
    values = reader.table.columns[reader.table.find(name, "the target")]
    target = match_target(name, values, reader, classes, codes)
    if np.isnan(target.values).all():
        raise InputError(f"The target {name!r} is missing in every row, so there is nothing to score.")
    return target

"""From a file or an in-memory table to a dataset."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.conform import apply_schema, hints_for
from tailwise.data.constraints import constrained
from tailwise.data.dataset import Dataset
from tailwise.data.diagnostics import note_leaks, note_outsize_target, note_subtotals
from tailwise.data.inference.schema import TypedTable, infer_schema
from tailwise.data.options import DataOptions
from tailwise.data.roles import check_exposure, check_folds
from tailwise.data.vetting.outliers import floored
from tailwise.data.vetting.overlap import without_training_rows
from tailwise.files.reading import read_table
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.model import ClassModel, Model
from tailwise.utils.notes import Notes, count

MIN_ROWS = 20
MAX_CLASSES = 1000


def load_dataset(source: Any, target: str, options: DataOptions) -> Dataset:
    """The dataset in a file or table, fit to learn from."""
    table = read_table(source, hints_for(options, [str(target)]))
    return make_dataset(infer_schema(table, target, options))


def make_dataset(typed: TypedTable) -> Dataset:
    """The rows that have a target. Rows to learn from are checked and vetted."""
    if typed.vetting is not None and (problem := obstacle(typed)):
        raise InputError(problem)
    assert typed.target is not None
    target, (y, rows) = typed.target, typed.target.known()
    X = typed.X if len(rows) == len(typed.X) else typed.X[rows]
    dataset = Dataset(
        typed.schema, X, y, target.task, target.classes, target.name, rows, source=typed.source, **typed.roles
    )
    if typed.vetting is not None:
        check_folds(typed.roles)
        if dataset.exposure is not None:
            check_exposure(dataset)
        dataset = typed.vetting.rows(constrained(dataset, typed.vetting.options.monotone))
        for check in (note_leaks, note_subtotals, note_outsize_target):
            check(dataset.without_ngrams, typed.notes)
    return replace(dataset, notes=typed.notes.sentences())


def obstacle(found: TypedTable) -> str | None:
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
    if not found.schema.columns:
        aside = ", ".join(f"{column!r} ({why})" for column, why in list(found.aside.items())[:5])
        why = f"Set aside: {aside}. --keep uses such a column." if aside else "Add columns that describe each row."
        return f"There is no usable feature to predict {name!r} from. {why}"
    return None


def load_like(source: Any, dataset: Dataset, options: DataOptions) -> Dataset:
    """A test file, read with the dataset's schema, target and classes."""
    options, weighted = replace(options, exposure=dataset.exposure), dataset.weight is not None
    table = read_table(source, hints_for(options, schema=dataset.schema))
    test = make_dataset(apply_schema(table, dataset.target, options, dataset.schema, dataset.classes, weighted))
    test = _of_known_classes(test, dataset.classes)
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
    model: Model,
    source: Any,
    options: DataOptions,
    target: str | None = None,
    weighted: bool = False,
    new_classes: bool = False,
) -> Dataset:
    """Rows to score a model on. Their `target` has the model's name for it, unless another is given.

    Cells mean what they meant in the model's fit. The rows of `new_classes` stay only if those are asked for.
    """
    classes = np.array(model.classes) if isinstance(model, ClassModel) else None
    as_fitted: dict[str, Any] = {
        name: model.about.get(name) or getattr(options, name) for name in ("literal", "keep_outliers")
    }
    as_fitted["missing"] = (*options.missing, *model.about.get("missing", ()))
    as_fitted["not_missing"] = (*options.not_missing, *model.about.get("not_missing", ()))
    options = replace(options, exposure=model.about.get("exposure"), **as_fitted)
    table = read_table(source, hints_for(options, schema=model.schema))
    options = replace(options, cap=model.about.get("cap") if options.cap is None else options.cap)
    rows = make_dataset(apply_schema(table, target or model.about["target"], options, model.schema, classes, weighted))
    rows = _of_known_classes(rows, classes, keep_others=new_classes)
    dial = getattr(model, "dial", None)
    return _floored(rows, options) if dial is not None and dial.spread.low >= 0 else rows


def _of_known_classes(rows: Dataset, known: Array | None, keep_others: bool = False) -> Dataset:
    if known is None or rows.classes is None or len(rows.classes) == len(known):
        return rows
    is_known = rows.y < len(known)
    note = (
        f"The target holds {listed(rows.classes[len(known) :].tolist())} in {count(int((~is_known).sum()), 'row')}, "
        "which the model never learned. "
    )
    if keep_others:
        return replace(
            rows, notes=[*rows.notes, f"{note}Each such row counts as an error, and weighs on the log loss."]
        )
    note += "Such rows are left out of these scores; tailwise evaluate counts them as errors."
    return replace(rows.take(np.flatnonzero(is_known)), classes=known, notes=[*rows.notes, note])


def _floored(rows: Dataset, options: DataOptions) -> Dataset:
    """For a model of amounts, a few recoveries count as 0, as they do in training."""
    few = 0 < np.count_nonzero(rows.y < 0) <= max(1, len(rows) / 50)
    if options.literal or options.keep_outliers or not few or rows.y.sum() <= 0:
        return rows
    rows = floored(rows, notes := Notes())
    return replace(rows, notes=[*rows.notes, *notes.sentences()])

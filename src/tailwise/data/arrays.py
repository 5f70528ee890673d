"""A dataset from the arguments of a scikit-learn estimator."""

import re
from dataclasses import replace
from decimal import Decimal
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.constraints import constrained
from tailwise.data.dataset import Dataset
from tailwise.data.inference.features import build_matrix
from tailwise.data.inference.kinds import are_long_codes, parse_column
from tailwise.data.inference.nested import unnested
from tailwise.data.inference.schema import TypedTable
from tailwise.data.inference.spans import with_spans
from tailwise.data.inference.values import ValueReader
from tailwise.data.loading import make_dataset
from tailwise.data.options import DataOptions
from tailwise.data.roles import check_weights
from tailwise.data.target import Target
from tailwise.data.vetting.missing_codes import coded_targets, codes_of
from tailwise.data.vetting.steps import Vetting
from tailwise.files import limits
from tailwise.files.options import ReadOptions
from tailwise.files.sparse import THIN
from tailwise.files.table import EXACT_INTEGERS, from_memory, is_kept_sparse
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import QUOTED, InputError
from tailwise.runtime.inputs.cells import distinct, plain_number
from tailwise.runtime.inputs.columns import Number
from tailwise.runtime.inputs.durations import duration_form, parse_duration
from tailwise.runtime.inputs.frames import Frame, unique_names
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.sparse import SparseRows, as_csr
from tailwise.utils.notes import Notes

_CLAUSE = re.compile(rf"(?>{QUOTED}|.)+?(?:\. |; (?=see --)|$)")
_LITERAL = "literal=True takes the table as it is."


def dataset_from_arrays(X: Any, y: Any, *, task: str, sample_weight: Any = None, groups: Any = None) -> Dataset:
    """Rows go by position, whatever pandas index they have. No row and no column is set aside."""
    schema, matrix, notes = _features(X)
    rows = np.arange(len(matrix))
    name = getattr(y, "name", None)
    y = _vector(y, "y", len(rows))
    if pd.isna(y).any():
        raise InputError(f"Input y contains NaN, first at position {pd.isna(y).argmax()}. Remove those rows.")
    classes, y = None, _as_numbers(y, task)
    if task == "regression" or y.dtype.kind == "f":
        numbers = _floats(y, "y")
        if np.isinf(numbers).any():
            raise InputError(f"Input y contains infinity, first at position {np.isinf(numbers).argmax()}.")
    if task == "regression":
        y = numbers
    else:
        try:
            classes, y = np.unique(y, return_inverse=True)
        except TypeError as error:
            raise InputError("The labels in y mix text and numbers. Make them all of one type.") from error
    weight = None
    if sample_weight is not None:
        if np.isscalar(sample_weight):
            sample_weight = np.full(len(rows), sample_weight)
        weight = _floats(_vector(sample_weight, "sample_weight", len(rows)), "sample_weight")
        check_weights(weight, "sample_weight", rows)
    if groups is not None:
        groups = np.unique(distinct(_vector(groups, "groups", len(rows))).codes, return_inverse=True)[1]
    target = name if isinstance(name, str) and name else "y"
    labelled = Target(target, y.astype(np.float64), classes)
    dataset = make_dataset(TypedTable(schema, matrix, labelled, {"weight": weight, "groups": groups}, notes))
    return replace(dataset, notes=list(map(_without_flags, dataset.notes)))


def vetted(dataset: Dataset, options: DataOptions) -> Dataset:
    """As `fit` would take these rows. A column that is set aside may still be given to `predict`."""
    dataset = constrained(dataset, options.monotone)
    try:
        vetting = Vetting(options, notes := Notes(), dataset.monotone)
        schema, X = vetting.columns(dataset.schema, dataset.X)
        dataset = replace(dataset, schema=with_spans(schema, X), X=X)
        if dataset.classes is None and not options.literal:
            coded = coded_targets(dataset.target, dataset.y, codes_of(schema), (), notes)
            dataset = dataset.take(np.flatnonzero(~coded)) if coded.any() else dataset
        dataset = vetting.rows(dataset)
    except InputError as error:
        raise InputError(f"{_without_flags(error.args[0])} {_LITERAL}") from None
    return replace(dataset, notes=[f"{_without_flags(note)} {_LITERAL}" for note in notes.sentences()])


def _without_flags(message: str) -> str:
    """Estimators lack the options for reading a table, so the advice that names one is left out."""
    kept = [part for part in _CLAUSE.findall(message) if "--" not in re.sub(QUOTED, "", part)]
    return "".join(kept).rstrip(".; ") + "."


def _features(X: Any) -> tuple[Schema, Array, Notes]:
    if is_kept_sparse(X):
        limits.check_sparse(X.shape[0], X.shape[1], X.nnz)
        rows = SparseRows(as_csr(X))
        facts = zip(
            (rows.tally(~np.isfinite(rows.csr.data)) == 0).tolist(), rows.tally(rows.csr.data != 0), strict=True
        )
        columns = [
            Number(f"x{at}", omissible=bool(is_whole and filled < len(rows)), thin=bool(filled <= THIN * len(rows)))
            for at, (is_whole, filled) in enumerate(facts)
        ]
        schema = Schema(columns, named=False)
        return schema, schema.matrix(X), Notes()
    if len(shape := getattr(X, "shape", ())) == 2:
        limits.check_shape(*shape)
    X = X.toarray() if hasattr(X, "toarray") else X
    frame = Frame(X)
    for size, noun in ((frame.rows, "sample"), (frame.width, "feature")):
        if not size:
            raise InputError(
                f"X has 0 {noun}(s) (shape=({frame.rows}, {frame.width})) while a minimum of 1 is required."
            )
    names = unique_names(frame.names or [f"{'' if frame.numbered else 'x'}{at}" for at in range(frame.width)])
    named = frame.names is not None
    if frame.numbers(np.arange(frame.width))[0].all():
        schema = Schema([Number(name) for name in names], named=named)
        matrix = schema.matrix(X)
        long = np.flatnonzero(np.fmax(np.fmax.reduce(matrix), -np.fmin.reduce(matrix)) >= EXACT_INTEGERS).tolist()
        if not any(are_long_codes(np.asarray(frame.column(at))) for at in long):
            return schema, matrix, Notes()
    table = from_memory(X)
    table.names = names
    table = unnested(table, None, DataOptions())
    reader = ValueReader(table, ReadOptions())
    features = []
    for name, values in zip(table.names, table.columns, strict=True):
        plain = values.dtype.kind in "iuf" and name not in table.nominal and not are_long_codes(values)
        feature = parse_column(name, values, reader, "number" if plain else None)
        features.append(parse_column(name, values, reader, "category") if feature.is_id else feature)
    matrix = build_matrix(features, table)
    return Schema([feature.column for feature in features], named=named), matrix, table.notes


def _as_numbers(y: Array, task: str) -> Array:
    """Decimals as plain numbers, and durations to predict in seconds."""
    if y.dtype.kind == "m" and task == "regression":
        return y / np.timedelta64(1, "s")
    if y.dtype == object and len(y) and isinstance(y[0], Decimal):
        return np.array(list(map(plain_number, y)))
    if y.dtype.kind in "OU" and task == "regression":
        cells = distinct(y)
        form = duration_form(cells.values)
        seconds = [parse_duration(cell, form) for cell in cells.values]
        if all(at is not None and at == at for at in seconds):
            return cells.spread(seconds)
    return y


def _vector(values: Any, name: str, rows: int) -> Array:
    if values is None:
        raise InputError(f"Fitting requires {name} to be passed, but the target {name} is None.")
    array = np.asarray(values)
    if array.ndim == 2 and array.shape[1] == 1:
        array = array[:, 0]
    if array.shape != (rows,):
        raise InputError(f"{name} should be a 1d array with a value for each of {rows} rows, got shape {array.shape}.")
    if array.dtype.kind == "c":
        raise InputError(f"Complex data not supported in {name}.")
    return array


def _floats(values: Array, name: str) -> Array:
    try:
        return values.astype(np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers: {error}.") from error

"""From a file or an in-memory table to a dataset."""

from pathlib import Path
from typing import Any

import numpy as np
import pandas as pd

from tailwise.data.dataset import Dataset
from tailwise.data.options import DataOptions, ReadOptions
from tailwise.runtime.arrays import Array
from tailwise.runtime.columns import Category, Column, Number
from tailwise.runtime.errors import InputError
from tailwise.runtime.frames import Frame, suggest
from tailwise.runtime.schema import Schema


def read_for(source: Any, schema: Schema | None, options: ReadOptions) -> tuple[pd.DataFrame, list[str]]:
    """All rows and columns of the source, and notes on the reading."""
    if not isinstance(source, str | Path):
        return pd.DataFrame(source), []
    if not Path(source).is_file():
        raise InputError(f"There is no file {str(source)!r}.")
    return pd.read_csv(source), []


def read_target(frame: pd.DataFrame, target: str, task: str, classes: Any) -> tuple[Array, Array]:
    """The target of the rows that have one, and those rows' positions."""
    if target not in frame:
        raise InputError(f"There is no column {target!r}. {suggest(target, frame.columns)}")
    rows = np.flatnonzero(frame[target].notna())
    y = frame[target].to_numpy()[rows]
    return (y.astype(float) if task == "regression" else np.searchsorted(classes, y)), rows


def load_dataset(source: Any, target: str, options: DataOptions) -> Dataset:
    """The dataset in a file or table."""
    frame, _ = read_for(source, None, options)
    y, rows = read_target(frame, target, "regression", None) if target not in frame else (frame[target], None)
    task = options.task
    if task == "auto":
        task = "regression" if y.dtype.kind in "if" and len(np.unique(y)) > 2 else "classification"
    data = dataset_from_arrays(frame.drop(columns=[target, *options.drop]), y, task=task)
    path = str(Path(source).resolve()) if isinstance(source, str | Path) else None
    return Dataset(data.schema, data.X, data.y, task, data.classes, target, data.rows, source=path)


def load_like(source: Any, dataset: Dataset, options: DataOptions) -> Dataset:
    """A test file, read as `dataset` was."""
    frame, _ = read_for(source, dataset.schema, options)
    y, rows = read_target(frame, dataset.target, dataset.task, dataset.classes)
    X = dataset.schema.matrix(frame)[rows]
    return Dataset(dataset.schema, X, y, dataset.task, dataset.classes, dataset.target, rows)


def dataset_from_arrays(
    X: Any, y: Any, *, task: str, sample_weight: Any = None, groups: Any = None
) -> Dataset:
    """The dataset of an estimator's arguments."""
    frame = Frame(X)
    columns: list[Column] = []
    for at, name in enumerate(frame.names or [f"x{at}" for at in range(frame.width)]):
        cells = frame.column(at)
        if cells.dtype.kind in "biuf":
            columns.append(Number(name))
        else:
            columns.append(Category(name, levels=tuple(sorted(map(str, pd.Series(cells).dropna().unique())))))
    schema = Schema(columns, named=frame.names is not None)
    classes, y = (None, np.asarray(y, float)) if task == "regression" else np.unique(y, return_inverse=True)
    weight = None if sample_weight is None else np.asarray(sample_weight, float)
    codes = None if groups is None else pd.factorize(np.asarray(groups))[0]
    return Dataset(schema, schema.matrix(X), y, task, classes, "y", np.arange(len(y)), weight, codes)

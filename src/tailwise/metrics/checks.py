"""Checks on the vectors that relevance, metrics and resamplers are given."""

from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError


def as_numbers(values: Any, name: str) -> Array:
    """Return a float64 array of any shape."""
    try:
        return np.asarray(values, dtype=np.float64)
    except (TypeError, ValueError) as error:
        raise InputError(f"{name} must hold numbers only ({error}). Convert or remove the rest.") from None


def as_vector(values: Any, name: str) -> Array:
    """Return a non-empty, finite float64 vector. A single column is accepted; a pandas index is ignored."""
    vector = as_numbers(values, name)
    if vector.ndim == 2 and vector.shape[1] == 1:
        vector = vector[:, 0]
    if vector.ndim != 1 or not vector.size:
        raise InputError(f"{name} must be one non-empty column of numbers; got shape {vector.shape}.")
    if bad := np.count_nonzero(~np.isfinite(vector)):
        raise InputError(f"{name} has {bad} missing or infinite values. Remove those rows or fill them in.")
    return vector


def as_weight(weight: Any, rows: int) -> Array:
    """Return one non-negative weight a row, with a positive sum. None stands for ones."""
    if weight is None:
        return np.ones(rows)
    vector = as_vector(weight, "sample_weight")
    if len(vector) != rows:
        raise InputError(f"sample_weight has {len(vector)} values for {rows} rows. Give one for each row.")
    if vector.min() < 0 or vector.max() == 0:
        raise InputError("sample_weight must not be negative, and at least one weight must be positive.")
    return vector


def as_scored(y_true: Any, y_pred: Any, weight: Any) -> tuple[Array, Array, Array]:
    """Return targets, predictions and weights as finite vectors of one length."""
    y, prediction = as_vector(y_true, "y_true"), as_vector(y_pred, "y_pred")
    if len(y) != len(prediction):
        raise InputError(f"y_pred has {len(prediction)} values for {len(y)} targets. Give one for each row.")
    return y, prediction, as_weight(weight, len(y))

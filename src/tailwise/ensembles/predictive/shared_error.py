"""Measure, on totals of out-of-fold rows, the error that rows have in common."""

import numpy as np

from tailwise.ensembles.columns import OutOfFold
from tailwise.evaluation.cases import evenly
from tailwise.parts.problem import Problem
from tailwise.runtime.arrays import Array

_MOST_ROWS = 50_000
_MOST_COLUMNS = 30
_QUINTILES = (0.2, 0.4, 0.6, 0.8)


def shared_error(problem: Problem, rows: OutOfFold, errors: Array) -> dict[str, float]:
    """What `evaluation.totals` reads.

    `exposure` is how many rows, or how much exposure, the level was learned from. `clustering` is the variance of a
    total over that of independent rows. `segments` and `periods` are correlations between the errors of two rows that
    share a range of one feature, or a fold in time.
    """
    weight = rows.weights if rows.weights.any() else np.ones(len(errors))
    found = {"rows": float(weight.sum() ** 2 / (weight @ weight)), "clustering": 1.0, "segments": 0.0, "periods": 0.0}
    found["exposure"] = found["rows"] * float(np.average(rows.exposures, 0, weight))
    errors = weight * (errors - np.average(errors, 0, weight)) / (np.abs(errors).max() or 1.0)
    if not errors.any():
        return found
    clustering = max(1.0, float(np.square(np.bincount(problem.units(rows.rows), errors)).sum() / (errors @ errors)))

    def correlation(errors: Array, partitions: list[Array]) -> float:
        sums = [[np.bincount(codes, at) for at in (errors, errors**2, np.ones(len(errors)))] for codes in partitions]
        totals, squares, counts = map(np.concatenate, zip(*sums, strict=True))
        return max(0.0, float((totals**2 - clustering * squares).sum() / max(counts @ squares, 1e-300)))

    at, segments = evenly(len(errors), _MOST_ROWS), []
    for column in evenly(problem.X.shape[1], _MOST_COLUMNS):
        cells = np.nan_to_num(problem.X[rows.rows[at], column], nan=-1e300)
        codes = cells if problem.cardinalities[column] > 0 else np.searchsorted(np.quantile(cells, _QUINTILES), cells)
        segments.append(np.unique(codes, return_inverse=True)[1])
    periods = 0.0 if rows.periods is None else correlation(errors, [rows.periods])
    return found | {"clustering": clustering, "segments": correlation(errors[at], segments), "periods": periods}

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

    def correlation(errors: Array, codes: Array) -> float:
        totals, squares, counts = (np.bincount(codes, at) for at in (errors, errors**2, np.ones(len(errors))))
        return max(0.0, float((totals**2 - clustering * squares).sum() / max(counts @ squares, 1e-300)))

    at, columns = evenly(len(errors), _MOST_ROWS), evenly(problem.X.shape[1], _MOST_COLUMNS)
    by_column = np.zeros(len(columns))
    for place, column in enumerate(columns):
        cells = np.nan_to_num(problem.X[rows.rows[at], column], nan=-1e300)
        codes = cells if problem.cardinalities[column] > 0 else np.searchsorted(np.quantile(cells, _QUINTILES), cells)
        by_column[place] = correlation(errors[at], np.unique(codes, return_inverse=True)[1])
    # Books are divided by the columns that matter, where a model that shrinks errs most, so those count most.
    segments = float(by_column @ by_column / max(by_column.sum(), 1e-300))
    periods = 0.0 if rows.periods is None else correlation(errors, rows.periods)
    return found | {"clustering": clustering, "segments": segments, "periods": periods}

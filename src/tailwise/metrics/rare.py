"""Regression metrics that look at the rare targets."""

import warnings
from typing import Any

import numpy as np
import pandas as pd

from tailwise.metrics import formulas, utility
from tailwise.metrics.checks import as_scored
from tailwise.metrics.curve import ROUNDING
from tailwise.metrics.relevance import Relevance, check_relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError, TailwiseWarning
from tailwise.utils.checks import real_number, whole_number


def sera(y_true: Any, y_pred: Any, relevance: Relevance, *, sample_weight: Any = None) -> float:
    """Squared error-relevance area (Ribeiro and Moniz 2020): the sum of phi(y) times the squared error.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Targets and predictions.
    relevance : Relevance
        Fitted on the training targets.
    sample_weight : array-like of shape (n_samples,), default=None
        A row of weight w counts as w rows.

    Returns
    -------
    float
        Lower is better. It is a sum, so it grows with the number of rows.
    """
    check_relevance(relevance)
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    if not (weight * relevance(y)).any():
        message = f"No scored target is relevant, so SERA is 0 for every model. {relevance.describe()}"
        warnings.warn(message, TailwiseWarning, stacklevel=2)
    return float(formulas.sera(y, prediction, weight, relevance))


def sera_curve(
    y_true: Any, y_pred: Any, relevance: Relevance, *, steps: int = 1000, sample_weight: Any = None
) -> tuple[Array, Array]:
    """The curve whose area is `sera`, which shows at what relevance a model makes its errors.

    Parameters
    ----------
    y_true, y_pred, relevance, sample_weight
        As for `sera`.
    steps : int, default=1000
        The number of equal steps from relevance 0 to 1.

    Returns
    -------
    cutoffs, errors : ndarray of shape (steps + 1,)
        For each cut-off, the sum of squared errors over the rows whose phi reaches it.
    """
    check_relevance(relevance)
    whole_number(steps, "steps", 1)
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    cutoffs = np.linspace(0, 1, steps + 1)
    last_reached = np.searchsorted(cutoffs, relevance(y) + ROUNDING, side="right") - 1
    errors = np.bincount(last_reached, weight * (prediction - y) ** 2, len(cutoffs))
    return cutoffs, np.cumsum(errors[::-1])[::-1]


def regression_precision_recall_f1(
    y_true: Any,
    y_pred: Any,
    relevance: Relevance,
    *,
    tolerance: float | None = None,
    decay: float | None = None,
    beta: float = 1.0,
    sample_weight: Any = None,
) -> tuple[float, float, float]:
    """How accurate predictions of rare values are, and how well truly rare values are predicted.

    Parameters
    ----------
    y_true, y_pred, relevance, sample_weight
        As for `sera`. The relevance's threshold says which values are rare.
    tolerance : float, default=None
        None gives the utility form (Ribeiro 2011). A number gives the tolerance form (Torgo and Ribeiro
        2009), in which a prediction is a hit when its absolute error is at most this.
    decay : float, default=None
        Smooths the tolerance form: a hit is worth 1 - exp(-decay * (1 - error / tolerance) ** 2).
    beta : float, default=1.0
        The weight of recall in the F score.

    Returns
    -------
    precision, recall, f_score : float
        From 0 to 1. Precision is 0, with a warning, if no prediction is rare; recall if no target is.
    """
    check_relevance(relevance)
    real_number(beta, "beta", 0, above=True)
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    if decay is not None:
        real_number(decay, "decay", 0, above=True)
        if tolerance is None:
            raise InputError("decay smooths the tolerance form only. Give a tolerance too, or leave it out.")
    if tolerance is None:
        precision, recall = utility.utility_scores(y, prediction, weight, relevance)
    else:
        real_number(tolerance, "tolerance", 0, above=True)
        precision, recall = utility.tolerance_scores(y, prediction, weight, relevance, tolerance, decay)
    for score, noun, values in (("precision", "prediction", prediction), ("recall", "target", y)):
        if not (weight * relevance.is_rare(values)).any():
            message = f"No {noun} is rare, so {score} is undefined and counts as 0."
            warnings.warn(message, TailwiseWarning, stacklevel=2)
    return float(precision), float(recall), float(utility.f_score(precision, recall, beta))


def error_by_region(y_true: Any, y_pred: Any, relevance: Relevance, *, sample_weight: Any = None) -> pd.DataFrame:
    """Errors on the rare low targets, the common ones, the rare high ones, and all of them.

    Parameters
    ----------
    y_true, y_pred, relevance, sample_weight
        As for `sera`.

    Returns
    -------
    DataFrame
        The rows "low", "common", "high" and "all", with the columns `rows`, `share` (of the weight),
        `rmse`, `mae` and `bias` (mean prediction minus mean target). An empty region's errors are NaN.
    """
    check_relevance(relevance)
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    rare, low = relevance.is_rare(y), y < relevance.median_
    regions = {"low": rare & low, "common": ~rare, "high": rare & ~low, "all": np.full(len(y), True)}
    table = []
    for inside in regions.values():
        part = weight * inside
        row = {"rows": int(inside.sum()), "share": float(part.sum() / weight.sum())}
        if part.any():
            row["rmse"] = float(formulas.rmse(y, prediction, part))
            row["mae"] = float(formulas.mae(y, prediction, part))
            row["bias"] = float(np.average(prediction - y, weights=part))
        table.append(row)
    return pd.DataFrame(table, index=pd.Index(list(regions), name="region"))

"""Error metrics as array operations.

Each takes checked targets `y`, predictions and row weights. Predictions may be one vector or a matrix of
candidates x rows; the result has one value a candidate.
"""

import numpy as np
from scipy.special import xlogy

from tailwise.metrics.relevance import Relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError


def ratio(top: Array, bottom: Array | float) -> Array:
    """Divide, with 0 where there is nothing to divide by."""
    return np.where(bottom > 0, top, 0.0) / np.where(bottom > 0, bottom, 1.0)


def mse(y: Array, predictions: Array, weight: Array) -> Array:
    return ratio(np.square(predictions - y) @ weight, weight.sum())


def rmse(y: Array, predictions: Array, weight: Array) -> Array:
    return np.sqrt(mse(y, predictions, weight))


def mae(y: Array, predictions: Array, weight: Array) -> Array:
    return ratio(np.abs(predictions - y) @ weight, weight.sum())


def r2(y: Array, predictions: Array, weight: Array) -> Array:
    """On a constant target this is 1 for exact predictions and otherwise 0, as in scikit-learn."""
    error = mse(y, predictions, weight)
    if np.ptp(y[weight > 0]) == 0:
        return np.where(error == 0, 1.0, 0.0)
    return 1 - error / mse(y, np.average(y, weights=weight), weight)


def sera(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
    """A row counts at every cut-off up to its phi, so the area is exactly a weighted sum of squares."""
    return np.square(predictions - y) @ (weight * relevance(y))


def rare_rmse(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
    return rmse(y, predictions, weight * relevance.is_rare(y))


def rare_mae(y: Array, predictions: Array, weight: Array, relevance: Relevance) -> Array:
    return mae(y, predictions, weight * relevance.is_rare(y))


def unit_deviance(y: Array, predictions: Array, power: float) -> Array:
    """Each row's Tweedie deviance, for positive predictions: Poisson at power 1 and gamma at power 2."""
    if power == 1:
        half = xlogy(y, y / predictions) - y + predictions
    elif power == 2:
        half = np.log(predictions / y) + y / predictions - 1
    else:
        one, two = 1 - power, 2 - power
        half = y**two / (one * two) + predictions**one * (predictions / two - y / one)
    return 2 * half


def deviance(y: Array, predictions: Array, weight: Array, power: float) -> Array:
    return unit_deviance(y, predictions, power) @ weight / weight.sum()


def floored(y: Array, predictions: Array) -> Array:
    """Predictions raised to a small positive floor, which scales with the target."""
    positive = y[y > 0]
    return np.maximum(predictions, min(1e-6 * positive.mean(), positive.min()) if positive.size else 1e-12)


def clipped_deviance(y: Array, predictions: Array, weight: Array, power: float) -> Array:
    check_deviance_domain(y, power)
    return deviance(y, floored(y, predictions), weight, power)


def check_deviance_domain(y: Array, power: float) -> None:
    name = {1.0: "Poisson deviance", 2.0: "Gamma deviance"}.get(power, f"Tweedie deviance of power {power:g}")
    if y.min() < 0:
        raise InputError(
            f"{name} is undefined for negative targets, and the smallest is {y.min():g}. "
            "Choose a metric such as rmse or mae."
        )
    if power >= 2 and y.min() == 0:
        raise InputError(
            f"{name} needs positive targets, but {np.count_nonzero(y == 0)} are zero. "
            "Choose poisson, or tweedie with a power below 2."
        )

"""Regression metrics that need no relevance: order, the top of a ranking, and deviance."""

from numbers import Integral
from typing import Any

from tailwise.metrics import formulas, ranks
from tailwise.metrics.checks import as_scored
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of, real_number


def spearman(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Spearman's rank correlation, with mean ranks for ties.

    Parameters
    ----------
    y_true, y_pred : array-like of shape (n_samples,)
        Targets and predictions.
    sample_weight : array-like of shape (n_samples,), default=None
        A row of weight w counts as w rows.

    Returns
    -------
    float
        From -1 to 1; 0 when the targets or the predictions are constant.
    """
    return float(ranks.spearman(*as_scored(y_true, y_pred, sample_weight)))


def gini(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Normalised Gini: how well the predicted order concentrates the target's total, as in insurance.

    Parameters
    ----------
    y_true, y_pred, sample_weight
        As for `spearman`.

    Returns
    -------
    float
        1 for a perfect order, and 0 for constant predictions. On a 0/1 target it is 2 * AUC - 1.
    """
    return float(ranks.gini(*as_scored(y_true, y_pred, sample_weight)))


def top_k_precision(
    y_true: Any, y_pred: Any, *, k: float = 0.05, tail: str = "high", sample_weight: Any = None
) -> float:
    """The share of the k highest predictions whose targets are among the k highest.

    Predictions tied at the cut share the remaining places. Targets tied at the cut are all hits, unless
    they are the lowest value, such as the zeros of a mostly-zero target.

    Parameters
    ----------
    y_true, y_pred, sample_weight
        As for `spearman`.
    k : int or float, default=0.05
        A number of rows, or a share of them.
    tail : {"high", "low"}, default="high"
        The end of the ranking that counts as its top.

    Returns
    -------
    float
        From 0 to 1.
    """
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    return float(ranks.top_precision(y, prediction, weight, *_top(k, tail, weight)))


def top_k_enrichment(
    y_true: Any, y_pred: Any, *, k: float = 0.05, tail: str = "high", sample_weight: Any = None
) -> float:
    """The enrichment factor: `top_k_precision` over that of a random pick.

    Parameters
    ----------
    y_true, y_pred, k, tail, sample_weight
        As for `top_k_precision`.

    Returns
    -------
    float
        1 is chance.
    """
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    return float(ranks.top_enrichment(y, prediction, weight, *_top(k, tail, weight)))


def tweedie_deviance(y_true: Any, y_pred: Any, *, power: float = 1.5, sample_weight: Any = None) -> float:
    """Mean Tweedie deviance, for amounts that are often zero.

    Parameters
    ----------
    y_true, y_pred, sample_weight
        As for `spearman`. Predictions must be positive, and targets must not be negative.
    power : float, default=1.5
        At least 1. From 2 on, targets must be positive too.

    Returns
    -------
    float
        Lower is better.
    """
    real_number(power, "power", 1)
    y, prediction, weight = as_scored(y_true, y_pred, sample_weight)
    formulas.check_deviance_domain(y, power)
    if prediction.min() <= 0:
        raise InputError(
            f"Deviance needs positive predictions, and the smallest is {prediction.min():g}. "
            "Clip them, or use a model with a log link."
        )
    return float(formulas.deviance(y, prediction, weight, power))


def poisson_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean Poisson deviance, for counts: `tweedie_deviance` with power 1."""
    return tweedie_deviance(y_true, y_pred, power=1, sample_weight=sample_weight)


def gamma_deviance(y_true: Any, y_pred: Any, *, sample_weight: Any = None) -> float:
    """Mean gamma deviance, for positive amounts: `tweedie_deviance` with power 2."""
    return tweedie_deviance(y_true, y_pred, power=2, sample_weight=sample_weight)


def _top(k: float, tail: str, weight: Array) -> tuple[float, int]:
    """The top as a share of the weight, and the sign that puts it at the high end."""
    one_of(("high", "low"), tail, "tail")
    whole = float(weight.sum()) if isinstance(k, Integral) else 1.0
    real_number(k, "k, as a number of rows," if isinstance(k, Integral) else "k, as a share,", 0, whole, above=True)
    return k / whole, 1 if tail == "high" else -1

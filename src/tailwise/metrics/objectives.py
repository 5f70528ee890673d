"""The metrics that can drive a regression search, behind one interface."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tailwise.metrics import formulas, ranks, utility
from tailwise.metrics.checks import as_numbers, as_vector, as_weight
from tailwise.metrics.custom import CustomMetric
from tailwise.metrics.distributional import REPORTED, AroundPoints
from tailwise.metrics.relevance import Relevance, check_relevance
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError

# Candidates are scored in blocks of about this many predictions, which bounds the temporary arrays.
_BLOCK = 2**21


@dataclass(frozen=True)
class Objective:
    """A metric of numbers. It can score once `regression_objective` has bound the relevance and its settings."""

    name: str  # a valid MLflow metric key
    greater_is_better: bool  # the direction of `score`; in `losses`, lower is always better
    formula: Callable[..., Array] = field(repr=False)
    needs_rare: bool = False  # the metric is empty when the target has no rare region
    squared: Callable[..., Array] | None = field(default=None, repr=False)  # see `squared_weights`
    power: float | None = None  # of a Tweedie deviance
    of_order: bool = False  # it judges an order; given an exposure, it orders rates and counts exposure, not rows
    share: float | None = field(default=None, repr=False)  # of the rows, that are the top of a ranking
    of_distribution: bool = False  # it judges a distribution, whose mean is the prediction

    def check(self, y: Any, weight: Any = None) -> None:
        """Raise InputError if these targets or weights cannot be scored by this metric."""
        y = as_vector(y, "The target")
        weight = as_weight(weight, len(y))
        if self.power is not None:
            formulas.check_deviance_domain(y, self.power)
        if isinstance(self.formula, CustomMetric):
            self.formula.keywords(weight)
            backwards = np.sort(y)[::-1][np.argsort(np.argsort(y))]
            self.formula.check_direction(lambda answers: self.formula(y, answers, weight), y, backwards)

    def score(self, y: Any, prediction: Any, weight: Any = None, exposure: Any = None) -> float:
        """Return the metric for one vector of predictions; NaN if any of them is not finite."""
        return float(self._values(y, as_numbers(prediction, "prediction").reshape(1, -1), weight, exposure)[0])

    def losses(self, y: Any, predictions: Any, weight: Any = None, exposure: Any = None) -> Array:
        """Return a loss for each row of candidates x rows: the score or its negative, or inf if invalid."""
        values = self._values(y, np.atleast_2d(as_numbers(predictions, "predictions")), weight, exposure)
        return np.where(np.isfinite(values), -values if self.greater_is_better else values, np.inf)

    def squared_weights(self, y: Any, weight: Any = None) -> Array | None:
        """Return the row weights under which least squares optimises this metric, or None if none do."""
        if self.squared is None:
            return None
        y = as_vector(y, "y")
        return as_weight(weight, len(y)) * self.squared(y)

    def _values(self, y: Any, predictions: Array, weight: Any, exposure: Any) -> Array:
        y = as_vector(y, "y")
        weight = as_weight(weight, len(y))
        if predictions.shape[1:] != y.shape:
            raise InputError(f"Give one prediction for each of {len(y)} rows; got shape {predictions.shape}.")
        if exposure is not None and self.of_order:
            exposure = as_vector(exposure, "The exposure")
            if exposure.shape != y.shape or exposure.min() < 0:
                raise InputError(f"Give an exposure of 0 or more for each of {len(y)} rows.")
            y, predictions, weight = ranks.rates(y, exposure), ranks.rates(predictions, exposure), weight * exposure
        values = np.full(len(predictions), np.nan)
        if not weight.any():
            return values
        valid = np.flatnonzero(np.isfinite(predictions).all(axis=1))
        step = max(_BLOCK // len(y), 8)
        with np.errstate(over="ignore", invalid="ignore", divide="ignore"):
            for start in range(0, len(valid), step):
                block = valid[start : start + step]
                values[block] = self.formula(y, predictions[block], weight)
        return values


def _every_row(relevance: Relevance, y: Array) -> Array:
    return np.ones(len(y))


_BUILT_IN = (
    Objective("r2", True, formulas.r2, squared=_every_row),
    Objective("rmse", False, formulas.rmse, squared=_every_row),
    Objective("mse", False, formulas.mse, squared=_every_row),
    Objective("mae", False, formulas.mae),
    Objective("sera", False, formulas.sera, needs_rare=True, squared=Relevance.__call__),
    Objective("precision", True, utility.precision, needs_rare=True),
    Objective("recall", True, utility.recall, needs_rare=True),
    Objective("f1", True, utility.f1, needs_rare=True),
    Objective("rare_rmse", False, formulas.rare_rmse, needs_rare=True, squared=Relevance.is_rare),
    Objective("rare_mae", False, formulas.rare_mae, needs_rare=True),
    Objective("spearman", True, ranks.spearman, of_order=True),
    Objective("top_precision", True, ranks.top_precision, share=0.05, of_order=True),
    Objective("top_enrichment", True, ranks.top_enrichment, share=0.05, of_order=True),
    Objective("poisson", False, formulas.clipped_deviance, power=1.0),
    Objective("gamma", False, formulas.clipped_deviance, power=2.0),
    Objective("tweedie", False, formulas.clipped_deviance, power=1.5),
    Objective("gini", True, ranks.gini, of_order=True),
    *(Objective(name, False, AroundPoints(name), of_distribution=True) for name in REPORTED),
)
REGRESSION_METRICS = {metric.name: metric for metric in _BUILT_IN}


def regression_objective(metric: str | Callable[..., Any], relevance: Relevance) -> Objective:
    """Turn a metric's name, or the user's function, into an objective.

    The function is `f(y_true, y_pred[, sample_weight])`, or its "package.module:function". The `relevance` is fitted
    on the training targets; with `tail="low"`, the top of a ranking is its low end.
    """
    if callable(metric) or (isinstance(metric, str) and ":" in metric):
        custom = CustomMetric.of(metric)
        if getattr(custom.function, "classes_only", False):
            raise InputError(f"The scorer of {custom.name} is for classes. Give another, or --task classification.")
        name = f"custom_{custom.name}" if custom.name in REGRESSION_METRICS else custom.name
        return Objective(name, custom.greater_is_better, custom)

    entry = look_up(metric)
    formula = entry.formula
    if entry.needs_rare:
        check_relevance(relevance)
    if entry.needs_rare or entry.of_distribution:
        formula = partial(formula, relevance=relevance)
    if entry.share is not None:
        formula = partial(formula, share=entry.share, sign=-1 if relevance.tail == "low" else 1)
    if entry.power is not None:
        formula = partial(formula, power=entry.power)
    squared = None if entry.squared is None else partial(entry.squared, relevance)
    return replace(entry, formula=formula, squared=squared)


def look_up(metric: Any) -> Objective:
    """A built-in metric. Its name may spell a share or a power, as in "top_precision_10pct" or "tweedie_1.2"."""
    name = metric.strip().lower() if isinstance(metric, str) else ""
    if name in REGRESSION_METRICS:
        return REGRESSION_METRICS[name]
    if match := re.fullmatch(r"(top_precision|top_enrichment)_([0-9]*\.?[0-9]+)pct", name):
        if not 0 < float(match[2]) < 100:
            raise InputError(f"The percentage in the metric {name} must be above 0 and below 100.")
        return replace(REGRESSION_METRICS[match[1]], name=name, share=float(match[2]) / 100)
    if match := re.fullmatch(r"tweedie_([0-9]*\.?[0-9]+)", name):
        if float(match[1]) < 1:
            raise InputError(f"The power in the metric {name} must be at least 1; for power 0, use mse.")
        return replace(REGRESSION_METRICS["tweedie"], name=name, power=float(match[1]))
    raise InputError(
        f"{metric!r} is not a regression metric. Choose from {', '.join(REGRESSION_METRICS)}; spell another "
        "share or power as in top_precision_10pct or tweedie_1.2; or name yours as package.module:function."
    )


def regression_scores(
    y: Any, prediction: Any, relevance: Relevance, weight: Any = None, exposure: Any = None
) -> dict[str, float]:
    """Return r2, rmse, mae and sera, the scores that every run reports; NaN if a prediction is not finite."""
    names = ("r2", "rmse", "mae", "sera")
    return {name: regression_objective(name, relevance).score(y, prediction, weight, exposure) for name in names}

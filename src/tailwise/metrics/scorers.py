"""The regression metrics as scikit-learn scorers."""

from collections.abc import Callable
from typing import Any

from sklearn.base import clone
from sklearn.metrics import make_scorer

from tailwise.metrics.objectives import look_up, regression_objective
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.errors import InputError


def regression_scorer(metric: str, relevance: Relevance | None = None) -> Callable[..., float]:
    """Make a scorer for `GridSearchCV`, `cross_validate` and the like.

    Parameters
    ----------
    metric : str
        A metric's name, such as "sera", "f1" or "top_enrichment_1pct".
    relevance : Relevance, default=None
        A fitted one is used as it is, so every fold is scored by the same curve: fit it on the targets that
        you pass to the search. A scorer never sees a fold's training targets, so an unfitted one, or None
        for the default, is fitted on the targets of each scored fold.

    Returns
    -------
    callable
        `scorer(estimator, X, y, sample_weight=None)`. Greater is better, so errors are negated.
    """
    entry = look_up(metric)
    relevance = Relevance() if relevance is None else relevance
    if not isinstance(relevance, Relevance):
        raise InputError(f"relevance must be a Relevance or None; got {relevance!r}.")
    if entry.needs_rare:
        _refuse_empty(entry.name, relevance)
    return make_scorer(_score, greater_is_better=entry.greater_is_better, metric=entry.name, relevance=relevance)


def _score(y_true: Any, y_pred: Any, metric: str, relevance: Relevance, sample_weight: Any = None) -> float:
    if look_up(metric).needs_rare and not hasattr(relevance, "control_points_"):
        relevance = clone(relevance).fit(y_true)
        _refuse_empty(metric, relevance)
    return regression_objective(metric, relevance).score(y_true, y_pred, sample_weight)


def _refuse_empty(metric: str, relevance: Relevance) -> None:
    if not getattr(relevance, "has_rare_", True):
        raise InputError(f"{metric} would be 0 for every model. {relevance.describe()}")

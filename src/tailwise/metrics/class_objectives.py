"""The metrics that can drive a search over classes, behind one interface."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import partial
from typing import Any

import numpy as np

from tailwise.metrics import classes as formulas
from tailwise.metrics.custom import CustomMetric
from tailwise.metrics.custom_classes import CustomClassMetric
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class ClassMetric:
    """A formula over one of three inputs, each with any leading axes. `beta` marks an F-beta."""

    greater_is_better: bool = True
    of_confusion: Callable[..., Array] | None = None
    of_ranking: Callable[[Array, Array], Array] | None = None
    of_probabilities: Callable[[Array, Array, Array | None], Array] | None = None
    beta: float | None = None
    costs: Array | None = None
    user: CustomClassMetric | None = None


CLASS_METRICS: dict[str, ClassMetric] = {
    "f1": ClassMetric(of_confusion=formulas.f_beta, beta=1.0),
    "macro_f1": ClassMetric(of_confusion=formulas.macro_f1),
    "roc_auc": ClassMetric(of_ranking=formulas.roc_auc),
    "average_precision": ClassMetric(of_ranking=formulas.average_precision),
    "mcc": ClassMetric(of_confusion=formulas.mcc),
    "balanced_accuracy": ClassMetric(of_confusion=formulas.balanced_accuracy),
    "log_loss": ClassMetric(greater_is_better=False, of_probabilities=formulas.log_loss),
}


@dataclass(frozen=True)
class ClassObjective:
    """A metric that is ready to score class codes. `class_objective` makes one."""

    name: str
    n_classes: int
    positive: int
    metric: ClassMetric = field(repr=False)

    @property
    def greater_is_better(self) -> bool:
        return self.metric.greater_is_better

    @property
    def weighs_all_classes(self) -> bool:
        """Whether the best rule needs more than a threshold on the positive class."""
        return self.n_classes > 2 and self.metric.of_confusion is not None and self.metric.beta is None

    def score(self, y: Array, probabilities: Array, predicted: Array, weight: Array | None = None) -> float:
        """The metric of one model. With one class only, ROC AUC is 0.5; an empty F-beta is 0."""
        metric = self.metric
        if metric.of_probabilities is not None:
            return float(metric.of_probabilities(y, probabilities[None], weight)[0])
        if metric.user is not None:
            return float(metric.user.of_labels(y, predicted[None], weight)[0])
        if metric.of_ranking is not None:
            counts = formulas.ranked_counts(y == self.positive, probabilities[:, self.positive], weight)
            return float(metric.of_ranking(*counts))
        assert metric.of_confusion is not None
        return float(metric.of_confusion(formulas.confusion(y, predicted, self.n_classes, weight)))

    def as_losses(self, values: Array) -> Array:
        """Values of the metric, turned so that lower is better and undefined is worst."""
        return np.where(np.isnan(values), np.inf, -values if self.greater_is_better else values)

    def confusion_losses(self, matrices: Array) -> Array:
        """A loss for each confusion matrix. F1 stands in for a metric that does not look at labels."""
        if self.metric.of_confusion is None:
            return -formulas.f_beta(matrices, self.positive)
        return self.as_losses(self.metric.of_confusion(matrices))

    def split_losses(self, matrices: Array) -> Array:
        """The same for 2 x 2 matrices of the rest, first, against the positive class."""
        if self.n_classes > 2:
            return -formulas.f_beta(matrices, 1, self.metric.beta or 1.0)
        return self.confusion_losses(matrices if self.positive == 1 else matrices[..., ::-1, ::-1])


def class_objective(
    metric: Any, n_classes: int, positive: int, *, classes: Sequence[Any] | Array | None = None
) -> ClassObjective:
    """Turn a metric's name, a cost matrix or the user's function into an objective.

    Parameters
    ----------
    metric : str, array or callable
        A key of `CLASS_METRICS`; an F-beta such as "f2" or "f0.5"; a cost matrix, rows true and columns
        predicted; a function `f(y_true, y_pred[, sample_weight])`; or its "package.module:function".
    n_classes : int
        The number of classes, whose codes run from 0.
    positive : int
        The code of the class that matters.
    classes : sequence, optional
        The label of each code, which is what a user's function then sees.

    Returns
    -------
    ClassObjective
    """
    labels = np.arange(n_classes) if classes is None else np.asarray(classes)
    if n_classes < 2 or len(labels) != n_classes or not 0 <= positive < n_classes:
        raise InputError(
            "A metric of classes needs at least two classes, a label for each, and a positive class among "
            f"them; got {n_classes} classes, {len(labels)} labels and the positive code {positive}."
        )
    if callable(metric) or (isinstance(metric, str) and ":" in metric):
        name, entry = _from_function(metric, labels, positive)
    elif isinstance(metric, list | tuple) or hasattr(metric, "__array__"):
        name, entry = "cost", _from_costs(metric, labels)
    else:
        name, entry = _from_name(metric, positive)
    return ClassObjective(name, int(n_classes), int(positive), entry)


def _from_name(metric: Any, positive: int) -> tuple[str, ClassMetric]:
    name = metric.strip().lower() if isinstance(metric, str) else ""
    if (match := re.fullmatch(r"f([0-9]*\.?[0-9]+)", name)) and (beta := float(match[1])) > 0:
        formula = partial(formulas.f_beta, positive=positive, beta=beta)
        name = "f" + np.format_float_positional(beta, trim="-")
        return name, replace(CLASS_METRICS["f1"], of_confusion=formula, beta=beta)
    if name not in CLASS_METRICS:
        raise InputError(f"{metric!r} is not a metric of classes. {_choices()}")
    return name, CLASS_METRICS[name]


def _from_costs(matrix: Any, labels: Array) -> ClassMetric:
    size = len(labels)
    try:
        costs = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        costs = np.empty(0)
    if costs.shape != (size, size) or not np.isfinite(costs).all():
        raise InputError(
            f"A cost matrix must hold {size} x {size} finite numbers, rows true and columns predicted, in "
            f"the order {labels.tolist()}; got {matrix!r}. {_choices()}"
        )
    if not np.ptp(costs, axis=1).any():
        raise InputError("In this cost matrix no prediction costs more than another. Give errors a cost.")
    return ClassMetric(False, of_confusion=partial(formulas.mean_cost, costs=costs), costs=costs)


def _from_function(function: Any, labels: Array, positive: int) -> tuple[str, ClassMetric]:
    custom = CustomMetric.of(function)
    user = CustomClassMetric(custom, labels, positive)
    taken = custom.name in (*CLASS_METRICS, "precision", "recall")
    name = f"custom_{custom.name}" if taken else custom.name
    if user.needs_proba:
        return name, ClassMetric(custom.greater_is_better, of_probabilities=user.of_probabilities, user=user)
    return name, ClassMetric(custom.greater_is_better, of_confusion=user.of_confusion, user=user)


def _choices() -> str:
    return (
        f"Choose from {', '.join(CLASS_METRICS)}; spell another F-beta as in f2 or f0.5; give a cost "
        "matrix; or name your own function as package.module:function."
    )

"""The metrics that can drive a search over classes, behind one interface."""

import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np

from tailwise.metrics import classes as formulas
from tailwise.metrics.custom import CustomMetric
from tailwise.metrics.custom_classes import CustomClassMetric
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError


@dataclass(frozen=True, eq=False)
class ClassObjective:
    """A metric of class codes: a formula over one of three inputs, each with any leading axes.

    It can score once `class_objective` has set the classes.
    """

    name: str
    greater_is_better: bool = True
    of_confusion: Callable[..., Array] | None = None
    of_ranking: Callable[[Array, Array], Array] | None = None
    of_probabilities: Callable[[Array, Array, Array | None], Array] | None = None
    beta: float | None = None  # marks an F-beta
    costs: Array | None = None
    user: CustomClassMetric | None = None
    n_classes: int = 2
    positive: int = 1

    @property
    def weighs_all_classes(self) -> bool:
        """Whether the best rule needs more than a threshold on the positive class."""
        return self.n_classes > 2 and self.of_confusion is not None and self.beta is None

    def score(self, y: Array, probabilities: Array, predicted: Array, weight: Array | None = None) -> float:
        """The metric of one model. With one class only, ROC AUC is 0.5; an empty F-beta is 0."""
        if self.of_probabilities is not None:
            return float(self.of_probabilities(y, probabilities[None], weight)[0])
        if self.user is not None:
            return float(self.user.of_labels(y, predicted[None], weight)[0])
        if self.of_ranking is not None:
            counts = formulas.ranked_counts(y == self.positive, probabilities[:, self.positive], weight)
            return float(self.of_ranking(*counts))
        assert self.of_confusion is not None
        return float(self.of_confusion(formulas.confusion(y, predicted, self.n_classes, weight)))

    def as_losses(self, values: Array) -> Array:
        """Values of the metric, turned so that lower is better and undefined is worst."""
        return np.where(np.isnan(values), np.inf, -values if self.greater_is_better else values)

    def confusion_losses(self, matrices: Array) -> Array:
        """A loss for each confusion matrix. F1 stands in for a metric that does not look at labels."""
        if self.of_confusion is None:
            return -formulas.f_beta(matrices, self.positive)
        return self.as_losses(self.of_confusion(matrices))

    def split_losses(self, matrices: Array) -> Array:
        """The same for 2 x 2 matrices of the rest, first, against the positive class."""
        if self.n_classes > 2:
            return -formulas.f_beta(matrices, 1, self.beta or 1.0)
        return self.confusion_losses(matrices if self.positive == 1 else matrices[..., ::-1, ::-1])


_BUILT_IN = (
    ClassObjective("f1", of_confusion=formulas.f_beta, beta=1.0),
    ClassObjective("macro_f1", of_confusion=formulas.macro_f1),
    ClassObjective("roc_auc", of_ranking=formulas.roc_auc),
    ClassObjective("average_precision", of_ranking=formulas.average_precision),
    ClassObjective("mcc", of_confusion=formulas.mcc),
    ClassObjective("balanced_accuracy", of_confusion=formulas.balanced_accuracy),
    ClassObjective("log_loss", greater_is_better=False, of_probabilities=formulas.log_loss),
)
CLASS_METRICS = {metric.name: metric for metric in _BUILT_IN}
_CHOICES = (
    f"Choose from {', '.join(CLASS_METRICS)}; spell another F-beta as in f2 or f0.5; give a cost "
    "matrix; or name your own function as package.module:function."
)


def default_metric(n_classes: int, positive: Any) -> str:
    """Several classes count alike, unless the user has named a `positive` one."""
    return "macro_f1" if n_classes > 2 and positive is None else "f1"


def class_objective(
    metric: Any, n_classes: int, positive: int, *, classes: Sequence[Any] | Array | None = None
) -> ClassObjective:
    """Turn a metric's name, a cost matrix or the user's function into an objective.

    `positive` is the code of the class that matters. `classes` gives each code the label that a user's function sees.
    """
    labels = np.arange(n_classes) if classes is None else np.asarray(classes)
    if n_classes < 2 or len(labels) != n_classes or not 0 <= positive < n_classes:
        raise InputError(
            "A metric of classes needs at least two classes, a label for each, and a positive class among "
            f"them; got {n_classes} classes, {len(labels)} labels and the positive code {positive}."
        )
    if callable(metric) or (isinstance(metric, str) and ":" in metric):
        entry = _from_function(metric, labels, positive)
    elif isinstance(metric, list | tuple) or hasattr(metric, "__array__"):
        entry = _from_costs(metric, labels)
    else:
        entry = _from_name(metric, positive)
    return replace(entry, n_classes=int(n_classes), positive=int(positive))


def _from_name(metric: Any, positive: int) -> ClassObjective:
    name = metric.strip().lower() if isinstance(metric, str) else ""
    if (match := re.fullmatch(r"f([0-9]*\.?[0-9]+)", name)) and (beta := float(match[1])) > 0:
        formula = partial(formulas.f_beta, positive=positive, beta=beta)
        name = "f" + np.format_float_positional(beta, trim="-")
        return ClassObjective(name, of_confusion=formula, beta=beta)
    if name not in CLASS_METRICS:
        raise InputError(f"{metric!r} is not a metric of classes. {_CHOICES}")
    return CLASS_METRICS[name]


def _from_costs(matrix: Any, labels: Array) -> ClassObjective:
    size = len(labels)
    try:
        costs = np.array(matrix, dtype=np.float64)
    except (TypeError, ValueError):
        costs = np.empty(0)
    if costs.shape != (size, size) or not np.isfinite(costs).all():
        raise InputError(
            f"A cost matrix must hold {size} x {size} finite numbers, rows true and columns predicted, in "
            f"the order {labels.tolist()}; got {matrix!r}. {_CHOICES}"
        )
    if not np.ptp(costs, axis=1).any():
        raise InputError("In this cost matrix no prediction costs more than another. Give errors a cost.")
    return ClassObjective("cost", False, of_confusion=partial(formulas.mean_cost, costs=costs), costs=costs)


def _from_function(function: Any, labels: Array, positive: int) -> ClassObjective:
    custom = CustomMetric.of(function)
    user = CustomClassMetric(custom, labels, positive)
    taken = custom.name in (*CLASS_METRICS, "precision", "recall")
    name = f"custom_{custom.name}" if taken else custom.name
    if user.needs_proba:
        return ClassObjective(name, custom.greater_is_better, of_probabilities=user.of_probabilities, user=user)
    return ClassObjective(name, custom.greater_is_better, of_confusion=user.of_confusion, user=user)

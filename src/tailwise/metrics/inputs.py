"""What a user's metric of classes is written for: labels or probabilities, and of which class."""

import inspect
import re
import warnings
from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.metrics.classes import LEAST_PROBABILITY
from tailwise.metrics.custom import CustomMetric
from tailwise.runtime.arrays import Array

# By name, since scikit-learn's names for their parameters change: before 1.9, log_loss has a y_pred.
_OF_PROBABILITIES = frozenset(
    {"log_loss", "d2_log_loss_score", "brier_score_loss", "d2_brier_score", "hinge_loss", "top_k_accuracy_score"}
    | {"roc_auc_score", "roc_curve", "det_curve", "average_precision_score", "precision_recall_curve"}
)
_PARAMETER = re.compile(r"(^|_)(probs?|probas?|probabilit(y|ies)|scores?)($|_)")
_FUNCTION = re.compile(r"log_?loss|brier|entropy|average_precision|(^|_)(p?auc|auroc|auprc)($|_)", re.IGNORECASE)


@dataclass(frozen=True, eq=False)
class Inputs:
    """How a function is called: with the probabilities of which `columns`, and with which further `keywords`."""

    columns: int | Array
    keywords: dict[str, Any]
    takes_logits: bool

    @classmethod
    def of(cls, custom: CustomMetric, classes: Array, positive: int) -> "Inputs":
        """As a scorer of scikit-learn's does it, but a `pos_label` that the user left open is the positive class."""
        labels, order, parameters = classes.tolist(), np.argsort(classes), _parameters(custom.function)
        keywords: dict[str, Any] = {}
        if custom.is_scikit_learns:
            of_one_class = custom.name in _OF_PROBABILITIES or custom.bound.get("average", "binary") == "binary"
            if len(labels) == 2 and "pos_label" in parameters and of_one_class:
                keywords["pos_label"] = labels[positive]
            if custom.name in _OF_PROBABILITIES and "labels" in parameters:  # some rows may lack a class
                keywords["labels"] = classes[order]
            keywords = {name: value for name, value in keywords.items() if name not in custom.bound}
        logits = custom.is_scikit_learns and custom.name == "hinge_loss"
        if len(labels) > 2:
            return cls(order, keywords, logits)
        wanted = keywords.get("pos_label", parameters["pos_label"].default if "pos_label" in parameters else None)
        return cls(labels.index(wanted) if wanted in labels else int(order[1]), keywords, logits)

    def scores(self, probabilities: Array) -> Array:
        """What the function gets of any ... x rows x classes."""
        chosen = probabilities[..., self.columns]
        if not self.takes_logits:
            return chosen
        logs = np.log(np.maximum([chosen, 1 - chosen], LEAST_PROBABILITY))
        return logs[0] - logs[1] if isinstance(self.columns, int) else logs[0]


def needs_proba(custom: CustomMetric, of_labels: Callable[[], Array], of_probabilities: Callable[[], Array]) -> bool:
    """The two callables try the function on some made-up answers of either kind."""
    for function in (custom.function, custom.inner):
        if hasattr(function, "needs_proba"):
            return bool(function.needs_proba)
    if custom.is_scikit_learns and custom.name in _OF_PROBABILITIES:
        return True
    if any(_PARAMETER.search(name) for name in list(_parameters(custom.function))[1:2]):
        return True
    if custom.is_scikit_learns:
        return False
    hinted = _FUNCTION.search(custom.name) or _names_used(custom.inner) & _OF_PROBABILITIES
    return _tells_apart(of_probabilities) and bool(hinted or not _tells_apart(of_labels))


def _tells_apart(score: Callable[[], Array]) -> bool:
    try:
        with warnings.catch_warnings(action="ignore"):
            values = score()
    except Exception:  # a function that is given the wrong kind of answer can fail in any way
        return False
    return bool(np.isfinite(values).all() and np.ptp(values) > 0)


def _names_used(function: Callable[..., Any]) -> set[str]:
    """Those that the function's body mentions, and the true names of any that were imported under another."""
    if not inspect.isfunction(function := inspect.unwrap(function)):
        return set()
    seen = inspect.getclosurevars(function)
    values = [*seen.globals.values(), *seen.nonlocals.values()]
    return {*function.__code__.co_names, *(at.__name__ for at in values if inspect.isfunction(at))}


def _parameters(function: Callable[..., Any]) -> dict[str, inspect.Parameter]:
    try:
        return dict(inspect.signature(function).parameters)
    except ValueError:  # Compiled functions may have no signature.
        return {}

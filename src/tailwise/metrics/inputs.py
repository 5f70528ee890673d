"""What a user's metric of classes is written for: labels or probabilities, and of which class."""

import inspect
import re
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np

from tailwise.metrics.custom import CustomMetric
from tailwise.runtime.arrays import Array

# By name, since scikit-learn's names for their parameters change: before 1.9, log_loss has a y_pred.
_OF_PROBABILITIES = frozenset(
    {"log_loss", "d2_log_loss_score", "brier_score_loss", "d2_brier_score", "hinge_loss", "top_k_accuracy_score"}
    | {"roc_auc_score", "roc_curve", "det_curve", "average_precision_score", "precision_recall_curve"}
)
_PARAMETER = re.compile(r"(^|_)(probs?|probas?|probabilit(y|ies)|scores?)($|_)")
_FUNCTION = re.compile(r"log_?loss|brier|entropy|average_precision|(^|_)(p?auc|auroc|auprc)($|_)", re.IGNORECASE)


def is_against_its_kind(custom: CustomMetric) -> bool:
    """Whether a scorer gives one of scikit-learn's functions other answers than it would get by its name alone."""
    usual = custom.name in _OF_PROBABILITIES
    logits = getattr(custom.function, "needs_logits", False) and custom.name != "hinge_loss"
    return logits or getattr(custom.function, "needs_proba", usual) != usual


def scikit_learn_keywords(custom: CustomMetric, classes: Array, positive: int) -> dict[str, Any]:
    """What a scorer of scikit-learn's would pass, but a `pos_label` that the user left open is the positive class."""
    keywords: dict[str, Any] = {}
    parameters = _parameters(custom.function)
    of_one_class = custom.name in _OF_PROBABILITIES or custom.bound.get("average", "binary") == "binary"
    if len(classes) == 2 and "pos_label" in parameters and of_one_class:
        keywords["pos_label"] = classes.tolist()[positive]
    if custom.name in _OF_PROBABILITIES and "labels" in parameters:  # some rows may lack a class
        keywords["labels"] = np.sort(classes)
    return {name: value for name, value in keywords.items() if name not in custom.bound}


def scored_columns(custom: CustomMetric, classes: Array, keywords: dict[str, Any]) -> int | Array:
    """The classes whose probabilities the function gets."""
    labels, order, parameters = classes.tolist(), np.argsort(classes), _parameters(custom.function)
    if len(labels) > 2:
        return order
    wanted = keywords.get("pos_label", parameters["pos_label"].default if "pos_label" in parameters else None)
    return labels.index(wanted) if wanted in labels else int(order[1])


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

"""A user's own scikit-learn estimator as a learner."""

from typing import Any

from sklearn.base import clone
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from tailwise.components.training import Cost, Learner, Trained, Training
from tailwise.runtime.errors import InputError
from tailwise.runtime.foreign import Foreign


def _weight_argument(estimator: Any) -> str:
    if isinstance(estimator, Pipeline):
        step, last = estimator.steps[-1]
        return f"{step}__{_weight_argument(last)}"
    if not has_fit_parameter(estimator, "sample_weight"):
        raise InputError(
            f"{type(estimator).__name__} takes no sample weights. Use another estimator, or go without "
            "row weights and the class_weight balancing."
        )
    return "sample_weight"


def _fit(training: Training, *, estimator: Any) -> Trained:
    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: training.seed})
    weights = {} if training.weight is None else {_weight_argument(model): training.weight}
    model.fit(training.Z, training.y, **weights)
    return Trained(Foreign(model, classifies=training.classes > 0))


def foreign_learner(estimator: Any, name: str | None, classifies: bool) -> Learner:
    """The estimator reads unscaled numbers with gaps filled, and categories as indicators or target means."""
    if isinstance(estimator, type):
        raise InputError(f"Pass an instance, {estimator.__name__}(), and not the class itself.")
    needed = ("fit", "get_params", "predict_proba" if classifies else "predict")
    if lacking := [method for method in needed if not hasattr(estimator, method)]:
        role = "classifier" if classifies else "regressor"
        raise InputError(
            f"A {role} is a built-in name or a scikit-learn estimator with {', '.join(needed)}; "
            f"{estimator!r} has no {lacking[0]}."
        )
    return Learner(name or type(estimator).__name__, _fit, "raw", Cost(0.05, 0.005), {"estimator": estimator})

"""A user's own scikit-learn estimator as a learner."""

from inspect import getfullargspec, signature, unwrap
from typing import Any

from sklearn import config_context
from sklearn.base import clone
from sklearn.metrics import get_scorer
from sklearn.pipeline import Pipeline
from sklearn.utils.validation import has_fit_parameter

from tailwise.components.learners.booster_settings import check_extra_params
from tailwise.components.training import Cost, Learner, Trained, Training
from tailwise.runtime.errors import InputError
from tailwise.runtime.learners.foreign import Foreign


def _nested(estimator: Any) -> list[Any]:
    """The estimators within, at any depth."""
    return [at for at in estimator.get_params().values() if hasattr(at, "fit") and not isinstance(at, type)]


def _offers(estimator: Any, method: str) -> bool:
    """A stack that leaves its final estimator to the default shows how it predicts only once it is fitted."""
    if hasattr(estimator, method) or not hasattr(estimator, "get_params"):
        return hasattr(estimator, method)
    open_ended = any(key.endswith("final_estimator") and at is None for key, at in estimator.get_params().items())
    return open_ended and hasattr(type(estimator), method)


def _check_weighable(estimator: Any) -> None:
    """A meta-estimator only passes weights on, so each predictor within it must take them."""
    if isinstance(estimator, Pipeline):
        _check_weighable(estimator.steps[-1][1])
    elif not has_fit_parameter(estimator, "sample_weight"):
        nested = [at for at in _nested(estimator) if _offers(at, "predict")]
        deeper = {id(inner) for at in nested for inner in _nested(at)}
        if getfullargspec(unwrap(estimator.fit)).varkw is None:
            raise InputError(
                f"{type(estimator).__name__} takes no sample weights. Use another estimator, or go without "
                "row weights and the class_weight balancing."
            )
        for inner in nested:
            if id(inner) not in deeper:
                _check_weighable(inner)


def _request_weights(model: Any) -> None:
    """Predictors and scorers ask for the weights. As in a plain pipeline, transformers go without."""
    for at in (model, *_nested(model)):
        for method in ("fit", "score"):
            if hasattr(at, f"set_{method}_request") and _takes_weights(getattr(at, method, None)):
                getattr(at, f"set_{method}_request")(sample_weight=_offers(at, "predict"))
        if isinstance(scoring := getattr(at, "scoring", None), str):
            at.scoring = get_scorer(scoring).set_score_request(sample_weight=True)


def _forget_requests(value: Any, seen: set[int]) -> None:
    """A request refers back to its owner, which skops cannot save. Predicting needs none."""
    if id(value) in seen or isinstance(value, type):
        return
    seen.add(id(value))
    if isinstance(value, list | tuple | dict):
        for inner in value.values() if isinstance(value, dict) else value:
            _forget_requests(inner, seen)
    elif hasattr(value, "get_params") or type(value).__module__.startswith("sklearn."):
        state = getattr(value, "__dict__", {})
        state.pop("_metadata_request", None)
        for inner in state.values():
            _forget_requests(inner, seen)


def _takes_weights(method: Any) -> bool:
    return method is not None and "sample_weight" in signature(method).parameters


def _fit_weighted(model: Any, training: Training) -> None:
    """By the weights' name where that reaches every predictor, and otherwise by scikit-learn's metadata routing."""
    _check_weighable(model)
    last, prefix = model, ""
    while isinstance(last, Pipeline):
        step, last = last.steps[-1]
        prefix += f"{step}__"
    if not any(isinstance(at, Pipeline) for at in _nested(last)):
        try:
            with config_context(enable_metadata_routing=False):
                model.fit(training.Z, training.y, **{f"{prefix}sample_weight": training.weight})
            return
        except ValueError as error:
            if "enable_metadata_routing" not in str(error):
                raise
    with config_context(enable_metadata_routing=True):
        _request_weights(model)
        model.fit(training.Z, training.y, sample_weight=training.weight)
    _forget_requests(model, set())


def _fit(training: Training, *, estimator: Any) -> Trained:
    model = clone(estimator)
    for name, value in model.get_params().items():
        if name.rpartition("__")[2] == "random_state" and value is None:
            model.set_params(**{name: training.seed})
    if training.weight is None:
        model.fit(training.Z, training.y)
    else:
        _fit_weighted(model, training)
    return Trained(Foreign(model, classifies=training.classes > 0))


def foreign_learner(estimator: Any, name: str | None, classifies: bool) -> Learner:
    """The estimator reads unscaled numbers with gaps filled, and categories as indicators or target means."""
    if isinstance(estimator, type):
        raise InputError(f"Pass an instance, {estimator.__name__}(), and not the class itself.")
    needed = ("fit", "get_params", "predict_proba" if classifies else "predict")
    if lacking := [method for method in needed if not _offers(estimator, method)]:
        role = "classifier" if classifies else "regressor"
        raise InputError(
            f"A {role} is a built-in name or a scikit-learn estimator with {', '.join(needed)}; "
            f"{estimator!r} has no {lacking[0]}."
        )
    for inner in (estimator, *_nested(estimator)):
        check_extra_params(inner)
    name = name or type(estimator).__name__
    return Learner(name, _fit, "raw", Cost(0.05, 0.005), {"estimator": estimator}, raw_target=True)

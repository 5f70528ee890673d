"""The user's own metric function, fitted to the conventions of `formulas`."""

import contextlib
import inspect
import math
import pkgutil
import re
import warnings
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import partial
from typing import Any

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError


@dataclass(frozen=True)
class CustomMetric:
    """A function `f(y_true, y_pred[, sample_weight])` or a scikit-learn scorer, or its "package.module:name"."""

    source: str | Callable[..., Any]

    @classmethod
    def of(cls, metric: str | Callable[..., Any]) -> "CustomMetric":
        """Check the function. Those of scikit-learn are kept by name, since autologging swaps them."""
        if inspect.isfunction(metric) and metric.__module__.startswith("sklearn.metrics."):
            metric = f"{metric.__module__}:{metric.__name__}"
        custom = cls(metric)
        if hasattr(custom.function, "_score_func"):
            custom = cls(_unwrapped(custom.function))
        first = None
        with contextlib.suppress(ValueError):  # a built-in has no signature
            first = next(iter(inspect.signature(custom.function).parameters), None)
        if first == "estimator":
            raise InputError(
                "The metric takes an estimator, and the search scores predictions. Give a function of (y_true, "
                "y_pred), or one scorer from sklearn.metrics.make_scorer or get_scorer."
            )
        if not (custom._accepts("y_true", "y_pred") or custom._accepts("y_true", "y_pred", sample_weight=1)):
            raise InputError(
                f"The metric {custom.name} must take (y_true, y_pred), and may take sample_weight; "
                f"it takes {inspect.signature(custom.function)}."
            )
        return custom

    @property
    def function(self) -> Callable[..., Any]:
        if not isinstance(self.source, str):
            return self.source
        try:
            function = pkgutil.resolve_name(self.source)
        except (ImportError, AttributeError, ValueError) as error:
            raise InputError(
                f"The metric {self.source!r} cannot be imported ({error}). Write it as "
                "package.module:function, and install the module or put its folder on PYTHONPATH."
            ) from None
        if not callable(function):
            raise InputError(f"The metric {self.source!r} is not a function. Name one as module:function.")
        return function

    @property
    def inner(self) -> Callable[..., Any]:
        """The function beneath any `functools.partial`."""
        function = self.function
        while isinstance(function, partial):
            function = function.func
        return function

    @property
    def bound(self) -> dict[str, Any]:
        """The keywords that `functools.partial` has set."""
        function, keywords = self.function, dict[str, Any]()
        while isinstance(function, partial):
            keywords = function.keywords | keywords
            function = function.func
        return keywords

    @property
    def is_scikit_learns(self) -> bool:
        return (getattr(self.inner, "__module__", None) or "").startswith("sklearn.metrics.")

    @property
    def name(self) -> str:
        """The function's name, cut down to what MLflow accepts as a metric key."""
        function = self.inner
        name = getattr(function, "__name__", type(function).__name__)
        if getattr(function, "__module__", None) == "tailwise.metrics.scorers":
            name = self.bound["metric"]
        return re.sub(r"\W+", "_", name, flags=re.ASCII).strip("_")[-200:].replace("lambda", "custom") or "custom"

    @property
    def greater_is_better(self) -> bool:
        by_name = self.name != "sera" and not self.name.endswith(("_error", "_loss", "_deviance"))
        inner = getattr(self.inner, "greater_is_better", by_name)
        return bool(getattr(self.function, "greater_is_better", inner))

    def check_direction(self, score: Callable[[Array], Any], right: Array, *wrong: Array) -> None:
        """Refuse a function that would be optimised backwards, as one named `rmse` would be.

        The first of the `wrong` answers that it can tell from the `right` ones decides.
        """
        gain = _gain(score, right, wrong)
        if not gain and right.ndim == 1 and right.dtype.kind == "f":
            # A deviance may be undefined at an answer of 0, and a total is blind to the order of the answers.
            right, *milder = (0.9 * answers + 0.1 * right.mean() for answers in (right, *wrong))
            gain = _gain(score, right, milder)
            if not gain and (over := _gain(score, right, [2 * right])) * _gain(score, right, [right / 2]) > 0:
                gain = over
        if gain < 0 if self.greater_is_better else gain > 0:
            way = "maximised" if self.greater_is_better else "minimised"
            raise InputError(
                f"The metric {self.name} would be {way}, which favours wrong answers over right ones. "
                f"Give the function the attribute greater_is_better = {not self.greater_is_better}, or give that to "
                "make_scorer."
            )

    def keywords(self, weight: Array) -> dict[str, Array]:
        """How to pass these weights. Unequal ones are refused if the function cannot take them."""
        if (weight == 1).all() and self._accepts("y_true", "y_pred"):
            return {}
        if self._accepts("y_true", "y_pred", sample_weight=1):
            return {"sample_weight": weight.copy()}
        if np.ptp(weight) == 0:
            return {}
        raise InputError(
            f"The rows have weights, but the metric {self.name} cannot take them. "
            "Give the function a sample_weight parameter."
        )

    def __call__(self, y: Array, predictions: Array, weight: Array, **more: Any) -> Array:
        function, keywords = self.function, self.keywords(weight) | more
        results = [function(y.copy(), prediction.copy(), **keywords) for prediction in predictions]
        try:
            return np.array([float(result) for result in results])
        except (TypeError, ValueError):
            raise InputError(f"The metric {self.name} must return one number; got {results[0]!r}.") from None

    def _accepts(self, *args: Any, **kwargs: Any) -> bool:
        function = self.function
        try:
            inspect.signature(function).bind(*args, **kwargs)
        except TypeError:
            return False
        except ValueError:  # Compiled functions may have no signature; calling them will tell.
            return True
        return True


def _unwrapped(scorer: Any) -> Callable[..., Any]:
    """A scorer's function, with its keywords, its direction and what it asks of a model. Errors are not negated."""
    function: Any = partial(scorer._score_func, **scorer._kwargs)
    methods = [scorer._response_method] if isinstance(scorer._response_method, str) else list(scorer._response_method)
    function.greater_is_better = scorer._sign > 0
    function.needs_proba = methods[0] != "predict"
    function.needs_logits = function.needs_proba and "predict_proba" not in methods
    function.classes_only = "predict" not in methods
    return function


def _gain(score: Callable[[Array], Any], right: Array, wrong: Sequence[Array]) -> float:
    """How much higher the right answers score than the first wrong ones that score otherwise; 0 if none do."""
    for answers in wrong:
        try:
            with warnings.catch_warnings(action="ignore"):
                best, other = (float(score(at[None])[0]) for at in (right, answers))
        except Exception:  # such extreme answers may be outside its domain; real ones are tried in the search
            continue
        rounding = 1e-12 * float(np.abs(right).sum())
        if not math.isnan(best - other) and not math.isclose(best, other, abs_tol=min(rounding, 1e-6)):
            return best - other
    return 0.0

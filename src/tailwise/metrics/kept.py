"""What a model keeps of its metric, and the objective that is rebuilt from that.

A built-in metric is kept by its name, a cost matrix by its numbers, and a function of `sklearn.metrics` by its name
and plain keywords. Any other function is not kept: scoring a model must not run code that the model names.
"""

import inspect
import json
from collections.abc import Mapping
from functools import partial
from typing import Any

import numpy as np
from sklearn import metrics

from tailwise.metrics.class_objectives import ClassObjective, class_objective
from tailwise.metrics.custom import CustomMetric
from tailwise.metrics.inputs import is_against_its_kind
from tailwise.metrics.objectives import Objective, look_up
from tailwise.runtime.about import About
from tailwise.runtime.errors import InputError


def metric_record(objective: Objective | ClassObjective) -> About:
    """The entries of a model's `about` from which `kept_metric` finds this objective's metric again."""
    record: About = {"metric": objective.name}
    custom: object
    if isinstance(objective, Objective):
        custom = objective.formula
    elif objective.costs is not None:
        return record | {"metric_source": {"costs": objective.costs.tolist()}}
    else:
        custom = objective.user and objective.user.custom
    return record | {"metric_source": _source(custom)} if isinstance(custom, CustomMetric) else record


def kept_metric(about: Mapping[str, Any]) -> Any:
    """A model's metric as `metric=` takes it, or None if the model could not keep it."""
    classifies = about.get("task") == "classification"
    if "metric_source" not in about:
        name = about.get("metric") or ("f1" if classifies else "r2")
        try:
            return class_objective(name, 2, 1).name if classifies and ":" not in name else look_up(name).name
        except InputError:
            return None
    source = about["metric_source"]
    if "costs" in source:
        return source["costs"]
    if (function := _of_scikit_learn(source.get("function"))) is None:
        return None
    return partial(function, **source["keywords"]) if source["keywords"] else function


def _source(custom: CustomMetric) -> dict[str, Any]:
    function, inner = custom.function, custom.inner
    name = getattr(inner, "__name__", None)
    if not custom.is_scikit_learns or _of_scikit_learn(name) is None or getattr(function, "args", None):
        return {}
    if is_against_its_kind(custom):
        return {}
    try:
        return {"function": name, "keywords": json.loads(json.dumps(custom.bound, default=_plain))}
    except (TypeError, ValueError):
        return {}


def _plain(value: Any) -> Any:
    if isinstance(value, np.generic | np.ndarray):
        return value.tolist()
    raise TypeError(type(value).__name__)


def _of_scikit_learn(name: Any) -> Any:
    """Only a function that sets answers against true values, and none of those that take a callable or a model."""
    function = getattr(metrics, name) if name in metrics.__all__ else None
    if not inspect.isfunction(function):
        return None
    return function if next(iter(inspect.signature(function).parameters), None) in ("y_true", "y1") else None

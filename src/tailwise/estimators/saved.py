"""From a fitted estimator to the model that is saved, and back."""

from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.estimators.auto import AutoClassifier, AutoRegressor
from tailwise.estimators.base import TableEstimator
from tailwise.estimators.binned import BinnedRegressor, FederatedRegressor
from tailwise.estimators.evolved import EvolvedClassifier
from tailwise.runtime.errors import InputError
from tailwise.runtime.model import ClassModel, Model

_KINDS: dict[str, Any] = {
    kind.__name__: kind
    for kind in (AutoRegressor, AutoClassifier, BinnedRegressor, FederatedRegressor, EvolvedClassifier)
}


def as_model(estimator: Any) -> Model:
    if not isinstance(estimator, TableEstimator):
        raise InputError(
            f"This flavor saves tailwise's estimators; got {type(estimator).__name__}. Use mlflow.sklearn for a "
            "pipeline, or pass the search's best_estimator_."
        )
    if not hasattr(estimator, "model_"):
        raise InputError(f"This {type(estimator).__name__} is not fitted. Call its fit first.")
    kind = next(name for name, kind in _KINDS.items() if isinstance(estimator, kind))
    params = estimator.get_params(deep=False)
    names = getattr(estimator, "feature_names_in_", None)
    saved = {
        "kind": kind,
        "params": {name: _plain(params[name]) for name in _KINDS[kind]().get_params() if name in params},
        "width": estimator.n_features_in_,
        "names": None if names is None else names.tolist(),
    }
    return replace(estimator.model_, about=estimator.model_.about | {"estimator": saved})


def as_estimator(model: Model) -> Any:
    schema, classifies = model.schema, isinstance(model, ClassModel)
    saved = model.about.get("estimator") or {
        "kind": "AutoClassifier" if classifies else "AutoRegressor",
        "params": {},
        "width": len(schema.names),
        "names": schema.names if schema.named else None,
    }
    estimator = _KINDS[saved["kind"]](**saved["params"])
    estimator.model_, estimator.n_features_in_ = model, saved["width"]
    if saved["names"] is not None:
        estimator.feature_names_in_ = np.array(saved["names"], dtype=object)
    if isinstance(model, ClassModel):
        estimator.classes_ = np.array(model.classes)
    return estimator


def _plain(value: Any) -> Any:
    """An object among the parameters becomes a text that no fit accepts, so a refit cannot quietly differ."""
    if isinstance(value, list | tuple | range):
        return [_plain(item) for item in value]
    if isinstance(value, dict):
        return {str(key): _plain(item) for key, item in value.items()}
    if value is None or isinstance(value, bool | int | float | str | np.generic):
        return value
    return f"<{type(value).__name__} that was not saved>"

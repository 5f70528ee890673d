"""Regressors whose settings a search chooses from numeric ranges."""

import hashlib
from collections.abc import Mapping
from typing import Any

from tailwise.components.learners import REGRESSORS
from tailwise.components.training import Learner
from tailwise.runtime.errors import InputError

# For each, the learner that it is made from, and the setting that each axis of the search stands for.
TUNED = {
    "catboost_tuned": ("catboost", {"learning_rate": "rate", "depth": "depth", "l2_leaf_reg": "l2_leaf_reg"}),
    "lightgbm_tuned": (
        "lightgbm",
        {"learning_rate": "rate", "num_leaves": "num_leaves", "feature_fraction": "feature_fraction"},
    ),
    "mlp_tuned": ("mlp_ramps", {"ramps": "pieces", "weight_decay": "decay", "width": "width"}),
}


def tuned(choices: Mapping[str, Any]) -> Learner:
    """Its name ends in a hash of its settings, since names tell learners apart. Each thus has a seed of its own."""
    base, axes = TUNED[choices["regressor"]]
    if missing := [axis for axis in (*axes, "log_target") if axis not in choices]:
        raise InputError(
            f"{choices['regressor']} gets {missing[0]} from a search. Give the regressor as an entry, as in "
            f"{{'base': {base!r}, 'params': {{...}}}}."
        )
    settings = {setting: choices[axis] for axis, setting in axes.items()}
    if width := settings.pop("width", None):
        settings["hidden"] = (width, max(1, width // 2))
    learner = REGRESSORS[f"{base}_log" if choices["log_target"] else base]
    digest = hashlib.sha256(repr((learner.name, settings)).encode()).hexdigest()[:6]
    return learner.variant(f"{choices['regressor']}_{digest}", **settings)

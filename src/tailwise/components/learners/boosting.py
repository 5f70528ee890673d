"""LightGBM and XGBoost, stopped early on an inner split."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from tailwise.components.training import Trained, Training
from tailwise.runtime.boosters import LightGBM, XGBoost, as_outputs

_UNHURRIED_ROWS = 40_000


def _feature_share(width: int) -> float:
    return 0.9 if width < 8 else float(np.clip(6 / np.sqrt(width), 0.05, 0.6))


def _haste(rows: int) -> float:
    """A large table takes fewer and longer steps, so that a fit's time grows no faster than its rows."""
    return float(np.clip((rows / _UNHURRIED_ROWS) ** (1 / 3), 1, 4))


def _patience(rate: float) -> int:
    return int(np.clip(2 / rate, 10, 100))


def lightgbm(
    training: Training,
    *,
    rate: float = 0.05,
    rounds: int = 1500,
    leaf: int = 15,
    most_rows: int | None = None,
    **settings: Any,
) -> Trained:
    """With `most_rows`, a larger table is sampled, and does not lengthen the steps."""
    import lightgbm as lgb

    training = training if most_rows is None else training.thinned(most_rows)
    rows, width = training.Z.shape
    haste = _haste(rows) if most_rows is None else 1.0
    binary, rate, rounds = training.classes == 2, rate * haste, round(rounds / haste)
    params = {
        "objective": "binary" if binary else "multiclass" if training.classes else "regression",
        "num_class": 1 if binary else max(1, training.classes),
        "learning_rate": rate,
        "num_leaves": 31,
        "min_data_in_leaf": int(np.clip(rows // 40, 2, leaf)),
        "min_data_in_bin": 1 if rows < 500 else 3,
        "feature_fraction": _feature_share(width),
        "bagging_fraction": 0.85 if rows >= 20 else 1.0,
        "bagging_freq": 1,
        "lambda_l2": 1.0,
        "min_data_per_group": 20,
        "enable_bundle": width <= 2000,  # beyond, looking for features to bundle takes as long as the fit
        **settings,
        "seed": training.seed,
        "num_threads": 1,
        "deterministic": True,
        "force_col_wise": True,
        "verbosity": -1,
    }

    def table(part: Training, **more: Any) -> Any:
        codes = np.flatnonzero(part.codes).tolist()
        return lgb.Dataset(part.Z, part.y, weight=part.weight, categorical_feature=codes, **more)

    split = None if training.rounds else training.stopping_split()
    if split is None:
        length = training.rounds or min(rounds, int(2 / rate))
        booster = lgb.train(params, table(training), length, keep_training_booster=True)
    else:
        fit = table(split[0])
        stop = lgb.early_stopping(_patience(rate), verbose=False)
        held = [table(split[1], reference=fit)]
        booster = lgb.train(params, fit, rounds, held, callbacks=[stop], keep_training_booster=True)
        length = booster.best_iteration
    return Trained(
        LightGBM(booster.model_to_string(num_iteration=length).encode(), binary),
        lambda Z: as_outputs(booster.predict(Z, num_iteration=length, num_threads=1), binary),
        length,
    )


def xgboost(
    training: Training, *, rate: float | Sequence[float] = 0.08, rounds: int = 1000, **settings: Any
) -> Trained:
    """Given several rates, the one with the least loss on the inner split is kept."""
    import xgboost as xgb

    binary = training.classes == 2
    params = {
        "objective": "binary:logistic" if binary else "reg:squarederror",
        "max_depth": 6,
        "subsample": 0.8 if len(training.y) >= 20 else 1.0,
        "colsample_bytree": _feature_share(training.Z.shape[1]),
        "min_child_weight": 0.5 if training.classes else 2,
        "lambda": 2.0,
        **settings,
        "tree_method": "hist",
        "seed": training.seed,
        "nthread": 1,
    }
    if training.classes > 2:
        params |= {"objective": "multi:softprob", "num_class": training.classes}

    def table(part: Training, **more: Any) -> Any:
        bins = params.get("max_bin", 256)
        return xgb.QuantileDMatrix(part.Z, part.y, weight=part.weight, nthread=1, max_bin=bins, **more)

    haste = _haste(len(training.y))
    rates, rounds = [eta * haste for eta in np.ravel(rate).tolist()], round(rounds / haste)
    split = None if training.rounds and len(rates) == 1 else training.stopping_split()
    if split is None:
        eta = rates[len(rates) // 2]
        length = training.rounds or min(rounds, int(2 / eta))
        booster = xgb.train(params | {"eta": eta}, table(training), length)
    else:
        fit = table(split[0])
        watch = {"evals": [(table(split[1], ref=fit), "held")], "verbose_eval": False}
        tried = (
            xgb.train(params | {"eta": eta}, fit, rounds, early_stopping_rounds=_patience(eta), **watch)
            for eta in rates
        )
        best = min(tried, key=lambda candidate: candidate.best_score)
        length = best.best_iteration + 1
        booster = best[:length]
    return Trained(
        XGBoost(bytes(booster.save_raw("ubj")), binary),
        lambda Z: as_outputs(booster.inplace_predict(Z), binary),
        length,
    )

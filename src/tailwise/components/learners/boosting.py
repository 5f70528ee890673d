"""LightGBM and XGBoost, stopped early on an inner split. Settings under the library's main names overrule ours."""

import json
import time
from collections.abc import Sequence
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.training import Trained, Training
from tailwise.data.screening import strongest
from tailwise.runtime.errors import InputError
from tailwise.runtime.learners.boosters import LightGBM, XGBoost, as_outputs
from tailwise.runtime.sparse import SparseRows, filled_cells, for_library

_UNHURRIED_ROWS = 40_000
_SPARSE_COLUMNS = (1500, 500)  # by their strength, and by their filled cells
_SPARSE_STRIDE = 3
_CELLS_A_BIN = 40
_ROWS_TO_BIN_ONCE = 60_000
_OF_THE_BINS = (
    *("max_bin", "max_bin_by_feature", "min_data_in_bin", "bin_construct_sample_cnt", "enable_bundle", "linear_tree"),
    *("use_missing", "zero_as_missing", "is_enable_sparse", "data_random_seed"),
)
_LEAST_TARGET = {"poisson": "at least 0", "tweedie": "at least 0", "gamma": "above 0"}
_LOG_LOSSES = (
    *("binary", "cross_entropy", "xentropy", "multiclass", "softmax"),
    *("binary:logistic", "reg:logistic", "multi:softprob", "multi:softmax"),
)
# Settings that hold a value for each column.
BY_COLUMN = (
    "monotone_constraints",
    "feature_contri",
    "max_bin_by_feature",
    "cegb_penalty_feature_lazy",
    "cegb_penalty_feature_coupled",
)


def feature_share(width: int) -> float:
    return 0.9 if width < 8 else float(np.clip(6 / np.sqrt(width), 0.05, 0.6))


def haste(rows: int) -> float:
    """A large table takes fewer and longer steps, so that a fit's time grows no faster than its rows."""
    return float(np.clip((rows / _UNHURRIED_ROWS) ** (1 / 3), 1, 4))


def _patience(rate: float) -> int:
    return int(np.clip(2 / rate, 10, 100))


def least_target(objective: Any) -> str | None:
    """What an objective with a log link asks of the target."""
    return _LEAST_TARGET.get(objective.rpartition(":")[2]) if isinstance(objective, str) else None


def _objective(given: Any, training: Training, usual: tuple[str, str, str]) -> Any:
    """`usual` are for a number, two classes and more. A gate's classes vary, so log loss takes the form that fits."""
    if training.classes:
        if given is not None and given not in _LOG_LOSSES:
            raise InputError(f"the objective {given!r} gives no probabilities of classes. Leave it out.")
        return usual[1] if training.classes == 2 else usual[2]
    needed, least = least_target(given), training.y.min()
    if needed and (least < 0 or (least == 0 and needed == "above 0")):
        cure = "Use tweedie, which allows zeros." if least == 0 else "Use another objective."
        raise InputError(f"the objective {given!r} needs targets {needed}, and one is {least:g}. {cure}")
    return given or usual[0]


def _listed(value: Any) -> list[Any]:
    if isinstance(value, str):
        value = json.loads(value if value.replace(" ", "").startswith("[[") else f"[{value.strip('()')}]")
        return value[0] if len(value) == 1 and isinstance(value[0], list) else value
    return list(value)


def _by_feature(settings: dict[str, Any], training: Training) -> dict[str, Any]:
    """Settings that count the table's feature columns, turned to count the encoded features."""
    settings, sources = dict(settings), training.sources
    if sources is None:
        return settings
    for key in settings.keys() & BY_COLUMN:
        values = np.array(_listed(settings[key]))
        if values.shape != (sources.width,) or values.dtype.kind not in "if":
            raise InputError(
                f"{key} needs a list of {sources.width} numbers, one for each feature column in order, "
                f"and for each part of a date or a text; got {settings[key]!r}."
            )
        if key == "monotone_constraints" and values[sources.categories].any():
            raise InputError(f"{key} cannot order a category. Give it 0, or make the column a number.")
        settings[key] = tuple(values[sources.columns].tolist())
    if "interaction_constraints" in settings:
        groups = [np.atleast_1d(group) for group in _listed(settings["interaction_constraints"])]
        if not all(np.isin(group, np.arange(sources.width)).all() for group in groups):
            raise InputError(f"interaction_constraints needs lists of column positions, from 0 to {sources.width - 1}.")
        features = (np.flatnonzero(np.isin(sources.columns, group)).tolist() for group in groups)
        settings["interaction_constraints"] = [group for group in features if group]
    return settings


def _constraints(training: Training) -> dict[str, Any]:
    return {} if training.signs is None else {"monotone_constraints": tuple(training.signs.tolist())}


def lightgbm(
    training: Training,
    *,
    rate: float = 0.05,
    rounds: int = 1500,
    leaf: int = 15,
    most_rows: int | None = None,
    num_iterations: int | None = None,
    early_stopping_round: int | None = None,
    **settings: Any,
) -> Trained:
    """With `most_rows`, a larger table is sampled, and does not lengthen the steps.

    `rounds` is the most that early stopping may take. `num_iterations` is exact, unless early stopping is asked for.
    """
    import lightgbm as lgb

    deadline = _Deadline(training.pace.seconds)
    training = training if most_rows is None else training.thinned(most_rows)
    rows, width = training.Z.shape
    if isinstance(training.Z, SparseRows):
        training, settings = _narrowed(training, training.Z, settings)
        rate, rounds = min(_SPARSE_STRIDE * rate, 0.3), -(-rounds // _SPARSE_STRIDE)
    stride = haste(rows) if most_rows is None and not num_iterations and "learning_rate" not in settings else 1.0
    rate, rounds = settings.get("learning_rate", rate * stride), num_iterations or max(1, round(rounds / stride))
    objective = _objective(settings.pop("objective", None), training, ("regression", "binary", "multiclass"))
    binary = training.classes == 2
    bags = rows >= 20 and "goss" not in (settings.get("boosting"), settings.get("data_sample_strategy"))
    params = {
        "objective": objective,
        "num_class": 1 if binary else max(1, training.classes),
        "learning_rate": rate,
        "num_leaves": 31,
        "min_data_in_leaf": int(np.clip(rows // 40, 2, leaf)),
        "min_data_in_bin": 1 if rows < 500 else 3,
        "feature_fraction": 0.3 if isinstance(training.Z, SparseRows) else feature_share(width),
        "bagging_fraction": 0.85 if bags else 1.0,
        "bagging_freq": 1,
        "lambda_l2": 1.0,
        "min_data_per_group": 20,
        "enable_bundle": width <= 2000,  # beyond, looking for features to bundle takes as long as the fit
        "seed": training.seed,
        "num_threads": training.pace.threads,
        "deterministic": True,
        "force_row_wise" if _is_row_wise(training, settings) else "force_col_wise": True,
        "verbosity": -1,
        **({"metric": "l2"} if callable(objective) else {}),
        **_by_feature(settings, training),
        **_constraints(training),
    }

    exact = not early_stopping_round and (num_iterations or early_stopping_round == 0)
    split = None if exact or training.rounds or params.get("boosting") == "dart" else training.stopping_rows()
    fit, *held = _tables(training, split, params)
    if split is None:
        length = rounds if exact else training.rounds or min(rounds, max(1, int(2 / rate)))
        booster = lgb.train(params, fit, length, callbacks=[deadline], keep_training_booster=True)
        length = booster.current_iteration() if deadline.is_met else length
    else:
        stop = lgb.early_stopping(
            early_stopping_round or _patience(rate),
            first_metric_only=params.get("first_metric_only", False),
            verbose=False,
            min_delta=params.get("early_stopping_min_delta", 0.0),
        )
        booster = lgb.train(params, fit, rounds, held, callbacks=[stop, deadline], keep_training_booster=True)
        length = booster.best_iteration
    return Trained(
        LightGBM(booster.model_to_string(num_iteration=length).encode(), binary),
        lambda Z: as_outputs(booster.predict(for_library(Z), num_iteration=length, num_threads=1), binary),
        length,
        deadline.is_met,
    )


def _narrowed(training: Training, Z: SparseRows, settings: dict[str, Any]) -> tuple[Training, dict[str, Any]]:
    """Each leaf costs a pass over all bins. So thin columns get few, and of very many the weakest are emptied."""
    filled = filled_cells(training.Z)
    if Z.shape[1] > sum(_SPARSE_COLUMNS):
        Y = training.y[:, None] == np.arange(training.classes) if training.classes else training.y[:, None]
        kept = np.union1d(strongest(Z, Y, _SPARSE_COLUMNS[0]), np.argsort(-filled, kind="stable")[: _SPARSE_COLUMNS[1]])
        emptied: Any = Z.copy()
        emptied.csr.data[~np.isin(emptied.csr.indices, kept)] = 0
        emptied.csr.eliminate_zeros()
        training = replace(training, Z=emptied)
    bins = np.clip(filled // _CELLS_A_BIN, 4, settings.get("max_bin", 255)).astype(int).tolist()
    return replace(training, binned=None, sources=None), {"max_bin_by_feature": bins, **settings}


def _is_row_wise(training: Training, settings: dict[str, Any]) -> bool:
    """Column by column, every leaf would cost a pass over all the columns of sparse rows."""
    return bool(settings.get("force_row_wise", isinstance(training.Z, SparseRows) and "force_col_wise" not in settings))


class _Deadline:
    """LightGBM calls it after each round."""

    order = 40  # after early stopping

    def __init__(self, seconds: float) -> None:
        self.is_met, self._end = False, time.monotonic() + seconds

    def __call__(self, state: Any) -> None:
        from lightgbm.callback import EarlyStopException

        if time.monotonic() > self._end and state.iteration + 1 < state.end_iteration:
            self.is_met = True
            raise EarlyStopException(state.iteration, state.evaluation_result_list)


def _tables(training: Training, split: tuple[Any, Any] | None, params: dict[str, Any]) -> list[Any]:
    """LightGBM's data sets: the one to fit, and any to stop on. A long table is binned once, for all its fits."""
    import lightgbm as lgb

    def table(part: Training, **more: Any) -> Any:
        codes = np.flatnonzero(part.codes).tolist()
        return lgb.Dataset(for_library(part.Z), part.y, weight=part.weight, categorical_feature=codes, **more)

    if training.binned is None or len(training.y) < _ROWS_TO_BIN_ONCE:
        fit = table(training if split is None else training.take(split[0]))
        return [fit] if split is None else [fit, table(training.take(split[1]), reference=fit)]
    own = {"data_random_seed": 0, "feature_pre_filter": False} | {at: params[at] for at in _OF_THE_BINS if at in params}
    params |= own
    if (kept := training.binned.get(key := repr(own))) is None or kept[0] is not training.Z:
        whole = table(training, params=own | {"verbosity": -1, "num_threads": params["num_threads"]}).construct()
        training.binned[key] = kept = training.Z, whole
    kept[1].set_label(training.y).set_field("weight", training.weight)
    kept[1].weight = training.weight
    return [kept[1]] if split is None else [kept[1].subset(rows).construct() for rows in split]


def xgboost(
    training: Training,
    *,
    rate: float | Sequence[float] = 0.08,
    rounds: int = 1000,
    eta: float | Sequence[float] | None = None,
    num_boost_round: int | None = None,
    early_stopping_rounds: int | None = None,
    **settings: Any,
) -> Trained:
    """Given several rates, the one with the least loss on the inner split is kept.

    `rounds` is the most that early stopping may take. `num_boost_round` is exact, unless early stopping is asked for.
    """
    import xgboost as xgb

    usual = ("reg:squarederror", "binary:logistic", "multi:softprob")
    objective, binary = _objective(settings.pop("objective", None), training, usual), training.classes == 2
    params = {
        "objective": objective,
        "max_depth": 6,
        "subsample": 0.8 if len(training.y) >= 20 else 1.0,
        "colsample_bytree": feature_share(training.Z.shape[1]),
        "min_child_weight": 0.5 if training.classes else 2,
        "lambda": 2.0,
        "tree_method": "hist",
        "seed": training.seed,
        "nthread": 1,
        **({"num_class": training.classes} if training.classes > 2 else {}),
        **_by_feature(settings, training),
        **_constraints(training),
    }
    if "interaction_constraints" in params:  # a list would be read as names
        params["interaction_constraints"] = json.dumps(params["interaction_constraints"])

    def table(part: Training, **more: Any) -> Any:
        if params["tree_method"] != "hist":
            return xgb.DMatrix(part.Z, part.y, weight=part.weight, nthread=1)
        bins = params.get("max_bin", 256)
        return xgb.QuantileDMatrix(part.Z, part.y, weight=part.weight, nthread=1, max_bin=bins, **more)

    stride = haste(len(training.y)) if eta is None and not num_boost_round else 1.0
    rates = [step * stride for step in np.ravel(rate if eta is None else eta).tolist()]
    rounds = num_boost_round or max(1, round(rounds / stride))
    exact = not early_stopping_rounds and (num_boost_round or early_stopping_rounds == 0)
    split = None if (exact or training.rounds) and len(rates) == 1 else training.stopping_split()
    if split is None:
        step = rates[len(rates) // 2]
        length = rounds if exact else training.rounds or min(rounds, max(1, int(2 / step)))
        booster = xgb.train(params | {"eta": step}, table(training), length)
    else:
        fit = table(split[0])
        watch = {"evals": [(table(split[1], ref=fit), "held")], "verbose_eval": False}
        waits = {step: rounds if exact else early_stopping_rounds or _patience(step) for step in rates}
        tried = (
            xgb.train(params | {"eta": step}, fit, rounds, early_stopping_rounds=wait, **watch)
            for step, wait in waits.items()
        )
        best = min(tried, key=lambda candidate: candidate.best_score)
        length = rounds if exact else best.best_iteration + 1
        booster = best[:length]
    return Trained(
        XGBoost(bytes(booster.save_raw("ubj")), binary),
        lambda Z: as_outputs(booster.inplace_predict(Z), binary),
        length,
    )

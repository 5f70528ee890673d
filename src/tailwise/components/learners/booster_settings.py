"""A user's settings for a booster: put under the library's main names, and tried on a few rows before any search."""

import difflib
import warnings
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.components.learners import boosting
from tailwise.components.training import Learner, Training
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import real_number, whole_number

_XGBOOST_ALIASES = {
    "learning_rate": "eta",
    "n_estimators": "num_boost_round",
    "reg_lambda": "lambda",
    "reg_alpha": "alpha",
    "min_split_loss": "gamma",
    "random_state": "seed",
    "n_jobs": "nthread",
}
_XGBOOST_COMMON = ("max_depth", "max_leaves", "max_bin", "min_child_weight", "subsample", "colsample_bytree")
_XGBOOST_KINDS = ("objective", "booster", "tree_method")  # these decide which other settings are used
_LENGTHS = ("rounds", "num_iterations", "num_boost_round")
# These speak of the target in its own units or direction, so it must not be rescaled.
_IN_TARGET_UNITS = {
    *("objective", "metric", "eval_metric", "lambda_l1", "alpha", "gamma", "min_gain_to_split", "max_delta_step"),
    *("base_score", "reg_sqrt", "boost_from_average", "early_stopping_min_delta", "cegb_penalty_split"),
    *("monotone_constraints",),
}
# LightGBM accepts these and, when it trains on rows in memory, does nothing with them.
_OF_FILES = {
    *("config", "task", "data", "valid", "input_model", "output_model", "output_result", "snapshot_freq"),
    *("save_binary", "header", "two_round", "label_column", "weight_column", "group_column", "ignore_column"),
    *("parser_config_file", "precise_float_parser", "convert_model", "convert_model_language"),
    *("start_iteration_predict", "num_iteration_predict", "predict_raw_score", "predict_leaf_index"),
    *("predict_contrib", "predict_disable_shape_check", "pred_early_stop", "pred_early_stop_freq"),
    *("pred_early_stop_margin",),
}
_REFUSED = dict.fromkeys(_OF_FILES, "it serves LightGBM's own files and predictions") | {
    "categorical_feature": "tailwise encodes the categories",
    "forcedsplits_filename": "tailwise rescales and reorders the columns",
    "forcedbins_filename": "tailwise rescales and reorders the columns",
    "num_class": "the classes come from the target or its bins",
}


def _lightgbm_names() -> dict[str, str]:
    """Every name that LightGBM knows, and its main one. The library has no public list."""
    from lightgbm.basic import _ConfigAliases

    return {name: main for main, names in _ConfigAliases._get_all_param_aliases().items() for name in (main, *names)}


def _unknown(key: str, library: str, known: Any) -> InputError:
    near = difflib.get_close_matches(key, list(known), n=1)
    hint = f"Did you mean {near[0]!r}?" if near else f"See the parameters in {library}'s manual."
    return InputError(f"{library} has no use for the setting {key!r}. {hint}")


def _under_main_names(params: Mapping[str, Any], is_lightgbm: bool) -> dict[str, Any]:
    if is_lightgbm:
        names = _lightgbm_names() | {"rate": "learning_rate", "leaf": "min_data_in_leaf"}
        names |= {"rounds": "rounds", "most_rows": "most_rows"}
    else:
        names = {key: key for key in params} | _XGBOOST_ALIASES | {"rate": "eta"}
    given: dict[str, str] = {}
    for key in params:
        if key not in names:
            raise _unknown(str(key), "LightGBM", names)
        if names[key] in _REFUSED:
            raise InputError(f"The setting {key!r} would have no effect, since {_REFUSED[names[key]]}. Remove it.")
        if given.setdefault(names[key], key) != key:
            raise InputError(f"{given[names[key]]!r} and {key!r} are the same setting. Keep one of them.")
    if len(lengths := [given[main] for main in _LENGTHS if main in given]) > 1:
        raise InputError(f"{lengths[0]!r} and {lengths[1]!r} both set the number of trees. Keep one of them.")
    settings = {main: params[key] for main, key in given.items() if params[key] is not None}
    for main in settings.keys() & {*_LENGTHS, "most_rows"}:
        whole_number(settings[main], given[main], 1)
    for main in settings.keys() & {"learning_rate", "eta"}:
        for rate in [settings[main]] if is_lightgbm else np.ravel(settings[main]).tolist():
            real_number(rate, given[main], 0, above=True)
    return settings


def booster_variant(base: Learner, name: str, params: Mapping[str, Any], classifies: bool) -> Learner:
    is_lightgbm = base.fits[-1] is boosting.lightgbm
    settings = _under_main_names(params, is_lightgbm)
    raw = not classifies and bool(settings.keys() & _IN_TARGET_UNITS)
    if raw and "inner" in base.settings:
        if boosting.least_target(settings.get("objective")) or "monotone_constraints" in settings:
            raise InputError(f"{name} needs the target as it is, and {base.name} takes its logarithm. Use lightgbm.")
        raw = False
    learner = replace(base.variant(name, **settings), raw_target=raw)
    _try(learner, "LightGBM" if is_lightgbm else "XGBoost", classifies)
    return learner


def _try(learner: Learner, library: str, classifies: bool) -> None:
    """One round on made-up rows. The library knows best what it cannot use."""
    left_out = {*_LENGTHS, *boosting.BY_COLUMN, "interaction_constraints", "auc_mu_weights", "inner", "under", "keep"}
    settings = {key: value for key, value in learner.settings.items() if key not in left_out}
    Z, flags = np.random.default_rng(0).random((40, 2), np.float32), np.zeros(2, bool)
    y = np.arange(40) % 2 if classifies else 0.25 + Z[:, 0] / 2
    training = Training(Z, y, 2 * classifies, None, np.arange(40), flags, flags, 0)
    loud = {"verbosity": 1, "validate_parameters": True} if library == "XGBoost" else {}
    try:
        with warnings.catch_warnings(record=True, action="always") as said:
            answers = learner.fits[-1](training, **settings | loud, rounds=1).member.predict(Z)
    except Exception as error:  # each library has errors of its own
        cause = str(error).partition("Stack trace")[0].strip()
        raise InputError(f"{library} refuses the params of {learner.name}: {cause}") from error
    _refuse_unused(settings, said or [])
    if answers.shape[1] != 1 + classifies:
        raise InputError(f"The params of {learner.name} give several answers for a row. Make a learner for each.")


def _refuse_unused(settings: Mapping[str, Any], said: list[warnings.WarningMessage]) -> None:
    for key in settings:
        if any("are not used" in str(at.message) and f'"{key}"' in str(at.message) for at in said):
            raise _unknown(key, "XGBoost", {*_XGBOOST_ALIASES, *_XGBOOST_COMMON, "objective"} - {key})


def check_extra_params(estimator: Any) -> None:
    """The boosters' own scikit-learn classes take any keyword, and only warn of a typo when they are fitted."""
    library = type(estimator).__module__.partition(".")[0]
    if library == "lightgbm":
        known = {*_lightgbm_names(), *type(estimator)().get_params()}
        for key in sorted(estimator.get_params().keys() - known):
            raise _unknown(key, "LightGBM", known)
    elif library == "xgboost" and (extra := getattr(estimator, "kwargs", None)):
        import xgboost as xgb

        params = {key: value for key, value in estimator.get_xgb_params().items() if key in {*extra, *_XGBOOST_KINDS}}
        with warnings.catch_warnings(record=True, action="always") as said, suppress(xgb.core.XGBoostError):
            xgb.train(params | {"nthread": 1}, xgb.DMatrix(np.eye(2), np.ones(2), nthread=1), 1)
        _refuse_unused(extra, said or [])

"""Which learners can keep monotone constraints."""

from tailwise.components.learners import boosting, forests, gates, linear, network
from tailwise.components.learners.oblivious import catboost
from tailwise.components.training import Learner

_ALWAYS = (linear.ridge, linear.tweedie, linear.logistic, network.network, forests.forest, catboost)
_BOOSTERS = (boosting.lightgbm, boosting.xgboost, gates.boosted_gate)
# Under some other settings a booster takes constraints and breaks them, as with linear leaves or a quantile loss.
_SAFE_SETTINGS = {
    *("inner", "under", "keep", "rate", "rounds", "leaf", "most_rows", "seed", "objective", "tweedie_variance_power"),
    *("learning_rate", "num_iterations", "early_stopping_round", "num_leaves", "max_depth", "max_bin", "extra_trees"),
    *("min_data_in_leaf", "min_sum_hessian_in_leaf", "min_gain_to_split", "lambda_l1", "lambda_l2", "bagging_freq"),
    *("feature_fraction", "bagging_fraction", "interaction_constraints", "eta", "num_boost_round", "max_leaves"),
    *("early_stopping_rounds", "subsample", "colsample_bytree", "min_child_weight", "lambda", "alpha", "gamma"),
}
_SAFE_OBJECTIVES = (
    *(None, "regression", "l2", "huber", "poisson", "gamma", "tweedie", "binary"),
    *("reg:squarederror", "count:poisson", "reg:gamma", "reg:tweedie", "binary:logistic"),
)


def keeps_constraints(learner: Learner) -> bool:
    fit, settings = learner.fits[-1], learner.settings
    if fit in _BOOSTERS:
        return settings.keys() <= _SAFE_SETTINGS and settings.get("objective") in _SAFE_OBJECTIVES
    return fit in _ALWAYS

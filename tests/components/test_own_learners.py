"""A user's learner is fitted as written."""

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMRegressor
from sklearn.calibration import CalibratedClassifierCV
from sklearn.compose import TransformedTargetRegressor
from sklearn.ensemble import AdaBoostRegressor, BaggingRegressor, StackingRegressor, VotingClassifier, VotingRegressor
from sklearn.feature_selection import RFE
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GridSearchCV
from sklearn.multiclass import OneVsRestClassifier
from sklearn.neighbors import KNeighborsRegressor
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from xgboost import XGBRegressor

from tailwise import BinnedRegressor, InputError
from tailwise.components.learners import as_learner
from tailwise.components.training import Training

RNG = np.random.default_rng(0)
X = RNG.normal(size=(300, 3))
COUNTS = 1.0 + RNG.poisson(np.exp(1 + X[:, 0] / 2))


def training(y, classes=0, weight=None):
    flags = np.zeros(3, bool)
    return Training(X, y, classes, weight, np.arange(len(X)), flags, flags, 0)


def trained(base, **params):
    return as_learner({"base": base, "params": params}, classifies=False).train(training(COUNTS))


def alone(base, **params):
    return BinnedRegressor({"base": base, "params": params}, max_bins=1, cv=2)


@pytest.mark.parametrize(
    ("base", "params"),
    [
        ("lightgbm", {"min_child_samples": 60, "reg_lambda": 1e3, "colsample_bytree": 0.2, "subsample": 0.3}),
        ("lightgbm", {"eta": 0.9, "n_estimators": 2, "random_state": 5, "boosting_type": "goss", "leaf": 60}),
        ("lightgbm", {"early_stopping_rounds": 1, "boosting": "dart", "max_bin": 4}),
        ("lightgbm_extra", {"leaf": 60, "min_child_samples": 60, "max_leaves": 2}),
        ("xgboost", {"n_estimators": 2, "eta": 0.9, "learning_rate": 0.9, "reg_lambda": 1e3, "random_state": 5}),
        ("xgboost", {"tree_method": "exact", "early_stopping_rounds": 0, "min_split_loss": 50}),
    ],
)
def test_each_setting_takes_effect_under_any_of_its_names(base, params):
    plain = trained(base).member.predict(X)
    same = [key for key in params if np.array_equal(plain, trained(base, **{key: params[key]}).member.predict(X))]
    assert not same


@pytest.mark.parametrize(
    ("base", "library", "params"),
    [
        ("lightgbm", LGBMRegressor, {"objective": "poisson", "min_child_samples": 9, "verbose": -1}),
        ("xgboost", XGBRegressor, {"objective": "count:poisson", "min_child_weight": 1}),
    ],
)
def test_a_booster_written_out_in_full_answers_as_the_library_does(base, library, params):
    params = params | {"n_estimators": 20, "learning_rate": 0.2, "max_depth": 2, "reg_lambda": 3, "reg_alpha": 5}
    params |= {"subsample": 1.0, "colsample_bytree": 1.0, "n_jobs": 1}
    ours = alone(base, **params).fit(X, COUNTS).predict(X)
    theirs = library(**params).fit(X, COUNTS).predict(X)
    assert np.abs(ours / theirs - 1).mean() < 0.02


@pytest.mark.parametrize(
    ("entry", "message"),
    [
        ({"base": "lightgbm", "params": {"num_leafs": 2}}, "'num_leafs'. Did you mean 'num_lea"),
        ({"base": "lightgbm_log", "params": {"num_leafs": 2}}, "'num_leafs'"),
        ({"base": "xgboost", "params": {"max_dept": 2}}, "'max_dept'. Did you mean 'max_depth'"),
        ({"base": "xgboost", "params": {"num_leaves": 2}}, "no use for the setting 'num_leaves'"),
        ({"base": "xgboost", "params": {"objective": "poison"}}, "XGBoost refuses.*poison"),
        ({"base": "lightgbm", "params": {"num_leaves": 1}}, "LightGBM refuses.*num_leaves"),
        ({"base": "lightgbm", "params": {"eta": 0.1, "rate": 0.2}}, "the same setting"),
        ({"base": "lightgbm", "params": {"n_estimators": 0}}, "n_estimators must be a whole number"),
        ({"base": "lightgbm", "params": {"categorical_feature": [0]}}, "no effect"),
        ({"base": "lightgbm_log", "params": {"objective": "gamma"}}, "takes its logarithm"),
        ({"base": "ridge_ramps_log", "params": {"piece": 2}}, "Did you mean 'pieces'"),
        (make_pipeline(LGBMRegressor(num_leafs=2)), "'num_leafs'"),
        (XGBRegressor(max_dept=2), "'max_dept'"),
    ],
)
def test_a_setting_that_cannot_work_is_refused_before_any_fit(entry, message):
    with pytest.raises(InputError, match=message):
        as_learner(entry, classifies=False)


@pytest.mark.parametrize(
    ("base", "objective"), [("lightgbm", "gamma"), ("lightgbm_screened", "tweedie"), ("xgboost", "reg:gamma")]
)
def test_an_objective_meets_the_target_as_it_is(base, objective):
    model = alone(base, objective=objective)
    assert np.corrcoef(model.fit(X, COUNTS).predict(X), np.exp(X[:, 0] / 2))[0, 1] > 0.8
    with pytest.raises(RuntimeError, match=f"'{objective}' needs targets .* one is -2"):
        model.fit(X, COUNTS - 3)


@pytest.mark.parametrize("base", ["lightgbm", "xgboost"])
def test_a_classifier_needs_an_objective_that_gives_probabilities(base):
    named = {"lightgbm": ("binary", "huber"), "xgboost": ("binary:logistic", "binary:hinge")}[base]
    gate = as_learner({"base": base, "params": {"objective": named[0], "rounds": 3}}, classifies=True)
    np.testing.assert_allclose(gate.train(training(np.arange(300) % 3, 3)).member.predict(X).sum(axis=1), 1, 1e-5)
    with pytest.raises(InputError, match="no probabilities"):
        as_learner({"base": base, "params": {"objective": named[1]}}, classifies=True)


@pytest.mark.parametrize("base", ["lightgbm", "xgboost"])
def test_constraints_count_the_columns_of_the_table(base):
    table = pd.DataFrame({"kind": np.where(X[:, 2] > 0, "a", "b"), "wavy": X[:, 0], "other": X[:, 1]})
    y = np.sin(3 * X[:, 0]) + X[:, 0] + 2 * X[:, 1] * (X[:, 2] > 0)
    model = alone(base, monotone_constraints=[0, 1, 0], interaction_constraints=[[0, 2], [1]], rounds=40).fit(table, y)
    grid = pd.DataFrame({"kind": "a", "wavy": np.linspace(-2, 2, 50), "other": 1.0})
    rising, beside = model.predict(grid), model.predict(grid.assign(kind="b"))
    assert np.diff(rising).min() >= 0 < np.ptp(rising)
    assert np.ptp(rising - beside) < 1e-4 < (rising - beside).min()
    with pytest.raises(RuntimeError, match="needs a list of 3 numbers"):
        alone(base, monotone_constraints="(1,0)").fit(table, y)


def scaled(last):
    return make_pipeline(StandardScaler(), last)


@pytest.mark.parametrize(
    "estimator",
    [
        VotingRegressor([("a", Ridge())]),
        StackingRegressor([("a", Ridge())]),
        TransformedTargetRegressor(),
        AdaBoostRegressor(Ridge(), n_estimators=2),
        BaggingRegressor(Ridge(), n_estimators=3),
        RFE(Ridge(), n_features_to_select=2),
        scaled(VotingRegressor([("a", Ridge())])),
        scaled(VotingRegressor([("a", scaled(Ridge())), ("b", Ridge())])),
        StackingRegressor([("a", scaled(Ridge()))], cv=2),
        TransformedTargetRegressor(scaled(Ridge()), transformer=StandardScaler()),
        GridSearchCV(Ridge(), {"alpha": [1, 2]}, cv=2),
        GridSearchCV(scaled(Ridge()), {"ridge__alpha": [1, 1e6]}, cv=2, scoring="r2"),
        VotingClassifier([("a", scaled(LogisticRegression()))], voting="soft"),
        OneVsRestClassifier(LogisticRegression()),
        CalibratedClassifierCV(scaled(LogisticRegression()), cv=2),
    ],
    ids=lambda estimator: type(estimator).__name__,
)
def test_weights_reach_the_predictors_within_a_meta_estimator(estimator):
    heavy, classifies = np.arange(300) % 3 == 0, hasattr(estimator, "predict_proba")
    y = np.where(heavy, X[:, 0], -X[:, 0])
    rows = training((y > 0).astype(int) if classifies else y, 2 * classifies, np.where(heavy, 3.0, 1e-4))
    member = as_learner(estimator, classifies=classifies).train(rows).member
    assert np.corrcoef(member.predict(X)[:, -1], X[:, 0])[0, 1] > 0.8
    reopened = type(member).from_dict(member.to_saved("skops"))
    np.testing.assert_array_equal(reopened.predict(X), member.predict(X))


def test_a_predictor_that_would_go_without_its_weights_is_named():
    learner = as_learner(VotingRegressor([("a", Ridge()), ("b", scaled(KNeighborsRegressor()))]), classifies=False)
    with pytest.raises(InputError, match="KNeighborsRegressor takes no sample weights"):
        learner.train(training(COUNTS, weight=COUNTS))

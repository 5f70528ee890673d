"""Reasons add up to the answer, and are its Shapley values."""

import itertools
from dataclasses import replace

import numpy as np
import pandas as pd
import pytest
from searches import searched as searched_by
from tables import BOOSTER, mixed, rare_class

from tailwise import AutoRegressor, BinnedRegressor, EvolvedClassifier, InputError
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options
from tailwise.runtime import storage
from tailwise.runtime.background import quantile_table, typical_rows

pytestmark = pytest.mark.filterwarnings("ignore::tailwise.TailwiseWarning")


def plain(regressor, X, y):
    return BinnedRegressor(regressor, max_bins=1, cv=2, literal=True).fit(X, y)


def effects(answer, names):
    """Rows x columns, with gaps where a column is not among a row's reasons."""
    found, ranks = np.full((len(answer), len(names)), np.nan), range(1, len(answer.filter(like="_effect").T) + 1)
    for rank in ranks:
        found[np.arange(len(answer)), answer[f"reason_{rank}"].map(names.index)] = answer[f"reason_{rank}_effect"]
    return found


def assert_adds_up(answer, total):
    own = answer.filter(like="_effect")
    np.testing.assert_allclose(own.sum(axis=1) + answer["reasons_base"] + answer["reasons_other"], total, atol=1e-9)
    assert (np.diff(own.abs(), axis=1) <= 1e-5 * own.abs().max(axis=None)).all()


@pytest.fixture(scope="module")
def searched():
    X, y = mixed(400)
    X = X.assign(day=pd.Timestamp("2024-01-01") + pd.to_timedelta(np.arange(400) * 37 % 400, "D"))
    space = {"regressor": [BOOSTER, "ridge_ramps_log"], "max_bins": [1]}
    return X, AutoRegressor(trials=3, cv=2, n_jobs=1, space=space, literal=True).fit(X, y)


@pytest.mark.parametrize(
    ("params", "total"),
    [
        ({}, "prediction"),
        ({"focus": 0.7}, "prediction"),
        ({"quantiles": [0.5, 0.99], "reasons_for": "quantile_0.99"}, "quantile_0.99"),
        ({"exceed": [5], "reasons_for": "exceed_5"}, "exceed_5"),
    ],
)
def test_the_effects_of_all_columns_leave_nothing_over(searched, params, total):
    X, fitted = searched
    few, every = (fitted.predict_reasons(X[:12], count, **params) for count in (2, 50))
    assert_adds_up(few, few[total])
    assert_adds_up(every, few[total])
    assert every["reasons_other"].abs().max() < 1e-9 and not np.isnan(effects(every, list(X))).any()
    assert few["reasons_base"].nunique() == 1 and few["reason_1"].mode()[0] in ("a", "colour")


def test_a_row_gets_the_same_reasons_alone_and_from_a_file(searched, tmp_path):
    X, fitted = searched
    X = X[:6].assign(a=[np.nan, 0, 3, -9, 1, 1], colour=["pink", None, *["red"] * 4])
    storage.save(fitted.model_, tmp_path / "model.zip")
    opened = storage.load(tmp_path / "model.zip")
    alone = pd.concat([opened.predict(X[at : at + 1], reasons=3, extrapolate=True) for at in range(6)])
    pd.testing.assert_frame_equal(alone, fitted.predict_reasons(X))
    assert list(opened.predict(X[:0], reasons=3)) == list(alone)


def test_a_request_that_cannot_be_explained_is_refused(searched):
    X, fitted = searched
    for params, said in (({"reasons_for": "quantile_0.9"}, "one of the answer's numbers"), ({"reasons": -1}, "whole")):
        with pytest.raises(InputError, match=said):
            fitted.predict_reasons(X[:1], **params)
    with pytest.raises(InputError, match="Ask for some too"):
        fitted.model_.predict(X[:1], reasons_for="prediction")


@pytest.mark.parametrize("labels", [("ok", "fraud"), ("low", "middle", "high")])
def test_for_classes_they_add_up_to_a_probability(labels):
    X, y = rare_class(labels=labels)
    answer = EvolvedClassifier("logistic", cv=2, literal=True).fit(X, y).predict_reasons(X[:40], 6)
    explained = answer["prediction"] if len(labels) > 2 else ["fraud"] * 40
    assert_adds_up(answer, [answer.at[row, f"probability_{label}"] for row, label in enumerate(explained)])
    assert answer["reasons_other"].abs().max() < 1e-9 and answer["reason_1"].mode()[0] == "a"


def test_they_follow_a_base_rate_and_any_rule_of_decision():
    X, y = rare_class()
    model = EvolvedClassifier("logistic", cv=2, literal=True).fit(X, y).model_
    usual = model.predict(X[:9], reasons=6)
    rarer = model.predict(X[:9], reasons=6, base_rate=0.001, miss_cost=np.arange(9), flag_cost=1)
    assert_adds_up(rarer, rarer["probability_fraud"])
    assert rarer["reasons_other"].abs().max() < 1e-9 and rarer["reasons_base"][0] < usual["reasons_base"][0] / 2


def test_under_an_exposure_they_are_of_the_rate_and_a_booster_is_exact():
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(400, 3)), columns=list("abc")).assign(years=rng.uniform(0.2, 2, 400))
    space = {"regressor": [BOOSTER], "max_bins": [1]}
    options = fit_options({"target": "y", "exposure": "years", "trials": 1, "cv": 2, "jobs": 1, "space": space})
    table = rows.assign(y=rows["years"] * (rows["a"] * (1 + rows["b"]) + rows["c"]))
    model = searched_by(load_dataset(table, "y", options), options)[1].model
    one, none, two = (model.predict(rows[:9].assign(years=years), reasons=3) for years in (1, 0, 2))
    assert_adds_up(two, two["prediction"])
    pd.testing.assert_frame_equal(two.select_dtypes(float), 2 * one.select_dtypes(float))
    assert not none.select_dtypes(float).any(axis=None)
    assert one[["reasons_other", "reasons_error"]].abs().max(axis=None) < 1e-9


def test_among_many_columns_an_additive_model_is_exact_and_a_rare_flag_is_found():
    rng = np.random.default_rng(0)
    X, slopes = pd.DataFrame(rng.normal(size=(600, 40))).add_prefix("x"), np.r_[20, rng.normal(size=39)]
    X["x0"] = 1.0 * (np.arange(600) < 3)
    fitted = plain("ridge", X, X @ slopes + 0.01 * rng.normal(size=600))
    answer, table = fitted.predict_reasons(X[:50]), fitted.model_.about["background"]
    true = ((X[:50] - table[1:-1].mean(axis=0)) * slopes).to_numpy()
    np.testing.assert_allclose(answer.filter(like="_effect").abs(), -np.sort(-np.abs(true))[:, :3], atol=0.05)
    assert set(answer["reason_1"][:3]) == {"x0"} and answer["reasons_error"].max() < 1e-5


def test_the_background_holds_no_row(searched):
    X, fitted = searched
    schema = fitted.model_.schema
    rows, shuffled = schema.matrix(X), schema.matrix(X.apply(np.random.default_rng(0).permutation))
    np.testing.assert_array_equal(fitted.model_.about["background"], quantile_table(schema, shuffled))
    assert not (typical_rows(schema, quantile_table(schema, rows))[:, None, :4] == rows[:, :4]).all(axis=2).any()


def _against_shap(regressor):
    """Our answer and the effects that shap finds, against every combination of four values of each column."""
    import shap

    rng = np.random.default_rng(0)
    X = pd.DataFrame(rng.normal(size=(600, 3)), columns=list("abc")).assign(k=rng.choice(list("uvwxyz"), 600))
    y = X["a"] * X["b"] + np.sin(2 * X["c"]) + X["a"] + (X["k"] < "w") * (1 + X["c"])
    X = X.mask(rng.random(X.shape) < 0.15)
    model = plain(regressor, X, y).model_
    table = model.about["background"][np.r_[0, np.repeat([9, 25, 41, 64], 16), -1]]
    model = replace(model, about=model.about | {"background": table})
    everything = np.array(list(itertools.product(*table[1:-1:16].T)))
    masker = shap.maskers.Independent(everything, max_samples=len(everything))
    explainer = shap.explainers.Exact(lambda rows: model.answer(rows)["prediction"], masker)
    return model.predict(X[:12], reasons=4), explainer(model.schema.matrix(X[:12]), silent=True)


@pytest.mark.slow
@pytest.mark.parametrize("regressor", ["catboost", "lightgbm", "xgboost", "ridge_ramps"])
def test_boosters_and_additive_members_agree_with_shap_exactly(regressor):
    answer, known = _against_shap(regressor)
    np.testing.assert_allclose(effects(answer, list("abck")), known.values, atol=1e-4)
    np.testing.assert_allclose(answer["reasons_base"], known.base_values, atol=1e-4)
    assert answer["reasons_error"].max() < 1e-4


@pytest.mark.slow
@pytest.mark.parametrize("regressor", ["mlp_ramps", "kernel_ramps"])
def test_any_other_agrees_with_shap_within_the_stated_error(regressor):
    answer, known = _against_shap(regressor)
    misses = np.sqrt(np.square(effects(answer, list("abck")) - known.values).mean(axis=1))
    assert np.mean(misses <= 2 * answer["reasons_error"]) >= 0.9
    assert 0.1 * answer["reasons_error"].mean() < misses.mean() < 0.2 * known.values.std()

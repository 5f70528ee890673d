"""Faults that users of similar tools have reported, each with a link to one report."""

import pickle

import mlflow
import numpy as np
import pandas as pd
import pytest
from runs import children
from sklearn.base import clone
from sklearn.linear_model import Ridge
from sklearn.model_selection import TimeSeriesSplit
from tables import BOOSTER, QUICK, mixed, rare_class, skewed

import tailwise
from tailwise import AutoRegressor, BinnedRegressor, EvolvedClassifier, InputError, Relevance, TailwiseWarning
from tailwise.resampling import SmoteR
from tailwise.search.loop import Search


def binned(**params):
    return BinnedRegressor(**({"regressor": "lightgbm", "classifier": "xgboost", "max_bins": 2, "cv": 2} | params))


def test_a_mostly_zero_target_has_a_rare_region():
    """https://github.com/nickkunz/smogn/issues/12"""
    y = np.array([0] * 16 + [1, 2, 5, 20.0])
    assert Relevance().fit(y)([0, 5, 20]).tolist() == [0, 1, 1]
    assert binned(metric="sera", resampler="smoter").fit(skewed(20)[0], y).scores_["sera"] > 0


def test_with_no_outliers_ordinary_error_is_optimised():
    """https://github.com/paobranco/UBL/issues/6"""
    with pytest.warns(TailwiseWarning, match="no rare region.*r2 is optimised.*`relevance_points`"):
        model = AutoRegressor(trials=1, metric="sera", n_jobs=1).fit(skewed(100)[0], np.arange(100.0))
    assert model.study_.user_attrs["metric"] == "r2"


def test_a_synthetic_target_lies_between_its_parents():
    """https://github.com/nickkunz/smogn/pull/29"""
    X = np.r_[np.linspace(-5, 5, 20), -3, -3][:, None]
    X_new, y_new = SmoteR(relevance=Relevance(points=[(1, 0), (100, 1)]), random_state=0).fit_resample(
        X, np.r_[np.linspace(0, 1, 20), 100, 102]
    )
    assert set(y_new[y_new > 1]) == {100, 101, 102}
    assert set(X_new[y_new > 1, 0]) == {-3}


def test_a_shuffled_index_is_not_used_as_positions():
    """https://github.com/microsoft/FLAML/issues/1396"""
    X, y = mixed()
    frame = X.assign(y=y, weight=1 + y % 1, group=np.arange(300) // 3).sample(frac=0.8, random_state=0)
    predictions = [
        binned(resampler="smoter").fit(rows[X.columns], rows["y"], rows["weight"], rows["group"]).predict(X)
        for rows in (frame, frame.reset_index(drop=True))
    ]
    np.testing.assert_array_equal(*predictions)


@pytest.mark.parametrize("scale", [1, 1e-10])
def test_bins_do_not_collapse_on_ties(scale):
    """https://github.com/scikit-learn/scikit-learn/issues/19433"""
    model = tailwise.FederatedRegressor(n_bins=3).fit(skewed(10)[0], np.array([0] * 8 + [1, 2]) * scale)
    assert model.n_bins_ == 3
    np.testing.assert_allclose(model.bin_edges_ / scale, [0.5, 1.5])


def test_two_discretizers_that_make_the_same_bins_share_their_parts(client):
    X, y = skewed()
    frame = pd.DataFrame(X).assign(y=10.0 * (y > 1))
    options = {"task": "regression", "trials": 2, "jobs": 1, "holdout": 0, "cache_size": 0}
    space = {"regressor": "ridge", "classifier": "tree", "max_bins": 2, "balancing": "none", "gate": "multiclass"}
    results = [
        tailwise.fit(frame, "y", space=space | {"weighting": "convex", "focus": 0, "discretizer": names}, **options)
        for names in (["frequency"], ["frequency", "kmeans"])
    ]
    assert [result.trials for result in results] == [1, 2]
    assert len({client.get_run(result.run_id).data.metrics["parts_fitted"] for result in results}) == 1


def test_a_class_may_be_missing_from_a_training_fold():
    """https://github.com/dmlc/xgboost/issues/8433"""
    X, y = rare_class(labels=(0, 1, 3))
    y[0] = 2
    with pytest.warns(TailwiseWarning):
        model = EvolvedClassifier("boosted", cv=2, positive=3).fit(X, y)
    assert model.predict_proba(X).shape == (len(X), 4)


def test_smote_copes_with_fewer_rare_rows_than_neighbours():
    """https://github.com/scikit-learn-contrib/imbalanced-learn/issues/572"""
    X, y = skewed(100)
    rare = y >= np.sort(y)[-3]
    chance = EvolvedClassifier("linear", balancing="smote", cv=3).fit(X, rare).predict_proba(X)[:, 1]
    assert chance[rare].mean() > 3 * chance[~rare].mean()


@pytest.mark.parametrize(
    "model", [binned(resampler="smogn", random_state=None), EvolvedClassifier("strong", balancing="smote", cv=2)]
)
def test_fitting_leaves_the_callers_data_and_the_global_generator_alone(model):
    """https://github.com/mljar/mljar-supervised/issues/403"""
    X, y = rare_class(100, labels=(0, 1)) if isinstance(model, EvolvedClassifier) else mixed(100)
    weight = np.linspace(1, 2, 100)

    def state():
        return pickle.dumps((X.to_dict(), y, weight, np.random.get_state()))  # noqa: NPY002

    before = state()
    model.fit(X, y, weight).predict(X)
    assert state() == before


@pytest.mark.parametrize(("cv", "groups"), [(TimeSeriesSplit(3), None), (3, np.arange(200) // 4)])
def test_unit_weights_equal_no_weights(cv, groups):
    """https://github.com/microsoft/FLAML/issues/1553"""
    X, y = mixed(200)
    np.testing.assert_array_equal(*(binned(cv=cv).fit(X, y, w, groups).predict(X) for w in (None, np.ones(200))))


def test_punctuation_in_column_names_changes_nothing():
    """https://github.com/lightgbm-org/LightGBM/issues/6202"""
    X, y = mixed()
    odd = X.rename(columns={"a": "distance, km", "b": "x[0]", "colour": '{"<é>": 1}'})
    np.testing.assert_array_equal(binned().fit(odd, y).predict(odd), binned().fit(X, y).predict(X))


def test_columns_are_matched_by_name():
    """https://github.com/lightgbm-org/LightGBM/issues/5627"""
    X, y = mixed()
    model = binned().fit(X, y)
    np.testing.assert_array_equal(model.predict(X[X.columns[::-1]]), model.predict(X))
    with pytest.raises(InputError, match="'b'"):
        model.predict(X.drop(columns="b"))


def test_category_codes_are_frozen_at_fit():
    """https://github.com/dmlc/xgboost/issues/11160"""
    X, y = mixed()
    model = binned().fit(X.astype({"colour": "category"}), y)
    row = X[X["colour"] == "red"][:1]
    assert model.predict(row.astype({"colour": "category"})) == pytest.approx(model.predict(X)[row.index], rel=1e-12)
    mauve, teal, empty = (model.predict(row.assign(colour=colour)) for colour in ("mauve", "teal", None))
    assert mauve == teal != empty


def test_the_logged_model_accepts_its_own_training_data(client):
    """https://github.com/mlflow/mlflow/issues/12910"""
    X, y = mixed()
    X = X.assign(colour=X["colour"].astype("category"), n=pd.array([1, None, 3] * 100, "Int64"), m=[4, 5] * 150)
    model = mlflow.pyfunc.load_model(tailwise.fit(X.assign(y=y), "y", trials=1, jobs=1).model_uri)
    assert model.metadata.signature is not None
    for rows in (X, X.assign(m=X["m"].mask(X.index == 0))):
        assert np.isfinite(model.predict(rows)["prediction"]).sum() == 300


def test_autologging_neither_breaks_the_search_nor_logs_its_inner_fits(client):
    """https://github.com/autogluon/autogluon/issues/4914"""
    experiment = client.create_experiment("autologged")
    X, y = skewed()
    mlflow.sklearn.autolog(log_models=False, log_datasets=False, silent=True)
    try:
        with mlflow.start_run(experiment_id=experiment) as outer:
            model = AutoRegressor(trials=2, n_jobs=1, space={"regressor": [Ridge()], "max_bins": 1}).fit(X, y)
            assert client.get_run(outer.info.run_id).data.params == {}
            Ridge().fit(X, y)
        assert "alpha" in client.get_run(outer.info.run_id).data.params
        np.testing.assert_array_equal(pickle.loads(pickle.dumps(model)).predict(X), model.predict(X))
    finally:
        mlflow.sklearn.autolog(disable=True)
    assert len(children(client, outer.info.run_id)) == 1


@pytest.mark.parametrize("cut_short", [False, True])
def test_the_logged_design_and_seed_rebuild_the_logged_score(monkeypatch, cut_short):
    """https://github.com/microsoft/FLAML/issues/1368"""
    if cut_short:  # as a time limit does, but at the same step on every machine
        monkeypatch.setattr(Search, "_affordable", lambda self, candidate, cost: candidate.steps_taken < 2)
    X, y = mixed()
    forest = {"name": "grove", "class": "sklearn.ensemble.ExtraTreesRegressor", "params": {"n_estimators": 3}}
    entries = {"ridge": "ridge", "booster": BOOSTER, "grove": forest}
    space = QUICK | {"regressor": list(entries.values()), "max_bins": [3], "focus": [0]}
    search = AutoRegressor(trials=8, space=space, cv=3, n_jobs=1, random_state=3).fit(X, y)
    *designs, _blend = search.study_.trials
    assert {trial.params["regressor"] for trial in designs} == set(entries)
    assert {trial.params["max_bins"] for trial in designs} == {2 if cut_short else 3}
    for trial in designs:
        known = {"regressor": entries[trial.params["regressor"]]}
        rebuilt = clone(BinnedRegressor(**trial.params | known, cv=3, random_state=3))
        assert rebuilt.fit(X, y).scores_["r2"] == trial.value

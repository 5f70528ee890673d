"""Long tables. The sizes from which a table counts as long are lowered, so that the tests are quick."""

import math
import pickle
from dataclasses import replace

import numpy as np
import optuna
import pandas as pd
import pytest
from sklearn.metrics import r2_score

import tailwise
from tailwise import AutoClassifier
from tailwise.components.learners import REGRESSORS
from tailwise.components.training import Pace, Training
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options
from tailwise.parts.samples import sample
from tailwise.parts.sharing import SharedProblem, received
from tailwise.search.long_tables import promotions
from tailwise.search.options import SearchOptions
from tailwise.search.setup import make_problem
from tailwise.search.trial import Trial


@pytest.fixture
def short_is_long(monkeypatch):
    monkeypatch.setattr("tailwise.search.long_tables._SAMPLES", (500, 1500))
    for name, value in (("_ROWS_A_SECOND", 0), ("_VALIDATION_ROWS", 400), ("_RARE_VALIDATION_ROWS", 20)):
        monkeypatch.setattr(f"tailwise.search.options.{name}", value)


def table(rows, seed):
    rng = np.random.default_rng(seed)
    X = pd.DataFrame(rng.normal(size=(rows, 4))).add_prefix("x")
    return X.assign(y=np.sin(2 * X.x0) + X.x1 * X.x2 + 0.3 * rng.normal(size=rows))


@pytest.mark.parametrize("seed", range(3))
def test_a_sample_keeps_the_rare_rows_and_stands_for_all(seed):
    rng = np.random.default_rng(seed)
    amounts = rng.lognormal(size=100_000) * (rng.random(100_000) < 0.004)
    weight = rng.uniform(0.5, 2, 100_000)
    for y, has_classes in ((amounts, False), ((amounts > 0).astype(int), True)):
        (few, _), (rows, stands_for) = (sample(y, weight, has_classes, most, seed) for most in (3000, 12_000))
        assert len(rows) == pytest.approx(12_000, rel=0.05) and np.isin(few, rows).all()
        assert np.count_nonzero(y[rows]) > 0.5 * np.count_nonzero(y)
        assert np.average(y[rows], weights=stands_for) == pytest.approx(np.average(y, weights=weight), rel=0.08)


def test_one_split_needs_many_rows_for_the_time_and_enough_rare_ones():
    assert SearchOptions().folds(1_000_000, 500_000) == 0.025
    assert SearchOptions().folds(1_000_000, 2000) == 0.1
    assert SearchOptions().folds(1_000_000, 500) == 3
    assert SearchOptions(time=3600).folds(1_000_000, 500_000) == 3
    assert SearchOptions(trials=5).folds(1_000_000, 500_000) == 3


def test_a_share_typed_on_the_command_line_is_one_split():
    options = fit_options({"target": "y", "cv": "0.25"})
    problem, _ = make_problem(load_dataset(table(400, 0), "y", options), options)
    assert [(len(train), len(valid)) for train, valid in problem.folds] == [(300, 100)] and problem.needs_refit


def test_the_best_designs_go_on_to_the_most_rows_that_there_is_time_for():
    designs = [("a", None), ("b", 10), ("a", 10), ("c", 100), ("c", 10)]
    ranked = [Trial(0, {"regressor": name, "max_rows": rows}, 0, 0, columns={"": None}) for name, rows in designs]
    found = promotions(ranked, [None, 10, 100, 1000], lambda at: at["regressor"] == "c" or at["max_rows"] == 100)
    assert list(found) == [{"regressor": "b", "max_rows": 100}, {"regressor": "c", "max_rows": None}]


def test_a_long_fit_reports_what_fresh_rows_get_and_can_be_continued(client, short_is_long):
    given = {"time": 600, "trials": 5, "jobs": 1, "study": "long", "verbose": False}
    first, fresh = tailwise.fit(table(6000, 0), "y", **given), table(4000, 1)
    earned = r2_score(fresh["y"], tailwise.mlflow.load_model(first.model_uri).predict(fresh))
    assert earned > 0.85 and first.test["r2"] == pytest.approx(earned, abs=0.04)
    second = tailwise.fit(table(6000, 0), "y", **given | {"time": None, "trials": 2})
    trials = optuna.load_study(study_name="long", storage=second.study_storage).trials
    assert [trial.params["max_rows"] for trial in trials[:3]] == [1500, None, 500] and len(trials) == 7
    assert tailwise.register(study="long", trial=2, data=table(6000, 0)).test["r2"] < first.test["r2"]


def test_probabilities_from_a_sample_that_favours_the_rare_class_keep_its_true_share(short_is_long):
    rows, fresh = table(8000, 0), table(8000, 1)
    space = {"pool": ["lightgbm"], "max_rows": [500], "calibrate": [False]}
    model = AutoClassifier(time=600, trials=1, n_jobs=1, space=space).fit(rows.drop(columns="y"), rows["y"] > 2)
    expected = model.predict_proba(fresh.drop(columns="y"))[:, 1].mean()
    assert expected == pytest.approx((fresh["y"] > 2).mean(), rel=0.3)


def training(rows):
    frame, flags = table(rows, 0), np.zeros(4, bool)
    return Training(frame.to_numpy(np.float32)[:, :4], frame["y"].to_numpy(), 0, None, np.arange(rows), flags, flags, 0)


def test_a_booster_whose_time_is_up_keeps_the_trees_that_it_has():
    whole, cut = (REGRESSORS["lightgbm"].train(replace(training(400), pace=Pace(1, at))) for at in (math.inf, 0))
    assert (whole.is_cut_short, cut.is_cut_short, cut.rounds) == (False, True, 1) and whole.rounds > 20


def test_rows_that_were_binned_once_serve_any_target_and_weights(monkeypatch):
    monkeypatch.setattr("tailwise.components.learners.boosting._ROWS_TO_BIN_ONCE", 0)
    rows, shared, learner = training(600), {}, REGRESSORS["lightgbm"].variant("few", rounds=20)
    for own in (rows, replace(rows, y=-rows.y, weight=np.exp(rows.y)), replace(rows, y=rows.y**2, rounds=9), rows):
        again, anew = (learner.train(replace(own, binned=kept)).member.predict(rows.Z) for kept in (shared, {}))
        np.testing.assert_array_equal(again, anew)
    assert len(shared) == 1


def test_workers_map_the_large_arrays_and_are_sent_only_the_rest():
    problem = {"X": np.arange(400_000.0).reshape(-1, 4), "y": np.arange(200_000), "seed": 3}
    shared = SharedProblem(problem)
    found, release = received(shared.message())
    release()
    assert len(shared.message()) < 1000 and pickle.dumps(found["X"].tolist()) == pickle.dumps(problem["X"].tolist())
    assert (found["y"] == problem["y"]).all() and found["seed"] == 3
    shared.close()

"""With nothing to learn, no score may rise above chance."""

import numpy as np
import pandas as pd
import pytest
from searches import searched
from sklearn.model_selection import KFold
from tables import QUICK, mixed

import tailwise
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options


def search(frame, **options):
    options = fit_options({"target": "y", "trials": 10, "jobs": 1, "cv": 3, "space": QUICK} | options)
    return searched(load_dataset(frame, "y", options), options, 0.3)


@pytest.mark.parametrize("extend", [None, {"resampler": ["smoter", "oversample"]}])
def test_a_shuffled_target_scores_nothing_even_with_an_id_like_category(extend):
    X, y = mixed(900)
    rng = np.random.default_rng(0)
    frame = X.assign(customer=[f"c{at}" for at in rng.integers(450, size=900)], y=rng.permutation(y))
    task, outcome = search(frame, categorical="customer", extend=extend)
    assert "customer" in [column.name for column in task.dataset.schema.columns]
    assert max(trial.value for trial in outcome.trials) < 0.03
    assert -0.1 < outcome.scores.test["r2"] < 0.03


def test_shuffled_classes_score_nothing_even_after_smote():
    X, _ = mixed(900)
    frame = X.assign(y=np.random.default_rng(5).random(900) < 0.15)
    _, outcome = search(frame, trials=4, space={"pool": ["knn", "lightgbm"], "balancing": "smote", "bootstraps": 0})
    assert outcome.scores.validation["roc_auc"] < 0.57
    assert outcome.scores.test["roc_auc"] < 0.6


def grouped():
    """The features identify the group, and the target is the group's own random level."""
    rng = np.random.default_rng(0)
    group = np.repeat(np.arange(100), 8)
    return pd.DataFrame(rng.normal(size=(100, 4))[group], columns=[*"abc", "y"]).assign(patient=group)


def test_no_group_spans_two_folds_or_the_holdout():
    task, outcome = search(grouped(), group="patient")
    problem, patient = task.problem, grouped()["patient"].to_numpy()
    for train, valid in [*problem.folds, (problem.searched, task.test.rows)]:
        assert not set(patient[train]) & set(patient[valid])
    assert outcome.scores.validation["r2"] < 0.1
    assert search(grouped().drop(columns="patient"), split="random")[1].scores.validation["r2"] > 0.5


def test_no_fold_trains_on_the_future():
    X, y = mixed(600)
    day = np.random.default_rng(0).integers(100, size=600)
    task, outcome = search(X.assign(y=y, day=pd.Timestamp("2020") + pd.to_timedelta(day, "D")), time_column="day")
    problem = task.problem
    for train, valid in [*problem.folds, (problem.searched, task.test.rows)]:
        assert day[train].max() < day[valid].min()
    assert len(task.rows.rows) < len(problem.searched)
    assert outcome.scores.test["r2"] > 0.5


def test_the_users_own_folds_are_the_folds():
    X, y = mixed()
    frame = X.assign(y=y, part=np.array(["p", "q", "r", "s"])[np.arange(300) % 4])
    task, _ = search(frame, fold_column="part", trials=1)
    assert all(frame["part"][valid].nunique() == 1 for _, valid in task.problem.folds)


@pytest.mark.parametrize(
    ("options", "message"),
    [
        ({"cv": [(np.arange(100), np.arange(100, 200))]}, "a holdout or rows without a target would shift"),
        ({"cv": KFold(3, shuffle=True, random_state=0), "group": "patient"}, "splits a group"),
        ({"cv": KFold(3), "time_column": "patient"}, "trains on the future"),
        ({"cv": KFold(3), "fold_column": "patient"}, "Leave one of them out"),
    ],
)
def test_folds_that_contradict_the_other_options_are_refused(options, message):
    with pytest.raises(tailwise.InputError, match=message):
        search(grouped(), **options)


def test_test_rows_have_no_say_in_the_model(client):
    (X, y), (X_test, y_test) = mixed(), mixed(seed=1)
    results = [
        tailwise.fit(X.assign(y=y), "y", test=X_test.assign(y=answers), trials=4, jobs=1, space=QUICK)
        for answers in (y_test, y_test[::-1])
    ]
    assert results[0].validation == results[1].validation
    assert results[0].test["r2"] > 0.4 > 0 > results[1].test["r2"]

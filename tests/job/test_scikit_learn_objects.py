"""Scorers and splitters, wherever a metric or folds are given; and folds for a book of renewals."""

import json
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from sklearn import metrics
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.model_selection import GroupKFold, KFold, PredefinedSplit, TimeSeriesSplit
from tables import BOOSTER, QUICK_CLASSES, labelled, skewed

import tailwise
from tailwise.cli import main
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options
from tailwise.metrics import Relevance, regression_scorer
from tailwise.metrics.class_objectives import class_objective
from tailwise.metrics.kept import kept_metric, metric_record
from tailwise.metrics.objectives import regression_objective
from tailwise.search.setup import make_problem

X, Y = skewed()
RIDGE = {"space": {"regressor": ["ridge"], "max_bins": [1], "focus": [0]}, "trials": 1, "jobs": 1, "verbose": False}


def margin(y_true, decisions):
    return np.mean(np.where(y_true == 1, decisions, -decisions))


def test_a_scorer_of_numbers_gives_its_own_value_without_the_sign():
    model, phi = Ridge().fit(X, Y), Relevance().fit(Y)
    pinball = metrics.make_scorer(metrics.mean_pinball_loss, alpha=0.9, greater_is_better=False)
    for scorer in (*map(metrics.get_scorer, ("r2", "neg_max_error")), pinball, regression_scorer("sera", phi)):
        objective = regression_objective(scorer, phi)
        assert -objective.losses(Y, model.predict(X))[0] == pytest.approx(scorer(model, X, Y))
    assert objective.name == "custom_sera"
    kept = regression_objective(kept_metric(metric_record(regression_objective(pinball, phi))), phi)
    assert kept.score(Y, model.predict(X)) == pytest.approx(-pinball(model, X, Y))
    with pytest.raises(tailwise.InputError, match="favours wrong answers"):
        regression_objective(metrics.make_scorer(metrics.mean_absolute_error), phi).check(Y)


@pytest.mark.parametrize(
    ("scorer", "is_kept"),
    [
        *((metrics.get_scorer(name), True) for name in ("roc_auc", "neg_log_loss", "f1", "f1_macro", "accuracy")),
        (metrics.make_scorer(metrics.fbeta_score, beta=2), True),
        (metrics.make_scorer(metrics.roc_auc_score), False),
        (metrics.make_scorer(margin, response_method="decision_function"), False),
    ],
)
def test_a_scorer_of_classes_gets_the_answers_that_it_asks_for(scorer, is_kept):
    y = (np.random.default_rng(0).random(len(Y)) < Y / (Y + 3)).astype(int)
    model, objective = LogisticRegression().fit(X, y), class_objective(scorer, 2, 1)
    value = objective.score(y, model.predict_proba(X), model.predict(X))
    assert (value if objective.greater_is_better else -value) == pytest.approx(scorer(model, X, y))
    assert (kept_metric(metric_record(objective) | {"task": "classification"}) is not None) == is_kept


def test_every_job_takes_them_also_by_name_on_the_command_line(client, capsys, monkeypatch):
    labelled().to_csv("rows.csv", index=False)
    scorer = metrics.get_scorer("neg_median_absolute_error")
    result = tailwise.fit("rows.csv", "y", metric=scorer, cv=GroupKFold(2), group="shop", name="m", **RIDGE)
    assert result.metric == "median_absolute_error" and result.test[result.metric] > 0
    Path("own_objects.py").write_text(
        "from sklearn import metrics, model_selection\n"
        "scorer, folds = metrics.get_scorer('neg_max_error'), model_selection.KFold(2, shuffle=True)"
    )
    monkeypatch.syspath_prepend(Path.cwd())
    tailwise.fit("rows.csv", "y", metric="own_objects:scorer", cv="own_objects:folds", drop="shop", name="m", **RIDGE)
    assert tailwise.promote("m", test=labelled(seed=1), metric=scorer).figures["metric"] == result.metric
    assert main(["evaluate", "models:/m/1", "rows.csv", "--metric=own_objects:scorer", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["metric"] == "max_error"
    found = tailwise.cross_validate("rows.csv", "y", outer_cv=KFold(2), cv=KFold(2), metric=scorer, **RIDGE)
    assert found.predictions["fold"].tolist() == [0] * 150 + [1] * 150
    estimator = tailwise.BinnedRegressor(regressor="ridge", max_bins=1, cv=KFold(2), metric=scorer).fit(X, Y)
    assert result.metric in estimator.scores_


def test_a_holdout_follows_a_splitter_of_time_and_never_shifts_given_positions():
    options = fit_options({"target": "y", "cv": TimeSeriesSplit(3)})
    dataset = load_dataset(labelled(), "y", options)
    assert make_problem(dataset, options, 0.2)[1].rows.tolist() == list(range(240, 300))
    with pytest.raises(tailwise.InputError, match="row positions"):
        make_problem(dataset, fit_options({"target": "y", "cv": PredefinedSplit(np.arange(200) % 2)}), 0.2)


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_a_book_in_which_every_group_begins_in_the_first_year_is_scored_without_a_leak(client, task):
    rng, policy = np.random.default_rng(0), np.tile(np.arange(400), 3)
    trait, hidden = rng.normal(size=(2, 400))[:, policy]
    y = trait + hidden + 0.1 * rng.normal(size=1200)
    book = pd.DataFrame({"policy": policy, "year": np.repeat([2021, 2022, 2023], 400), "trait": trait, "y": y})
    options = RIDGE | {"space": RIDGE["space"] | {"regressor": ["ridge", BOOSTER]}, "trials": 3}
    metric, bounds = "r2", (0.3, 0.65)
    if task == "classification":
        book, metric, bounds = book.assign(y=y > 1), "roc_auc", (0.7, 0.93)
        options |= {"space": QUICK_CLASSES | {"pool": ["logistic"]}, "trials": 1}
    result = tailwise.fit(book, "y", group="policy", time_column="year", **options)
    assert all(bounds[0] < scores[metric] < bounds[1] for scores in (result.validation, result.test))

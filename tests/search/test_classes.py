"""The search over classes: single learners, members that are fitted once, and the contest for the blend."""

from collections import Counter

import numpy as np
import pandas as pd
import pytest
from lightgbm import LGBMClassifier
from searches import searched
from sklearn.datasets import make_classification
from sklearn.metrics import f1_score, log_loss
from tables import rare_class

import tailwise
from tailwise import AutoClassifier
from tailwise.data.loading import load_dataset
from tailwise.ensembles.columns import Ensemble, OutOfFold
from tailwise.ensembles.evolved.contest import judged
from tailwise.jobs.options import fit_options
from tailwise.metrics.class_objectives import class_objective
from tailwise.parts.kinds import Member
from tailwise.report.choices import weighting_findings
from tailwise.runtime.layers import Weights

SMALL = {"population": [8], "generations": [4], "bootstraps": [0]}


def search(trials, labels=("ok", "fraud"), **space):
    X, y = rare_class(labels=labels)
    options = fit_options({"target": "y", "trials": trials, "cv": 2, "jobs": 1, "space": SMALL | space})
    return searched(load_dataset(X.assign(y=y), "y", options), options)


def test_sampled_trials_weigh_members_that_were_fitted_once(monkeypatch):
    fits, fit = Counter(), Member.fit
    monkeypatch.setattr(Member, "fit", lambda part, folds: fits.update([part]) or fit(part, folds))
    task, outcome = search(40, pool=["linear", "logistic"], balancing=["none", "smote"], level=[100])
    *designs, blend = outcome.trials
    assert set(fits.values()) == {1}
    assert sum(part.fold == 0 for part in fits) == 6
    sampled = [trial.params for trial in designs if trial.origin == "sampler"]
    assert len(sampled) > 30
    assert len({at.get("weighting") for at in sampled}) > 5
    assert {at["balancing"] for at in sampled} == {"none", "smote"}
    single = next(trial for trial in designs if trial.params["pool"] == "logistic")
    assert not {"weighting", "thinning", "population"} & set(single.params)

    assert blend.value == blend.facts[f"{blend.facts['blend_weighting']}_f1"]
    ((_, sentence),) = weighting_findings(task, outcome.trials)
    assert all(words in sentence for words in ("weights won the blend", "convex 0.", "greedy 0.", "evolved 0."))


def test_the_default_search_opens_with_single_learners_and_several_classes_count_alike():
    task, outcome = search(3, labels=("a", "b", "c"))
    assert task.objective.name == "macro_f1"
    assert [list(trial.columns) for trial in outcome.trials[:2]] == [["lightgbm"], ["logistic"]]


@pytest.mark.parametrize(("errors", "winner"), [(1, "stacked"), (30, "genetic")])
def test_a_clear_lead_wins_the_contest_and_log_loss_settles_a_close_one(errors, winner):
    y, objective = np.arange(400) % 4 // 3, class_objective("f1", 2, 1)
    rows, wrong = OutOfFold(np.arange(400), np.arange(400) % 2, y, None), y.copy()
    wrong[np.flatnonzero(y)[:errors]] = 0
    entries = {
        name: Ensemble({}, Weights(np.ones(1)), {"f1": objective.score(y, None, chosen), "log_loss": loss}, chosen)
        for name, chosen, loss in (("genetic", y, 0.3), ("stacked", wrong, 0.2))
    }
    found = judged(entries, objective, rows, lambda chosen, at: objective.score(y[at], None, chosen[at]))
    assert found.facts["blend_weighting"] == winner
    assert found.answers is entries[winner].answers


def test_a_study_of_several_classes_that_began_by_f1_goes_on_by_it(client):
    X, y = rare_class(labels=("a", "b", "c"))
    options = {"space": {"pool": ["logistic", "naive_bayes"]}, "trials": 1, "cv": 2, "jobs": 1, "study": "s"}
    tailwise.fit(X.assign(y=y), "y", metric="f1", **options)
    result = tailwise.fit(X.assign(y=y), "y", **options)
    assert result.metric == "f1"
    assert all(low <= result.test[name] <= high for name, (low, high) in result.test_intervals.items())
    assert result.test_intervals.keys() == result.test.keys()


@pytest.mark.slow
@pytest.mark.filterwarnings("ignore")
def test_a_class_of_six_rows_does_not_cost_the_others_their_scores():
    shares = [0.6, 0.25, 0.145, 0.005]
    X, y = make_classification(9000, 10, n_informative=6, n_classes=4, weights=shares, flip_y=0, random_state=0)
    X, (seen, new) = pd.DataFrame(X), np.split(np.arange(9000), [1200])
    models = AutoClassifier(trials=6, cv=3, n_jobs=1), LGBMClassifier(verbose=-1, n_jobs=1)
    ours, theirs = (model.fit(X.iloc[seen], y[seen]) for model in models)
    rows, truth = X.iloc[new], y[new]
    assert f1_score(truth, ours.predict(rows), average="macro") > f1_score(truth, theirs.predict(rows), average="macro")
    assert log_loss(truth, ours.predict_proba(rows)) < log_loss(truth, theirs.predict_proba(rows))

"""Forward in time, a fold is scored from its past alone, and the final model has the latest level."""

import numpy as np
import pandas as pd
import pytest
from searches import searched
from sklearn.dummy import DummyRegressor
from sklearn.model_selection import KFold, TimeSeriesSplit
from tables import BOOSTER, QUICK, QUICK_CLASSES

from tailwise.data.loading import load_dataset
from tailwise.ensembles.evolved.calibration import fit_decision
from tailwise.jobs.options import fit_options
from tailwise.metrics.class_objectives import class_objective
from tailwise.parts.clock import find_clock

LEVELS = {"settled": [0.4, 0.6, 1, 1, 1, 1], "fallen": [2, 1.5, 1, 1, 1, 1], "flat": [1] * 6}
PLAIN = {"regressor": [BOOSTER], "max_bins": [1], "focus": [0]}


def dated(levels, classes=False, rows=3000, seed=0):
    """A table with a level for each year, and each row's expected target."""
    rng = np.random.default_rng(seed)
    year, risk = np.arange(rows) * len(levels) // rows, rng.uniform(size=rows)
    mean = 0.3 * (0.2 + risk) * np.array(levels)[year]
    y = rng.random(rows) < mean if classes else rng.gamma(4, mean / 4)
    return pd.DataFrame({"year": 2019 + year, "risk": risk, "y": y}), mean


def search(frame, holdout=0.0, **options):
    options = fit_options({"target": "y", "time_column": "year", "trials": 1, "jobs": 1, "cv": 5} | options)
    return searched(load_dataset(frame, "y", options), options, holdout)


def latest_total(task, model, mean):
    """Expected over true, in the last year."""
    X = task.dataset.X[-500:]
    expected = model.probabilities(X)[:, 1] if task.problem.classes else model.answer(X)["prediction"]
    return expected.sum() / mean[-500:].sum()


@pytest.mark.parametrize("classes", [False, True])
def test_the_last_folds_targets_have_no_say_in_any_folds_answers(classes):
    frame, _ = dated(LEVELS["settled"], classes, rows=1200)
    other = frame.assign(y=np.r_[frame["y"][:1000], np.random.default_rng(0).permutation(frame["y"][1000:])])
    options = {"space": QUICK_CLASSES, "positive": True} if classes else {"space": QUICK | {"max_bins": [3]}}
    first, second = (search(at, trials=3, **options)[1] for at in (frame, other))
    assert len(first.trials) == 3 and first.trials[-1].sources
    for one, another in zip(first.trials, second.trials, strict=True):
        assert one.ensemble.scores != another.ensemble.scores
        np.testing.assert_allclose(one.ensemble.answers[0], another.ensemble.answers[0], rtol=1e-5)


def test_later_folds_have_no_say_in_the_calibrated_answers():
    frame, _ = dated(LEVELS["settled"], rows=1200)
    later = frame.assign(y=frame["y"] * np.where(frame["year"] == 2024, 3, 1))
    first, second = (search(at, space=PLAIN)[1].out_of_fold for at in (frame, later))
    np.testing.assert_allclose(first.mean, second.mean)


@pytest.mark.parametrize("classes", [False, True])
@pytest.mark.parametrize("course", LEVELS)
def test_a_change_that_the_model_has_learned_is_not_added_again(course, classes):
    frame, mean = dated(LEVELS[course], classes, rows=6000 if classes else 3000)
    space = QUICK_CLASSES | {"pool": [BOOSTER]} if classes else PLAIN
    task, outcome = search(frame, space=space)
    assert latest_total(task, outcome.model, mean) == pytest.approx(1, abs=0.12 if classes else 0.04)


def test_a_learners_own_bias_is_still_undone():
    frame, mean = dated(LEVELS["flat"])
    task, outcome = search(frame, space=PLAIN | {"regressor": [DummyRegressor(strategy="quantile", quantile=0.3)]})
    assert outcome.model.about["total_factor"] > 1.5
    assert latest_total(task, outcome.model, mean) == pytest.approx(1, abs=0.05)


def test_a_learner_that_cannot_follow_the_level_is_brought_to_the_latest():
    frame, mean = dated(LEVELS["settled"])
    task, outcome = search(frame, space=PLAIN | {"regressor": [DummyRegressor()]})
    assert latest_total(task, outcome.model, mean) == pytest.approx(1, abs=0.07)
    assert any("level of the latest rows" in note for note in outcome.notes)


def test_the_final_level_is_that_of_the_holdout_which_has_no_say_in_the_tested_model():
    frame, mean = dated([1, 1, 1, 1, 1, 1.5])
    task, outcome = search(frame, holdout=1 / 6, space=PLAIN | {"regressor": [DummyRegressor()]})
    assert latest_total(task, outcome.model, mean) == pytest.approx(1, abs=0.07)
    assert latest_total(task, outcome.tested, mean) == pytest.approx(1 / 1.5, abs=0.05)


def test_with_no_time_to_measure_the_bias_a_late_step_is_still_not_added_again():
    periods, rng = np.repeat(np.arange(5), 2000), np.random.default_rng(0)
    chance = rng.uniform(0.05, 0.3, len(periods))
    y = (rng.random(len(periods)) < chance * np.where(periods == 4, 2, 1)).astype(int)
    votes = np.column_stack([1 - chance, chance])
    decision = fit_decision(votes, y, class_objective("f1", 2, 1), periods=periods)
    assert decision.probabilities(votes)[:, 1].mean() == pytest.approx(chance.mean(), rel=0.08)


def test_folds_are_known_to_run_forward_whoever_made_them():
    order = np.random.default_rng(0).permutation(60)
    forward = list(TimeSeriesSplit(3).split(order))
    for folds in (forward, [(order[train], order[valid]) for train, valid in forward]):
        clock = find_clock(folds, None, 60)
        assert all(clock[train].max() < clock[valid].min() for train, valid in folds)
    for splitter in (KFold(2), KFold(3), KFold(3, shuffle=True, random_state=0)):
        assert find_clock(list(splitter.split(order)), None, 60) is None

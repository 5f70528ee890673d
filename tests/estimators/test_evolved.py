import pickle

import numpy as np
import pytest
from sklearn.metrics import f1_score, recall_score
from sklearn.tree import DecisionTreeClassifier
from tables import BOOSTER, rare_class

from tailwise import EvolvedClassifier, InputError, TailwiseWarning
from tailwise.ensembles.evolved.voting import VOTE_WEIGHTINGS
from tailwise.parts.fitting import Fitter

POOL = ["logistic", "naive_bayes", "tree", "stump"]


def quick(pool=POOL, **params):
    return EvolvedClassifier(pool, cv=3, **params)


@pytest.mark.parametrize("labels", [("no", "yes"), (False, True), (7, 3), (0.0, 1.0), ("a", "<=50K", "=1+1")])
def test_labels_come_back_as_they_came_and_the_rarest_is_positive(labels):
    X, y = rare_class(labels=labels)
    model = quick().fit(X, y)
    assert model.positive_ == labels[-1]
    assert model.predict(X).dtype == y.dtype
    assert (model.predict(X) == y).mean() > 0.75
    np.testing.assert_allclose(model.predict_proba(X).sum(axis=1), 1)


@pytest.mark.parametrize("weighting", VOTE_WEIGHTINGS)
@pytest.mark.parametrize("voting", ["soft", "hard"])
def test_every_weighting_finds_the_rare_class(weighting, voting):
    X_new, y_new = rare_class(1000, seed=1)
    model = quick(weighting=weighting, voting=voting).fit(*rare_class())
    assert model.weights_.sum() == pytest.approx(1)
    assert f1_score(y_new, model.predict(X_new), pos_label="fraud") > 0.6


def test_a_pool_is_learners_by_levels_by_bootstraps():
    own = [DecisionTreeClassifier(max_depth=depth) for depth in (1, 3)]
    model = quick(["logistic", *own], bootstraps=2, balancing="smote", level=[0, 200]).fit(*rare_class())
    assert len(model.weights_) == 12
    assert {"logistic.1", "logistic.smote200.2"} <= set(model.weights_.index)


def test_probabilities_are_calibrated_even_after_smote():
    X_new, y_new = rare_class(3000, seed=1)
    model = quick(["logistic", "tree"], balancing="smote", level="even").fit(*rare_class(1500))
    rare = (y_new == "fraud").mean()
    assert model.predict_proba(X_new)[:, 0].mean() == pytest.approx(rare, abs=0.02)
    assert model.reweight(calibrate=False).predict_proba(X_new)[:, 0].mean() > rare + 0.04


def test_thinned_members_are_neither_stored_nor_run():
    whole, thinned = (quick(bootstraps=3, thinning=share).fit(*rare_class()) for share in (0.0, 0.8))
    assert len(thinned.model_.root.inputs) == len(thinned.weights_) < len(whole.weights_) / 2
    assert len(pickle.dumps(thinned)) < 0.6 * len(pickle.dumps(whole))


def test_a_new_fitness_needs_no_refit(monkeypatch):
    X, y = rare_class()
    costs = [[0, 30], [1, 0]]  # a missed fraud, the first class, costs thirty false alarms
    model, fresh = quick().fit(X, y), quick(metric=costs).fit(X, y)
    recall = recall_score(y, model.predict(X), pos_label="fraud")
    monkeypatch.delattr(Fitter, "__call__")
    np.testing.assert_array_equal(model.reweight(metric=costs).predict_proba(X), fresh.predict_proba(X))
    assert recall_score(y, model.predict(X), pos_label="fraud") > recall


def test_a_threshold_moves_the_cut():
    X, y = rare_class()
    model = quick().fit(X, y)
    np.testing.assert_array_equal(model.predict(X) == "fraud", model.predict_proba(X)[:, 0] >= model.threshold_)
    assert (model.predict(X, threshold=0.0) == "fraud").all()


def test_one_class_and_an_unknown_positive_are_refused():
    X, y = rare_class()
    with pytest.raises(InputError, match="one class"):
        quick().fit(X, np.full(len(X), "ok"))
    with pytest.raises(InputError, match=r"'frod' is not in the target. Its classes are \['fraud', 'ok'\]"):
        quick(positive="frod").fit(X, y)


@pytest.mark.parametrize("bad", [{"weighting": "best"}, {"thinning": 80}, {"population": 0}, {"generations": 1.5}])
def test_bad_settings_of_the_vote_are_named(bad):
    with pytest.raises(InputError, match=next(iter(bad))):
        quick().set_params(**bad).fit(*rare_class())


def test_a_class_with_fewer_rows_than_folds_is_named():
    X, y = rare_class(labels=("ordinary", "fraud"))
    y[0] = "unicorn"
    with pytest.warns(TailwiseWarning, match="unicorn"):
        model = quick([*POOL, "xgboost"], balancing="smote").fit(X, y)
    assert model.predict_proba(X).shape == (len(X), 3)


def test_a_pool_takes_an_entry_but_not_under_a_built_in_name():
    X, y = rare_class()
    assert f1_score(y, quick([BOOSTER]).fit(X, y).predict(X), average="macro") > 0.6
    with pytest.raises(InputError, match="name of a built-in"):
        quick([BOOSTER | {"name": "tree"}]).fit(X, y)

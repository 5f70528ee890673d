"""One contract for every entry of the learner tables."""

import numpy as np
import pytest
from catboost import CatBoostClassifier
from sklearn.linear_model import Ridge, RidgeCV
from tables import mixed, rare_class, skewed

from tailwise.components.learners import CLASSIFIERS, REGRESSORS, kernel
from tailwise.components.learners.linear import ridge
from tailwise.components.training import Training
from tailwise.data.arrays import dataset_from_arrays
from tailwise.parts.fitting import Fitter
from tailwise.parts.kinds import Expert, Member
from tailwise.parts.part import Result
from tailwise.parts.problem import Problem
from tailwise.runtime import storage
from tailwise.runtime.graph import evaluate
from tailwise.runtime.learners.kernels import Halves
from tailwise.runtime.learners.members import Constant

CASES = [(name, 0) for name in REGRESSORS] + [(name, k) for name in CLASSIFIERS for k in (2, 3)]


def fit(name, classes, train=240, weight=None):
    X, y = rare_class(320, labels=range(classes)) if classes else mixed(320)
    dataset = dataset_from_arrays(X, y, task="classification" if classes else "regression", sample_weight=weight)
    problem = Problem.of(dataset, [(np.arange(train), np.arange(240, 320))], 0)
    learner = (CLASSIFIERS if classes else REGRESSORS)[name]
    if "trees" in learner.settings:
        learner = learner.variant(name, trees=20)
    result = Fitter(problem)((Member if classes else Expert)(0, learner))
    assert isinstance(result, Result), result.trace
    return result, dataset.take(np.arange(240, 320))


@pytest.mark.parametrize(("name", "classes"), CASES)
def test_it_learns_and_its_saved_form_predicts_the_same_alone_or_in_a_batch(name, classes, tmp_path):
    result, rows = fit(name, classes)
    storage.save(result.model, tmp_path / "part.zip")
    loaded = storage.load(tmp_path / "part.zip")
    batch = evaluate(loaded, rows.X)
    np.testing.assert_allclose(batch, result.predictions, atol=1e-5)
    alone = np.vstack([evaluate(loaded, rows.X[[at]]) for at in range(10)])
    np.testing.assert_allclose(alone, batch[:10], atol=1e-10)
    if classes:
        np.testing.assert_allclose(batch.sum(axis=1), 1, atol=1e-5)
        rare = rows.y == classes - 1
        assert batch[rare, -1].mean() > batch[~rare, -1].mean() + 0.08
    else:
        assert np.corrcoef(batch[:, 0], rows.y)[0, 1] > 0.5


@pytest.mark.parametrize(("name", "classes"), CASES)
@pytest.mark.parametrize("train", [2, 9])
def test_it_copes_with_a_handful_of_rows(name, classes, train):
    result, rows = fit(name, classes, train)
    assert result.predictions.shape == (len(rows), max(1, classes))


@pytest.mark.parametrize(("name", "classes"), [case for case in CASES if case[1] < 3])
def test_weights_pull_it_towards_the_heavy_rows(name, classes):
    y = mixed(320)[1]
    weight = np.where(y > np.quantile(y, 0.86), 30.0, 1.0)
    plain, weighted = (fit(name, classes, weight=given)[0].predictions[:, -1] for given in (None, weight))
    if name in ("nearest_neighbour", "unpruned_tree"):  # these reproduce every training row, whatever its weight
        assert set(np.round(weighted, 6)) <= {0, 1}
    else:
        assert np.abs(weighted - plain).mean() > 0.005


def on_curve(name, rows, curve, **settings):
    """Test error over the target's variance, and the member."""
    X = np.random.default_rng(0).uniform(-1, 1, (rows + 500, 3)).astype(np.float32)
    y = (curve(X) - curve(X).mean()) / curve(X).std()
    flags = np.zeros(3, bool)
    training = Training(X[:rows], y[:rows].astype(float), 0, None, np.arange(rows), flags, flags, 0)
    member = REGRESSORS[name].variant(name, **settings).train(training).member
    np.testing.assert_allclose(member.predict(X[-1:]), member.predict(X[-200:])[-1:], atol=1e-10)
    return np.mean((member.predict(X[rows:])[:, 0] - y[rows:]) ** 2), member


def test_ramps_let_a_linear_model_bend():
    errors = [on_curve(name, 400, lambda X: np.abs(X[:, 0]) + X[:, 1] ** 2)[0] for name in ("ridge", "ridge_ramps")]
    assert errors[1] < 0.02 < 0.9 < errors[0]


def test_screening_keeps_the_feature_that_matters():
    error, member = on_curve("lightgbm_screened", 400, lambda X: X[:, 2], keep=1)
    assert (member.features.tolist(), error < 0.01) == ([2], True)


def test_patches_fit_the_detail_that_landmarks_miss(monkeypatch):
    def ripples(X):
        return np.sin(7 * X[:, 0]) * np.cos(5 * X[:, 1])

    for name, rows in (("_MOST_EXACT_ROWS", 500), ("_PATCH_ROWS", 300), ("_LANDMARKS", 30)):
        monkeypatch.setattr(kernel, name, rows)
    error, member = on_curve("kernel_axes", 2000, ripples)
    assert isinstance(member.member.members[1], Halves)
    monkeypatch.setattr(kernel, "_in_patches", lambda *_: Constant(np.zeros(1)))
    assert error < 0.1 * on_curve("kernel_axes", 2000, ripples)[0]


@pytest.mark.parametrize("width", [4, 90])
def test_ridge_agrees_with_scikit_learn(width):
    rng = np.random.default_rng(0)
    X, y = skewed(60)
    X = np.hstack([X, rng.normal(size=(60, width - 4))])
    weight = rng.uniform(0.5, 2, 60)
    flags = np.zeros(width, bool)
    ours = ridge(Training(X, y, 0, weight, np.arange(60), flags, flags, 0)).member
    penalties = np.geomspace(1e-3, 1e3, 19) * max(1, width / 10)
    theirs = Ridge(RidgeCV(alphas=penalties).fit(X, y, weight).alpha_).fit(X, y, weight)
    np.testing.assert_allclose(ours.predict(X)[:, 0], theirs.predict(X), atol=1e-7)


@pytest.mark.parametrize("classes", [2, 3])
def test_catboosts_classes_are_exported_exactly(classes, monkeypatch):
    fitted, fit = [], CatBoostClassifier.fit
    monkeypatch.setattr(CatBoostClassifier, "fit", lambda *given, **more: fitted.append(fit(*given, **more)))
    Z, flags = np.random.default_rng(0).normal(size=(200, 3)).astype(np.float32), np.zeros(3, bool)
    y = np.digitize(Z[:, 0] + Z[:, 1], [1.0, 2.0][: classes - 1])
    Z[::9, 0] = np.nan
    training = Training(Z, y, classes, None, np.arange(200), flags, flags, 0, rounds=20)
    member = CLASSIFIERS["catboost"].train(training).member
    np.testing.assert_allclose(member.predict(Z), fitted[0].predict_proba(Z), atol=1e-6)

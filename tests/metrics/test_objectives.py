import pickle
import re
from functools import partial

import numpy as np
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from sklearn import metrics as reference

from tailwise import metrics
from tailwise.metrics import Relevance
from tailwise.metrics.objectives import REGRESSION_METRICS, regression_objective, regression_scores
from tailwise.runtime.errors import InputError

RNG = np.random.default_rng(0)
Y = RNG.lognormal(size=120).round(1) + 0.1
CANDIDATES = (Y * RNG.lognormal(0, np.linspace(0.1, 1, 6)[:, None], size=(6, 120))).round(1)
WEIGHT = RNG.integers(0, 4, size=120)
PHI = Relevance().fit(Y)


@pytest.fixture(params=[*REGRESSION_METRICS, "top_precision_12.5pct", "tweedie_1.2"])
def objective(request):
    return regression_objective(request.param, PHI)


def test_losses_are_the_scores_with_lower_better(objective):
    scores = np.array([objective.score(Y, candidate, WEIGHT) for candidate in CANDIDATES])
    losses = objective.losses(Y, CANDIDATES, WEIGHT)
    assert_allclose(losses, -scores if objective.greater_is_better else scores)
    assert objective.losses(Y, Y, WEIGHT)[0] <= losses.min() + 1e-12


def test_weights_count_as_repeated_rows(objective):
    repeated = objective.losses(Y.repeat(WEIGHT), CANDIDATES.repeat(WEIGHT, axis=1))
    assert_allclose(objective.losses(Y, CANDIDATES, WEIGHT), repeated, atol=1e-12)
    assert_array_equal(objective.losses(Y, CANDIDATES, np.ones(120)), objective.losses(Y, CANDIDATES))


def test_row_order_does_not_matter(objective):
    assert_allclose(objective.losses(Y[::-1], CANDIDATES[:, ::-1]), objective.losses(Y, CANDIDATES))


@pytest.mark.filterwarnings("error")
def test_invalid_candidates_get_infinity(objective):
    candidates = np.vstack([Y, Y, Y, -Y, 0 * Y, 1e300 * Y])
    candidates[1, 3], candidates[2, 5] = np.nan, np.inf
    losses = objective.losses(Y, candidates)
    assert np.isfinite(losses[:5]).tolist() == [True, False, False, True, True]
    assert losses[1] == losses[2] == np.inf and not np.isnan(losses[5])
    assert np.isnan(objective.score(Y, candidates[1]))


def test_squared_weights_rank_as_the_metric_does(objective):
    weights = objective.squared_weights(Y, WEIGHT)
    assert (weights is not None) == (objective.name in ("r2", "rmse", "mse", "sera", "rare_rmse"))
    if weights is not None:
        order = np.argsort((CANDIDATES - Y) ** 2 @ weights)
        assert_array_equal(order, np.argsort(objective.losses(Y, CANDIDATES, WEIGHT)))


def test_pickles_without_scikit_learn_metrics(objective):
    saved = pickle.dumps(objective)
    assert b"sklearn.metrics" not in saved
    assert pickle.loads(saved).score(Y, CANDIDATES[0]) == objective.score(Y, CANDIDATES[0])
    assert re.fullmatch(r"[a-z0-9_.]+", objective.name)


def test_needs_rare_marks_the_metrics_that_are_empty_without_it(objective):
    y = np.arange(1.0, 41)
    plain = regression_objective(objective.name, Relevance().fit(y))
    assert plain.needs_rare == (plain.score(y, y) == plain.score(y, y[::-1]))


def test_many_candidates_are_scored_in_blocks(monkeypatch):
    objective, candidates = regression_objective("f1", PHI), np.tile(CANDIDATES, (4, 1))
    whole = objective.losses(Y, candidates)
    monkeypatch.setattr("tailwise.metrics.objectives._BLOCK", 1)
    assert_allclose(objective.losses(Y, candidates), whole)


def test_standard_scores():
    prediction = CANDIDATES[2]
    scores = regression_scores(Y, prediction, PHI, WEIGHT)
    assert {type(value) for value in scores.values()} == {float}
    assert scores == pytest.approx(
        {
            "r2": reference.r2_score(Y, prediction, sample_weight=WEIGHT),
            "rmse": reference.root_mean_squared_error(Y, prediction, sample_weight=WEIGHT),
            "mae": reference.mean_absolute_error(Y, prediction, sample_weight=WEIGHT),
            "sera": metrics.sera(Y, prediction, PHI, sample_weight=WEIGHT),
        }
    )


def test_r2_of_a_constant_fold_is_finite():
    r2 = regression_objective("r2", PHI)
    assert (r2.score([0.1] * 3, [0.1] * 3), r2.score([0.1] * 3, [0.1, 0.1, 5])) == (1, 0)


def test_names_spell_shares_and_powers():
    prediction = CANDIDATES[3] + 0.1
    for name, phi, expected in (
        ("top_enrichment_10pct", PHI, metrics.top_k_enrichment(Y, prediction, k=0.1)),
        ("top_precision", Relevance(tail="low").fit(Y), metrics.top_k_precision(Y, prediction, tail="low")),
        ("Tweedie_2.5", PHI, reference.mean_tweedie_deviance(Y, prediction, power=2.5)),
    ):
        assert regression_objective(name, phi).score(Y, prediction) == pytest.approx(expected)


def test_deviance_domains():
    regression_objective("poisson", PHI).check([0, 1])
    with pytest.raises(InputError, match="negative targets"):
        regression_objective("tweedie", PHI).check([-1, 1])
    with pytest.raises(InputError, match="positive targets"):
        regression_objective("gamma", PHI).check([0, 1])


def worst_error(y_true, y_pred):
    return np.abs(y_true - y_pred).max()


def test_a_function_takes_its_direction_from_its_name_or_attribute():
    def gap(y_true, y_pred):
        return 0.0

    assert regression_objective(gap, PHI).greater_is_better
    gap.greater_is_better = False
    assert not regression_objective(gap, PHI).greater_is_better
    assert regression_objective(lambda y, p: 0.0, PHI).name == "custom"
    objective = regression_objective(worst_error, PHI)
    assert_allclose(objective.losses(Y, CANDIDATES), np.abs(CANDIDATES - Y).max(axis=1))
    assert objective.squared_weights(Y) is None and not objective.needs_rare


@pytest.mark.parametrize(
    "metric",
    [
        "sklearn.metrics:mean_pinball_loss",
        reference.mean_pinball_loss,
        partial(reference.mean_pinball_loss, alpha=0.5),
    ],
)
def test_a_function_gets_the_weights(metric):
    objective = pickle.loads(pickle.dumps(regression_objective(metric, PHI)))
    assert (objective.name, objective.greater_is_better) == ("mean_pinball_loss", False)
    expected = reference.mean_pinball_loss(Y, CANDIDATES[0], sample_weight=WEIGHT)
    assert objective.score(Y, CANDIDATES[0], WEIGHT) == pytest.approx(expected)


def test_pickles_after_scikit_learn_metrics_are_swapped(monkeypatch):
    objective = regression_objective(reference.max_error, PHI)
    monkeypatch.setattr(f"{reference.max_error.__module__}.max_error", worst_error)
    assert pickle.loads(pickle.dumps(objective)).score(Y, Y + 1) == pytest.approx(1)


def test_weights_are_never_dropped_silently():
    objective = regression_objective(worst_error, PHI)
    assert objective.score(Y, Y, np.ones(120)) == 0
    with pytest.raises(InputError, match="sample_weight parameter"):
        objective.check(Y, WEIGHT)


def test_a_function_cannot_change_the_targets_or_win_with_nan():
    def careless(y_true, y_pred):
        y_true -= y_pred
        return np.nan

    y = Y.copy()
    assert (regression_objective(careless, PHI).losses(y, CANDIDATES) == np.inf).all()
    assert_array_equal(y, Y)


@pytest.mark.parametrize(
    ("metric", "message"),
    [
        ("accuracy", "r2, rmse, mse, mae, sera"),
        (None, "not a regression metric"),
        ("top_precision_150pct", "below 100"),
        ("tweedie_0.5", "at least 1"),
        ("no_such_module:score", "cannot be imported"),
        ("math:pi", "not a function"),
        (lambda y: 0, "must take"),
        (reference.get_scorer("roc_auc"), "is for classes"),
        (lambda estimator, X, y: 0, "takes an estimator"),
        (lambda y, p: y - p, "one number"),
    ],
)
def test_bad_metrics(metric, message):
    with pytest.raises(InputError, match=message):
        regression_objective(metric, PHI).score(Y, Y)

import pickle

import numpy as np
import pytest
from numpy.testing import assert_allclose
from scipy.stats import spearmanr
from sklearn import config_context
from sklearn import metrics as reference
from sklearn.linear_model import Ridge
from sklearn.model_selection import GridSearchCV, KFold, cross_validate

from tailwise import metrics
from tailwise.metrics import Relevance
from tailwise.metrics import regression_precision_recall_f1 as prf
from tailwise.runtime.errors import InputError, TailwiseWarning

A = np.array([1, 2, 3, 4, 5, 6, 7, 9, 12, 15, 22, 60.0])
B = np.array([-30, 1, 4, 5, 6, 6, 7, 8, 9, 10, 13, 40.0])
FOR_SERA = np.array([2, 2, 4, 4, 6, 5, 8, 8, 10, 12, 18, 40.0])
FOR_A = np.array([2, 2, 4, 4, 6, 5, 8, 8, 20, 12, 18, 50.0])
FOR_B = np.array([-25, 3, 4, 1, 6, 7, 7, 8, 12, 9, 12, 20.0])
PHI = Relevance().fit(A)


@pytest.mark.parametrize(
    ("method", "exact", "trapezoids"), [("boxplot", 422.377396, 422.3815), ("adjusted", 374.941586, 374.9605)]
)
def test_golden_sera(method, exact, trapezoids):
    """The R package IRon integrates the curve by trapezoids."""
    phi = Relevance(method).fit(A)
    assert metrics.sera(A, FOR_SERA, phi) == pytest.approx(exact, abs=1e-6)
    cutoffs, errors = metrics.sera_curve(A, FOR_SERA, phi)
    assert np.trapezoid(errors, cutoffs) == pytest.approx(trapezoids, abs=1e-4)
    assert errors[0] == np.sum((A - FOR_SERA) ** 2)


@pytest.mark.parametrize(
    ("y", "prediction", "tolerance", "expected"),
    [
        (A, FOR_A, None, (0.729208, 0.783088, 0.755188)),
        (B, FOR_B, None, (0.492809, 0.542281, 0.516363)),
        (A, FOR_A, 5, (0.299248, 0.5, 0.374412)),
        (B, FOR_B, 5, (0.794769, 0.75, 0.771736)),
    ],
)
def test_golden_precision_recall_f1(y, prediction, tolerance, expected):
    assert_allclose(prf(y, prediction, Relevance().fit(y), tolerance=tolerance), expected, atol=1e-6)


def test_smooth_hits_and_beta():
    precision, recall, f2 = prf(A, FOR_A, PHI, tolerance=5, decay=8, beta=2)
    assert recall == pytest.approx((1 - np.exp(-8 * (4 - 5) ** 2 / 25)) / 2)
    assert f2 == pytest.approx(5 * precision * recall / (4 * precision + recall))


def test_a_low_tail_alone_uses_one_tolerance():
    y = -A
    limit = 3 * np.std(np.abs(y - y.mean()), ddof=1) * np.sqrt(np.log(12) / 12)
    _, recall, _ = prf(y, y - 1, Relevance().fit(y))
    assert recall == pytest.approx(1 - 1 / limit)


@pytest.mark.parametrize(
    "settings",
    [{}, {"tail": "low"}, {"method": "adjusted"}, {"method": "density"}, {"points": [(5, 0), (9, 1)]}],
)
def test_utility_is_bounded_and_perfect_for_exact_predictions(settings):
    phi, rng = Relevance(**settings).fit(B), np.random.default_rng(0)
    assert_allclose(prf(B, B, phi), 1)
    for _ in range(10):
        assert all(0 <= score <= 1 for score in prf(B, rng.permutation(B), phi))


def test_empty_sets_warn():
    with pytest.warns(TailwiseWarning, match="No prediction is rare"):
        assert prf(A, np.full(12, 5), PHI)[::2] == (0, 0)
    with pytest.warns(TailwiseWarning, match="No target is rare"):
        assert prf(A[:3], [50, 50, 50], PHI)[1] == 0
    with pytest.warns(TailwiseWarning, match="SERA is 0 for every model"):
        assert metrics.sera(A[:5], A[:5] + 1, Relevance().fit(A[:5])) == 0


def test_error_by_region():
    table = metrics.error_by_region(B, FOR_B, Relevance().fit(B))
    assert table["rows"].to_dict() == {"low": 2, "common": 8, "high": 2, "all": 12}
    assert_allclose(table.loc["high"], [2, 1 / 6, np.sqrt(401 / 2), 10.5, -10.5])
    assert metrics.error_by_region(A, FOR_A, PHI).loc["low", ["rmse", "mae", "bias"]].isna().all()


@pytest.mark.parametrize("seed", range(5))
def test_agrees_with_scipy_and_scikit_learn(seed):
    rng = np.random.default_rng(seed)
    y, prediction, weight = rng.poisson(3, 60) + 1, rng.poisson(3, 60) + 0.5, rng.random(60)
    assert metrics.spearman(y, prediction) == pytest.approx(spearmanr(y, prediction).statistic)
    auc = reference.roc_auc_score(y > 4, prediction, sample_weight=weight)
    assert metrics.gini(y > 4, prediction, sample_weight=weight) == pytest.approx(2 * auc - 1)
    for power, ours in (
        (1, metrics.poisson_deviance),
        (2, metrics.gamma_deviance),
        (1.5, metrics.tweedie_deviance),
    ):
        expected = reference.mean_tweedie_deviance(y, prediction, power=power, sample_weight=weight)
        assert ours(y, prediction, sample_weight=weight) == pytest.approx(expected)


def test_top_k():
    assert metrics.top_k_precision(A, FOR_A, k=3) == pytest.approx(2 / 3)
    assert metrics.top_k_enrichment(A, FOR_A, k=0.25) == pytest.approx(8 / 3)
    assert metrics.top_k_precision(B, FOR_B, k=2, tail="low") == pytest.approx(0.5)


def test_constant_predictions_score_as_chance():
    constant = np.ones(12)
    assert metrics.top_k_enrichment(A, constant, k=3) == pytest.approx(1)
    assert metrics.spearman(A, constant) == metrics.gini(A, constant) == 0


def test_zeros_are_never_hits():
    y = np.r_[np.zeros(98), 1, 2]
    assert metrics.top_k_precision(y, -y) == 0
    assert metrics.top_k_enrichment(y, y) == pytest.approx(20)


@pytest.mark.parametrize(
    "score",
    [
        lambda *data, **weight: metrics.sera(*data, PHI, **weight),
        lambda *data, **weight: metrics.sera_curve(*data, PHI, **weight),
        lambda *data, **weight: prf(*data, PHI, **weight),
        lambda *data, **weight: prf(*data, PHI, tolerance=5, **weight),
        lambda *data, **weight: metrics.error_by_region(*data, PHI, **weight).drop(columns="rows"),
        lambda *data, **weight: metrics.top_k_precision(*data, k=5, **weight),
    ],
)
def test_a_weight_counts_as_repeated_rows(score):
    weight = np.array([1, 0, 2, 3, 1, 1, 2, 1, 3, 0, 2, 1])
    assert_allclose(score(A, FOR_A, sample_weight=weight), score(A.repeat(weight), FOR_A.repeat(weight)))


@pytest.mark.parametrize(
    ("call", "message"),
    [
        (lambda: metrics.sera(A, A[:3], PHI), "3 values for 12"),
        (lambda: metrics.sera(A, A, Relevance()), "must be fitted"),
        (lambda: metrics.sera(A, A * np.nan, PHI), "y_pred has 12 missing"),
        (lambda: metrics.sera(A, A, PHI, sample_weight=-A), "negative"),
        (lambda: metrics.sera_curve(A, A, PHI, steps=0), "steps"),
        (lambda: prf(A, A, PHI, decay=1), "tolerance"),
        (lambda: metrics.top_k_precision(A, A, k=13), "at most 12"),
        (lambda: metrics.poisson_deviance(A, A - 1), "positive predictions"),
        (lambda: metrics.gamma_deviance(A - 1, A), "1 are zero"),
        (lambda: metrics.regression_scorer("sera", Relevance().fit(A[:5])), "No rare region"),
    ],
)
def test_bad_input(call, message):
    with pytest.raises(InputError, match=message):
        call()


@pytest.fixture
def problem():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(200, 2))
    return X, np.exp(X[:, 0] + 0.1 * rng.normal(size=200))


@pytest.mark.parametrize("name", ["sera", "f1", "rare_mae", "top_enrichment_20pct", "spearman"])
def test_scorers_drive_a_grid_search(problem, name):
    X, y = problem
    scorer = pickle.loads(pickle.dumps(metrics.regression_scorer(name, Relevance().fit(y))))
    search = GridSearchCV(Ridge(), {"positive": [True, False]}, scoring=scorer, cv=2, error_score="raise")
    assert search.fit(-X, y).best_params_ == {"positive": False}


def test_which_targets_a_scorer_fits_relevance_on(problem):
    X, y = problem
    model, fitted, unfitted = Ridge().fit(X, y), Relevance().fit(y[:100]), Relevance()
    X, y = X[100:], y[100:]
    for given, used in ((fitted, fitted), (unfitted, Relevance().fit(y))):
        score = metrics.regression_scorer("sera", given)(model, X, y)
        assert score == pytest.approx(-metrics.sera(y, model.predict(X), used))
    assert not hasattr(unfitted, "control_points_")


def test_scorers_take_routed_weights(problem):
    X, y = problem
    phi, weight = Relevance().fit(y), np.full(len(y), 2.0)
    plain = cross_validate(Ridge(), X, y, cv=KFold(2), scoring=metrics.regression_scorer("sera", phi))
    with config_context(enable_metadata_routing=True):
        scorer = metrics.regression_scorer("sera", phi).set_score_request(sample_weight=True)
        model = Ridge().set_fit_request(sample_weight=False)
        doubled = cross_validate(model, X, y, cv=KFold(2), scoring=scorer, params={"sample_weight": weight})
    assert_allclose(doubled["test_score"], 2 * plain["test_score"])

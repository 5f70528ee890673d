import json
import pickle

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal
from scipy.stats import norm
from sklearn.base import clone
from sklearn.exceptions import NotFittedError
from sklearn.utils import estimator_checks

from tailwise.metrics import Relevance, dense_weights
from tailwise.metrics.boxplot import hinges, medcouple
from tailwise.runtime.errors import InputError

A = np.array([1, 2, 3, 4, 5, 6, 7, 9, 12, 15, 22, 60.0])
B = np.array([-30, 1, 4, 5, 6, 6, 7, 8, 9, 10, 13, 40.0])
MOSTLY_ZERO = np.array([0] * 16 + [1, 2, 5, 20.0])
METHODS = ["boxplot", "adjusted", "density"]
# From the R packages UBL 0.0.7 (boxplot) and IRon 0.1.4 (adjusted).
GOLDEN = [
    (A, "boxplot", "0 0 0 0 0 0 .003055 .069652 .288376 .572354 1 1"),
    (
        A,
        "adjusted",
        ".999977 .910831 .697043 .430148 .181678 .023167 .000181 .004425 .020732 .047883 .146539 .925442",
    ),
    (B, "boxplot", "1 1 .432006 .182569 .023291 .023291 .016841 .135184 .329995 .557579 1 1"),
    (B, "adjusted", "1 .931251 .325916 .133351 .016597 .016597 .003782 .032367 .085266 .158024 .450882 1"),
    ([0] * 6 + [1, 2, 3, 4, 30], "boxplot", "0 0 0 0 0 0 .15625 .5 .84375 1 1"),
]


def targets(seed):
    """Skewed, two-tailed, tied and mostly-zero targets in turn."""
    rng = np.random.default_rng(seed)
    n = rng.integers(20, 200)
    return [
        rng.lognormal(size=n),
        rng.standard_t(2, size=n),
        rng.poisson(2, size=n).astype(float),
        np.r_[np.zeros(n), rng.exponential(size=n // 5)],
    ][seed % 4]


@pytest.mark.parametrize(("y", "method", "expected"), GOLDEN)
def test_golden_values(y, method, expected):
    assert_allclose(Relevance(method).fit(y)(y), np.array(expected.split(), dtype=float), atol=1e-6)


@pytest.mark.parametrize(
    ("y", "quartiles", "skew", "plain", "fences"),
    [
        (A, (3.5, 6.5, 13.5), 0.4464285714, [(1, 0), (6.5, 0), (22, 1)], (0.984841269, 70.744748867)),
        (B, (4.5, 6.5, 9.5), 0.125, [(1, 1), (6.5, 0), (13, 1)], (-0.0489799478, 20.4124356096)),
    ],
)
def test_golden_box_plots(y, quartiles, skew, plain, fences):
    assert hinges(y) == quartiles
    assert medcouple(y) == pytest.approx(skew, abs=1e-9)
    assert_array_equal(Relevance().fit(y).control_points_[:, :2], plain)
    assert_allclose(Relevance("adjusted").fit(y).control_points_[[0, 2], 0], fences, atol=1e-8)


@pytest.mark.parametrize("seed", range(16))
def test_medcouple_equals_the_median_over_all_pairs(seed):
    y = targets(seed)
    z = y - np.median(y)
    k = int(np.sum(z == 0))
    kernels = [(b + a) / (b - a) for a in z[z <= 0] for b in z[z >= 0] if a != b]
    kernels += [0] * k + [-1, 1] * (k * (k - 1) // 2)
    assert medcouple(y) == pytest.approx(np.median(kernels), abs=1e-12)


def test_user_points_with_and_without_slopes():
    assert Relevance(points=[(0, 0), (10, 0.5), (20, 1)]).fit(A)(5) == pytest.approx(0.1875)
    flat = Relevance(points=[(0, 0, 0), (10, 0.5, 0), (20, 1, 0)]).fit(A)
    assert_allclose(flat([-5, 5, 99]), [0, 0.25, 1])


@pytest.mark.parametrize("seed", range(20))
def test_user_points_never_overshoot(seed):
    rng = np.random.default_rng(seed)
    knots, values = np.cumsum(rng.lognormal(0, 2, 6)), rng.random(6)
    values = np.sort(values) if seed % 2 else values
    phi = Relevance(points=np.column_stack([knots, values])).fit(A)
    for i in range(5):
        steps = np.diff(phi(np.linspace(knots[i], knots[i + 1], 50)))
        assert (steps * np.sign(values[i + 1] - values[i]) > -1e-12).all()


def test_a_rare_region_in_the_middle():
    phi = Relevance(points=[(0, 0), (6, 1), (12, 0)], threshold=0.5).fit(A)
    assert_allclose(phi.rare_regions_, [(3, 9)])
    assert phi.rare_bounds_ == (None, None)
    assert phi.describe() == "Rare targets are from 3 to 9: 50% of rows."


@pytest.mark.parametrize("method", ["boxplot", "adjusted"])
@pytest.mark.parametrize("sign", [1, -1])
def test_mostly_zero_target(method, sign):
    phi = Relevance(method).fit(sign * MOSTLY_ZERO)
    assert_allclose(phi(sign * np.array([-1, 0, 1.75, 3.5, 5, 20])), [0, 0, 0.5, 1, 1, 1])
    assert phi.rare_share_ == 0.1


@pytest.mark.parametrize("method", ["boxplot", "adjusted"])
def test_zero_spread_with_both_tails(method):
    y = [1] + [5] * 10 + [9]
    assert_array_equal(Relevance(method).fit(y)(y), [1] + [0] * 10 + [1])


def test_a_whisker_on_the_median_does_not_make_the_median_rare():
    y = [0, 1, 2, 5, 5, 5, 5, 5, 100]
    assert_array_equal(Relevance().fit(y)(y), [0] * 8 + [1])


def test_no_outliers_is_said_with_its_cure():
    y = np.arange(1, 11)
    phi = Relevance().fit(y)
    assert not phi.has_rare_ and not phi(np.arange(-50, 50)).any()
    assert phi.rare_bounds_ == (None, None)
    assert all(words in phi.describe() for words in ("No rare region", "--relevance-points", "points="))
    adjusted = Relevance("adjusted").fit(y)
    assert adjusted(y).max() == pytest.approx(0.42525)
    assert "No rare region" in adjusted.describe()


@pytest.mark.parametrize("method", METHODS)
def test_one_tail(method):
    both, high, low = (Relevance(method, tail).fit(B) for tail in ("both", "high", "low"))
    assert_allclose(high([-30, 40]), [0, both(40)], atol=1e-12)
    assert_allclose(low([-30, 40]), [both(-30), 0], atol=1e-12)
    assert high.rare_bounds_ == (None, pytest.approx(both.rare_bounds_[1]))
    assert low.rare_bounds_ == (pytest.approx(both.rare_bounds_[0]), None)


@pytest.mark.parametrize("threshold", [0.1, 0.5, 0.8, 1.0])
def test_bounds_are_where_phi_crosses_the_threshold(threshold):
    phi = Relevance(threshold=threshold).fit(B)
    low, high = phi.rare_bounds_
    assert_allclose(phi([low, high]), threshold)
    assert phi.is_rare([low - 0.01, low + 0.01, high - 0.01, high + 0.01]).tolist() == [1, 0, 0, 1]


@pytest.mark.parametrize("method", METHODS)
@pytest.mark.parametrize("seed", range(8))
def test_rescaling_changes_nothing(method, seed):
    y = targets(seed)
    phi = Relevance(method, threshold=0.5).fit(y)
    assert phi(y).min() >= 0 and phi(y).max() <= 1
    for scaled in (y * 1e-10, y * 0.1 + 0.3, y * 3e12):
        other = Relevance(method, threshold=0.5).fit(scaled)
        assert_allclose(other(scaled), phi(y), atol=1e-7)
        assert_array_equal(other.is_rare(scaled), phi.is_rare(y))


def test_the_fence_is_strict_and_rounds_as_in_r():
    """These are the hinges of the Accel data, whose published count has 19.8 beyond the fence."""
    assert not Relevance().fit([90, 93, 112, 135, 198]).has_rare_
    assert Relevance().fit([9.0, 9.3, 11.2, 13.5, 19.8]).has_rare_


@pytest.mark.parametrize("seed", range(4))
def test_density_matches_an_exact_kernel_density(seed):
    y = targets(seed)
    bandwidth = 1.06 * y.std() * len(y) ** -0.2
    density = norm.pdf(np.r_[y, np.linspace(y.min(), y.max(), 2000)][:, None], y, bandwidth).mean(axis=1)
    scaled = density[: len(y)] / density.max()
    phi = Relevance("density").fit(y)
    assert_allclose(phi(y), 1 - scaled, atol=1e-3)
    assert_allclose(phi.weights(y), dense_weights(y))
    assert phi.weights(y).mean() == pytest.approx(1)
    for alpha in (0, 0.5, 1.2):
        expected = np.maximum(1 - alpha * scaled, 1e-6)
        assert_allclose(dense_weights(y, alpha), expected / expected.mean(), atol=1e-2)


def test_the_description_leaves_out_regions_beyond_the_data():
    phi = Relevance("density").fit(A)
    assert phi.rare_bounds_[0] < 0 and "below" not in phi.describe()


def test_dense_weights_of_a_constant_are_ones():
    assert_array_equal(dense_weights([3, 3, 3]), [1, 1, 1])


@pytest.mark.parametrize("settings", [*({"method": m} for m in METHODS), {"points": np.array([[5, 0], [20, 1]])}])
def test_survives_json_and_pickle(settings):
    phi = Relevance(**settings).fit(B)
    saved = json.loads(json.dumps(phi.to_dict(), allow_nan=False))
    for copy in (Relevance.from_dict(saved), pickle.loads(pickle.dumps(phi)), clone(phi).fit(B)):
        assert_array_equal(copy(A), phi(A))
        assert (copy.describe(), copy.rare_bounds_) == (phi.describe(), phi.rare_bounds_)
        assert copy.to_dict() == saved


def test_keeps_shapes_and_ignores_the_index():
    series = pd.Series(A).sample(frac=1, random_state=0)
    phi = Relevance().fit(series)
    assert_array_equal(phi(series), Relevance().fit(A)(series.to_numpy()))
    assert phi(A.reshape(3, 4)).shape == (3, 4)
    assert_array_equal(phi([np.nan, np.inf]), [np.nan, 1])


@pytest.mark.parametrize(
    ("settings", "y", "message"),
    [
        *(({"method": method}, [4, 4, 4], "constant") for method in METHODS),
        ({}, [1, np.nan, 3], "1 missing"),
        ({}, pd.Series([1, None, 3], dtype="Int64"), "1 missing"),
        ({}, ["a", "b"], "numbers only"),
        ({}, [], "non-empty"),
        ({"method": "kde"}, A, "boxplot, adjusted, density"),
        ({"tail": "upper"}, A, "both, high, low"),
        ({"threshold": 80}, A, "at most 1"),
        ({"points": [(1, 0)]}, A, "two or more"),
        ({"points": [(1, 0), (2, 1, 0)]}, A, "two or more"),
        ({"points": [(2, 0), (1, 1)]}, A, "increasing"),
        ({"points": [(1, 0), (2, 5)]}, A, "from 0 to 1"),
        ({"points": [(1, 0), (2, 1)], "tail": "low"}, A, "no effect"),
    ],
)
def test_bad_input(settings, y, message):
    with pytest.raises(InputError, match=message):
        Relevance(**settings).fit(y)


def test_must_be_fitted():
    with pytest.raises(NotFittedError):
        Relevance()(A)


@pytest.mark.parametrize(
    "check",
    [
        estimator_checks.check_no_attributes_set_in_init,
        estimator_checks.check_parameters_default_constructible,
        estimator_checks.check_get_params_invariance,
        estimator_checks.check_set_params,
    ],
)
def test_estimator_conventions(check):
    """The other checks call fit(X, y), and a relevance has no X."""
    check("Relevance", Relevance())

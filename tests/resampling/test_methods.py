"""Each method's own definition: sizes, and where new rows lie."""

import numpy as np
import pandas as pd
import pytest
from numpy.testing import assert_allclose, assert_array_equal

from tailwise.metrics import Relevance
from tailwise.resampling import SMOGN, WERCS, GaussianNoise, RandomOverSampler, RandomUnderSampler, SmoteR
from tailwise.resampling.neighbours import Neighbourhood
from tailwise.resampling.smote import smote_classes
from tailwise.runtime.errors import InputError

# 10 low, 120 common and 20 high rows.
Y = np.r_[np.linspace(-110, -100, 10), np.linspace(-1, 1, 120), np.linspace(100, 110, 20)]
X = np.column_stack([Y / 10, np.random.default_rng(0).normal(size=150)])
TAILS = Relevance(points=[(-50, 1), (0, 0), (50, 1)])


def sizes(y):
    return np.histogram(y, [-np.inf, -50, 50, np.inf])[0].tolist()


def with_rare(rows, targets, common=30):
    """A table whose last rows are rare under TAILS."""
    rows = np.asarray(rows, dtype=float)
    return np.vstack([np.zeros((common, rows.shape[1])), rows]), np.r_[np.zeros(common), targets]


@pytest.mark.parametrize("method", [SmoteR, GaussianNoise, SMOGN])
@pytest.mark.parametrize(
    ("settings", "expected"),
    [
        ({}, [50, 50, 50]),
        ({"sizes": "extreme"}, [95, 8, 47]),
        ({"over_percent": 200, "under_percent": 50}, [30, 30, 60]),
        ({"over_percent": 500, "under_percent": 300}, [60, 120, 120]),
        ({"over_percent": 50}, [15, 120, 30]),
        ({"under_percent": 200}, [10, 60, 20]),
    ],
)
def test_sizes_with_new_rows(method, settings, expected):
    sampler = method(TAILS, random_state=0, **settings)
    assert sizes(sampler.fit_resample(X, Y)[1]) == expected
    uses = np.bincount(sampler.origin_, minlength=150)
    assert np.ptp(uses[:10]) <= 1 and np.ptp(uses[130:]) <= 1 and uses[10:130].max() == 1


@pytest.mark.parametrize(
    ("method", "settings", "expected"),
    [
        (RandomUnderSampler, {}, [10, 30, 20]),
        (RandomUnderSampler, {"sizes": "extreme"}, [10, 1, 20]),
        (RandomUnderSampler, {"under_percent": 200}, [10, 60, 20]),
        (RandomOverSampler, {}, [70, 120, 80]),
        (RandomOverSampler, {"sizes": "extreme"}, [1450, 120, 740]),
        (RandomOverSampler, {"over_percent": 200}, [30, 120, 60]),
    ],
)
def test_sizes_with_copies(method, settings, expected):
    X_new, y_new = method(TAILS, random_state=0, **settings).fit_resample(X, Y)
    assert sizes(y_new) == expected
    assert set(y_new) >= {*Y[:10], *Y[130:]} and len(set(y_new)) == 30 + expected[1]
    assert_array_equal(X_new[:, 0], y_new / 10)


def test_the_threshold_decides_what_is_rare():
    y = np.arange(101.0)
    ramp = Relevance(points=[(0, 0), (100, 1)])
    assert len(RandomUnderSampler(ramp, threshold=0.5, under_percent=1).fit_resample(y[:, None], y)[1]) == 52


@pytest.mark.parametrize(("under", "common"), [(50, 45), (100, 0)])
def test_wercs_removes_without_replacement_and_copies_by_relevance(under, common):
    y = np.where(np.abs(Y) < 50, 0, Y)
    low, middle, high = sizes(WERCS(TAILS, under_percent=under, random_state=0).fit_resample(X, y)[1])
    assert (middle, low + high) == (common, 30 + 75)


def test_wercs_follows_phi_unless_given_a_threshold():
    y = np.repeat([0.0, 25, 50], 1000)
    for threshold, expected in ((None, [1000, 2000, 3000]), (0.8, [1000, 1000, 4000])):
        sampler = WERCS(TAILS, threshold=threshold, over_percent=100, under_percent=0, random_state=0)
        counts = np.unique(sampler.fit_resample(y[:, None], y)[1], return_counts=True)[1]
        assert_allclose(counts, expected, atol=100)


def test_smoter_interpolates_all_features_and_the_target_alike():
    data = with_rare([[-4, 10, 3], [2, 30, 3]], [100, 160])
    X_new, y_new = SmoteR(TAILS, over_percent=1000, random_state=0).fit_resample(*data)
    along = (y_new[32:] - 100) / 60
    assert len(set(along)) == 20 and along.min() > 0 and along.max() < 1
    assert_allclose(X_new[32:], [-4, 10, 3] + along[:, None] * [6, 20, 0])
    assert X_new[32:, 0].min() < 0


def test_equal_rows_get_the_mean_target():
    _, y_new = SmoteR(TAILS, over_percent=300, random_state=0).fit_resample(*with_rare([[1], [1]], [100, 102]))
    assert_array_equal(y_new[32:], [101] * 6)


def test_smoter_weighs_targets_by_mixed_distance():
    data = with_rare([[0, 3], [10, 8]], [100, 200])
    X_new, y_new = SmoteR(TAILS, over_percent=2000, categorical=[1], random_state=0).fit_resample(*data)
    number, level = X_new[32:].T
    first, second = np.hypot(number / 10, level != 3), np.hypot(1 - number / 10, level != 8)
    assert set(level) == {3, 8}
    assert_allclose(y_new[32:], (second * 100 + first * 200) / (first + second))


def test_smoter_stays_among_the_k_nearest():
    data = with_rare([[0], [1], [50], [51]], [100] * 4)
    for k, crosses in ((1, False), (3, True)):
        X_new, _ = SmoteR(TAILS, k=k, over_percent=2000, random_state=0).fit_resample(*data)
        assert ((X_new > 1) & (X_new < 50)).any() == crosses


def test_gaussian_noise_follows_the_partition():
    rows = np.array([[-10, 0], [0, 0], [5, 0], [30, 1]])
    X, y = with_rare(rows, [100, 110, 120, 170])
    sampler = GaussianNoise(TAILS, over_percent=100_000, categorical=[False, True], random_state=0)
    X_new, y_new = sampler.fit_resample(X, y)
    seeds = sampler.origin_[34:]
    assert np.std(X_new[34:, 0] - X[seeds, 0]) == pytest.approx(0.1 * rows[:, 0].std(ddof=1), rel=0.05)
    assert np.std(y_new[34:] - y[seeds]) == pytest.approx(0.1 * y[30:].std(ddof=1), rel=0.05)
    assert X_new[34:, 1][seeds == 33].mean() == pytest.approx(0.25, abs=0.05)


def test_noise_keeps_an_amount_from_turning_negative():
    sampler = GaussianNoise(TAILS, over_percent=5000, random_state=0)
    assert sampler.fit_resample(*with_rare([[0], [1]], [60, 1e6]))[1][30:].min() > 0


def test_smogn_interpolates_near_neighbours_and_perturbs_far_ones():
    line = np.array([0, 1, 40, 41, 100.0])
    sampler = SMOGN(TAILS, k=1, over_percent=20_000, random_state=0)
    X_new, y_new = sampler.fit_resample(*with_rare(line[:, None], 100 + line))
    far = sampler.origin_ == 34
    near = (sampler.origin_ >= 30) & ~far
    assert_allclose(y_new[near], 100 + X_new[near, 0])
    assert np.std(X_new[far]) == pytest.approx(0.02 * line.std(ddof=1), rel=0.2)


def test_integers_widen_only_when_they_must():
    frame = pd.DataFrame({"count": np.arange(150), "code": np.arange(150) % 3 * 10})
    X_new, y_new = SmoteR(TAILS, categorical=["code"], random_state=0).fit_resample(frame, Y.astype(int))
    assert X_new.dtypes.tolist() == ["float64", "int64"] and y_new.dtype == float
    assert set(X_new["code"]) == {0, 10, 20} and (X_new["count"] % 1).any()


def test_dates_lie_between_their_parents():
    frame = pd.DataFrame({"day": pd.date_range("2024-01-01", periods=150), "number": np.arange(150.0)})
    X_new, _ = SmoteR(TAILS, random_state=0).fit_resample(frame, Y)
    assert_allclose((X_new["day"] - frame["day"][0]) / pd.Timedelta(days=1), X_new["number"], atol=1e-4)


@pytest.mark.parametrize("levels", [3, 500])
def test_neighbours_and_medians_match_plain_heom(levels):
    rng = np.random.default_rng(0)
    rows = np.column_stack([rng.normal(size=(200, 2)) * [1, 1000], rng.integers(levels, size=200)])
    scaled = rows[:, :2] / np.ptp(rows[:, :2], axis=0)
    heom = np.sqrt(((scaled[:, None] - scaled) ** 2).sum(axis=2) + (rows[:, None, 2] != rows[:, 2]))
    space, every = Neighbourhood(rows, np.array([False, False, True])), np.arange(200)
    assert_array_equal(np.sort(space.nearest(every, 5)), np.sort(np.argsort(heom)[:, 1:6]))
    assert_allclose(space.distances(every, every[::-1]), heom[every, every[::-1]])
    assert_allclose(space.median_distances(every, rng), np.median(heom, axis=1))


def test_sampled_medians_are_close():
    rng = np.random.default_rng(0)
    rows, some = rng.random((3000, 5)), np.arange(50)
    exact = np.median(np.linalg.norm(rows[some, None] - rows, axis=2), axis=1)
    assert_allclose(Neighbourhood(rows, np.zeros(5, dtype=bool)).median_distances(some, rng), exact, rtol=0.06)


def test_a_duplicate_row_is_not_its_own_neighbour():
    every = np.arange(20)
    assert (Neighbourhood(np.ones((20, 1)), np.array([False])).nearest(every, 3) != every[:, None]).all()


def test_smote_classes_with_tiny_and_absent_classes():
    rng = np.random.default_rng(0)
    labels = np.array([0] * 96 + [1] * 3 + [3])
    X = np.column_stack([labels * 10 + rng.random(100), rng.choice([2, 7], 100), rng.random(100)]).astype("f")
    X[::2, 2] = np.nan
    arguments = (X, labels, np.array([0, 20, 5, 4]), np.array([False, True, False]), 0)
    X_new, labels_new, origin = smote_classes(*arguments)
    assert X_new.dtype == np.float32 and np.bincount(labels_new).tolist() == [96, 23, 0, 5]
    assert_array_equal(X_new[:100], X)
    assert_array_equal(labels_new, labels[origin])
    assert_array_equal(X_new[:, 0] // 10, labels_new)
    assert_array_equal(np.isnan(X_new), np.isnan(X[origin]))
    assert set(X_new[:, 1]) == {2, 7} and len(set(X_new[labels_new == 1, 0])) == 23
    assert_array_equal(X_new[labels_new == 3], X[[99] * 5])
    assert_array_equal(smote_classes(*arguments)[0], X_new)


@pytest.mark.parametrize(
    ("sampler", "features", "message"),
    [
        (SmoteR(k=0), X, "k must be"),
        (SMOGN(noise=-1), X, "noise must be"),
        (SmoteR(sizes="even"), X, "balance, extreme"),
        (SmoteR(sizes="extreme", over_percent=100), X, "only one"),
        (RandomUnderSampler(under_percent=0), X, "above 0"),
        (WERCS(under_percent=150), X, "at most 100"),
        (SmoteR(categorical=["colour"]), X, "not a column"),
        (SmoteR(), X * [1, np.inf], r"infinite.*\[1\]"),
        (SmoteR(), pd.DataFrame({"tags": [["a"]] * 150}), "'tags' holds lists"),
    ],
)
def test_bad_settings(sampler, features, message):
    with pytest.raises(InputError, match=message):
        sampler.fit_resample(features, Y)


def test_extreme_oversampling_refuses_to_exhaust_memory():
    y = np.r_[np.zeros(50_000), 1]
    with pytest.raises(InputError, match="2,500,000,000 copies"):
        RandomOverSampler(sizes="extreme").fit_resample(y[:, None], y)

"""A straight line is followed beyond the training rows, and nothing else is."""

import numpy as np
import pandas as pd
import pytest

from tailwise import BinnedRegressor
from tailwise.ensembles.binned.layers import trend_notes
from tailwise.runtime import storage

RNG = np.random.default_rng(0)
X, NOISE = RNG.uniform(0, 10, (600, 3)), RNG.normal(size=600)


def fitted(X, y, regressor="ridge", bins=1, **more):
    return BinnedRegressor(regressor, "logistic", max_bins=bins, cv=2).fit(X, y, **more)


def along_the_first(*values):
    return np.array([[value, 5, 5] for value in values], float)


def test_a_linear_target_of_long_tailed_features_is_met_exactly(tmp_path):
    rows = np.random.default_rng(1).lognormal(sigma=1.5, size=(5000, 3))
    y = rows @ [3, -2, 1]
    model = fitted(rows[:300], y[:300] + 0.01 * NOISE[:300], bins=2)
    assert np.sqrt(np.mean((model.predict(rows) - y) ** 2)) < 0.1
    storage.save(model.model_, tmp_path / "model.zip")
    np.testing.assert_array_equal(storage.load(tmp_path / "model.zip").predict(rows)["prediction"], model.predict(rows))


@pytest.mark.parametrize(("regressor", "bins"), [("lightgbm", 1), ("ridge_ramps", 3)])
def test_only_the_straight_column_is_followed(regressor, bins):
    table = pd.DataFrame(X, columns=["straight", "levelling", "idle"])
    model = fitted(table, 3 * X[:, 0] + 10 * np.tanh(X[:, 1] / 3) + NOISE / 2, regressor, bins)
    rows = pd.DataFrame([[30, 5, 5], [5, 1e9, 1e9]], columns=table.columns)
    np.testing.assert_allclose(model.predict(rows), [99.3, 25], atol=3)
    (note,) = trend_notes(model.model_)
    assert [name for name in table if f"'{name}'" in note] == ["straight"]


def test_a_noisy_line_stops_soon_and_a_wild_cell_is_read_as_the_end_of_the_range():
    model = fitted(X, X[:, 0] + 4 * NOISE)
    near, far, further = model.predict(along_the_first(20, 50, 100))
    assert near == pytest.approx(20, abs=3)
    assert far == further < 35
    ends = along_the_first(X[:, 0].min(), X[:, 0].max())
    np.testing.assert_allclose(model.predict(along_the_first(-1e12, 1e12)), model.predict(ends))


def test_noise_has_no_trend():
    assert not trend_notes(fitted(X, NOISE).model_)


def test_an_amount_is_not_followed_below_zero():
    assert fitted(X, 20 + 2 * X[:, 0] + 3 * NOISE).predict(along_the_first(-30)) == 0


def test_the_line_is_that_of_the_rows_with_weight():
    heavy = np.arange(600) % 2 == 0
    model = fitted(X, np.where(heavy, 2, -2) * X[:, 0] + NOISE / 100, sample_weight=heavy.astype(float))
    assert model.predict(along_the_first(100)) == pytest.approx(200, abs=1)


def test_a_trend_over_a_few_months_goes_on_into_the_next_year():
    days = np.r_[RNG.integers(150, size=600), 300]
    table = pd.DataFrame({"day": (np.datetime64("2024-06-01") + days).astype(str)})
    model = fitted(table[:-1], 50 + days[:-1] / 5 + NOISE, "lightgbm")
    assert model.predict(table[-1:]) == pytest.approx(110, abs=3)


@pytest.mark.parametrize("seed", range(5))
def test_columns_that_nearly_equal_ones_determine_do_not_stop_a_fit(seed):
    rng = np.random.default_rng(seed)
    base, apart = rng.normal(size=(2, 200, 4))
    rows = np.hstack([base, base + 1e-3 * apart, apart])
    y = base.sum(axis=1)
    assert fitted(rows, y + 0.01 * NOISE[:200]).score(rows, y) > 0.99

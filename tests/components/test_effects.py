"""Categories of many levels, against the effects that made the targets."""

import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import Ridge
from sklearn.preprocessing import OneHotEncoder

from tailwise import BinnedRegressor
from tailwise.components.effects import shrunk_effects
from tailwise.components.encoders import VIEWS, fit_encoding

SIZES = (800, 250)


def crossed(rows, seed=0):
    rng = np.random.default_rng(seed)
    codes, truth = [rng.integers(size, size=rows) for size in SIZES], [rng.normal(size=size) for size in SIZES]
    return codes, truth, truth[0][codes[0]] + truth[1][codes[1]] + 0.5 * rng.normal(size=rows)


def test_effects_are_as_near_the_truth_as_those_of_a_ridge_that_knows_the_variances():
    codes, truth, y = crossed(4000)
    best = Ridge(0.25).fit(OneHotEncoder(categories=[*map(np.arange, SIZES)]).fit_transform(np.transpose(codes)), y)
    ours = np.concatenate(shrunk_effects(codes, SIZES, y, np.ones(len(y))))
    assert np.std(ours - np.concatenate(truth)) < 1.05 * np.std(best.coef_ - np.concatenate(truth))


def test_rows_without_weight_have_no_say_and_the_weights_unit_has_none():
    (codes, _, y), counts = crossed(2000), np.arange(2000) % 4 > 0
    weighted = shrunk_effects(codes, SIZES, np.where(counts, y, 1e3), 7.0 * counts)
    alone = shrunk_effects([own[counts] for own in codes], SIZES, y[counts], np.ones(counts.sum()))
    assert np.concatenate(weighted) == pytest.approx(np.concatenate(alone))


def test_no_training_row_reads_its_own_target():
    (codes, _, y), rng = crossed(4000), np.random.default_rng(1)
    X, y = np.column_stack([rng.normal(size=4000), *codes]), rng.permutation(y)
    Z = fit_encoding(VIEWS["boosted"], X, np.array([0, *SIZES]), y, 0, None, np.arange(4000), 0).Z
    assert Z.shape[1] == 1 + 2 * 4
    assert np.abs(np.corrcoef(y, Z.T)[0, 1:]).max() < 0.06


def test_a_linear_learner_matches_one_hot_ridge_beside_a_strong_number():
    (codes, _, y), size = crossed(8000), np.random.default_rng(1).normal(size=8000)
    X, y = pd.DataFrame({"shop": codes[0], "item": codes[1]}).astype(str).radd("no. "), y + 3 * size
    Z = np.column_stack([OneHotEncoder(sparse_output=False).fit_transform(X), size])
    ridge = Ridge().fit(Z[:5000], y[:5000]).predict(Z[5000:])
    X["size"] = size
    ours = BinnedRegressor("ridge", max_bins=1, cv=2).fit(X[:5000], y[:5000]).predict(X[5000:])
    assert np.std(ours - y[5000:]) < 1.03 * np.std(ridge - y[5000:])

import numpy as np
import pytest

from tailwise.components.balancers import BALANCERS
from tailwise.components.training import Training

COUNTS = np.array([90, 9, 1])


def training():
    rng = np.random.default_rng(0)
    Z = np.column_stack([rng.normal(size=100), rng.integers(3, size=100)]).astype(np.float32)
    categorical = np.array([False, True])
    return Training(Z, np.repeat([0, 1, 2], COUNTS), 3, None, np.arange(100), categorical, categorical, 0)


def shares(rows):
    counts = np.bincount(rows.y, rows.weight)
    return counts / counts.sum()


@pytest.mark.parametrize("name", [name for name in BALANCERS if name != "none"])
def test_classes_become_even_and_categories_stay_known(name):
    balanced = BALANCERS[name].apply(training(), None)
    np.testing.assert_allclose(shares(balanced), 1 / 3)
    assert set(balanced.Z[:, 1]) <= {0, 1, 2}
    np.testing.assert_array_equal(training().y[balanced.units], balanced.y)


@pytest.mark.parametrize("name", BALANCERS)
@pytest.mark.parametrize("level", [None, 200])
def test_the_correction_restores_the_true_shares(name, level):
    corrected = shares(BALANCERS[name].apply(training(), level)) * BALANCERS[name].correction(COUNTS, level)
    np.testing.assert_allclose(corrected / corrected.sum(), COUNTS / 100)


def test_a_level_is_a_percentage_of_growth():
    assert np.bincount(BALANCERS["smote"].apply(training(), 200).y).tolist() == [90, 27, 3]

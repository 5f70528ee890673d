import numpy as np
import pytest

from tailwise.components.encoders import VIEWS, fit_encoding


def encode(view, X, cardinalities, y, units=None):
    units = np.arange(len(y)) if units is None else units
    return fit_encoding(VIEWS[view], np.asarray(X, float), np.array(cardinalities), y, 0, None, units, 0)


def test_a_rows_target_mean_never_comes_from_its_own_unit():
    units = np.repeat(np.arange(100), 4)
    y = np.random.default_rng(0).normal(size=100)[units]
    encoded = encode("forest", units[:, None], [100], y, units)
    assert not encoded.Z.any()
    assert np.corrcoef(encoded.encoding.compute(units[:, None].astype(float))[:, 0], y)[0, 1] > 0.99


@pytest.mark.parametrize("view", VIEWS)
def test_large_and_tiny_numbers_stay_apart_and_finite(view):
    steps = np.arange(50.0)
    Z = encode(view, np.column_stack([1.7e12 + steps, steps * 1e-60, steps * 1e200]), [0, 0, 0], steps).Z
    assert np.isfinite(Z).all()
    assert (np.diff(Z, axis=0) > 0).all()


def test_a_stray_value_cannot_carry_a_linear_model_off():
    encoded = encode("dense", np.arange(100.0)[:, None], [0], np.arange(100.0))
    assert encoded.Z.max() < encoded.encoding.compute(np.array([[1e9]]))[0, 0] < 2.1 * encoded.Z.max()

"""What a model can tell of its own insides."""

from dataclasses import replace
from pathlib import Path

import numpy as np
import pytest

from tailwise.components.encoders import VIEWS, fit_encoding
from tailwise.runtime import storage
from tailwise.runtime.about import About
from tailwise.runtime.layers import Fitted
from tailwise.runtime.learners.boosters import LightGBM, XGBoost
from tailwise.runtime.learners.kernels import Halves
from tailwise.runtime.learners.members import Sum
from tailwise.tracking.environment import requirements

KEPT = sorted(Path(__file__).with_name("kept").glob("*.zip"))


def test_requirements_include_the_libraries_of_learners_inside_others():
    nested = Sum([Halves(np.ones(1), 0.0, LightGBM(b"", False), Sum([XGBoost(b"", False)]))])
    model = replace(storage.load(KEPT[0]), root=Fitted((), nested))
    names = {line.partition("==")[0].removesuffix("-cpu") for line in requirements(model, "skops")}
    assert names == {"mlflow-skinny", "numpy", "pandas", "scipy", "lightgbm", "xgboost"}


@pytest.mark.parametrize("view", VIEWS)
def test_an_output_of_an_encoding_moves_only_with_its_source_column(view):
    rng = np.random.default_rng(0)
    X = np.column_stack([rng.integers(3, size=400), rng.normal(size=400), rng.integers(40, size=400), rng.random(400)])
    X[::9, 1] = np.nan
    encoding = fit_encoding(VIEWS[view], X, np.array([3, 0, 40, 0]), X[:, 3], 0, None, np.arange(400), 0).encoding
    for column in range(4):
        changed = np.where(np.arange(4) == column, X[::-1], X)
        same = np.isclose(encoding.compute(changed), encoding.compute(X), equal_nan=True).all(axis=0)
        assert set(encoding.sources[~same]) == {column}


@pytest.mark.parametrize("path", KEPT, ids=lambda path: path.stem)
def test_what_earlier_models_say_about_themselves_is_declared(path):
    assert {"task", "target"} <= set(storage.load(path).about) <= set(About.__annotations__)

"""Levels and gaps that a learner never met read as a typical row."""

import numpy as np
import pandas as pd
import pytest
from sklearn.tree import DecisionTreeRegressor

from tailwise.components.learners import as_learner
from tailwise.data.arrays import dataset_from_arrays
from tailwise.ensembles.domain import fit_domain
from tailwise.parts.fitting import Fitter
from tailwise.parts.kinds import Expert
from tailwise.parts.problem import Problem
from tailwise.runtime.graph import evaluate

FEW_TREES = {"name": "few", "base": "random_forest", "params": {"trees": 20}}
ONE_OF_EACH_VIEW = ["lightgbm", "xgboost", FEW_TREES, "ridge", "ridge_ramps", DecisionTreeRegressor(max_depth=3)]
ROWS = 600


def fitted(X, y, learner, **part):
    """A function from new rows to the answers of one expert, which saw the first `ROWS` rows."""
    dataset = dataset_from_arrays(X, y, task="regression")
    problem = Problem.of(dataset, [(np.arange(ROWS), np.arange(ROWS - 5, len(y)))], 0)
    learner = as_learner(learner, classifies=False)
    result = Fitter(problem)(Expert(0, learner, **part))
    np.testing.assert_allclose(evaluate(result.model, dataset.X[ROWS - 5 :]), result.predictions, atol=1e-4)
    return lambda rows: evaluate(result.model, dataset.schema.matrix(rows))[:, 0]


@pytest.mark.parametrize("learner", ONE_OF_EACH_VIEW, ids=str)
@pytest.mark.parametrize("levels", [1, 3, 30])
def test_a_new_level_is_typical_and_an_empty_cell_keeps_its_meaning(learner, levels):
    rng = np.random.default_rng(0)
    kind = np.array([f"k{at}" for at in rng.integers(levels, size=ROWS + 1)], object)
    kind[rng.random(ROWS + 1) < 0.3], kind[-1] = None, "late"
    y = 100.0 * pd.isna(kind) + rng.normal(size=ROWS + 1)
    answers = fitted(pd.DataFrame({"kind": kind}), y, learner)({"kind": ["new", "late", None]})
    np.testing.assert_allclose(answers, [0, 0, 100], atol=6)


@pytest.mark.parametrize("learner", ONE_OF_EACH_VIEW, ids=str)
def test_a_first_gap_is_typical_in_every_kind_of_column(learner):
    rng = np.random.default_rng(0)
    x, days, kind = rng.uniform(0, 100, ROWS), rng.integers(3000, size=ROWS), rng.integers(3, size=ROWS)
    words = rng.integers(5, 26, size=ROWS)
    remarks = [" ".join(rng.choice(["big", "old", "red", "new"], count)) for count in words]
    tables = [(x, x), (np.datetime64("2010-01-01") + days, days / 30), (remarks, 5.0 * words - 25)]
    for cells, y in [*tables, (np.array(list("abc"))[kind], 50.0 * kind)]:
        answer = fitted(pd.DataFrame({"c": cells}), y + rng.normal(size=ROWS), learner)({"c": [None]})
        assert answer[0] == pytest.approx(50, abs=20)


@pytest.mark.parametrize("learner", ONE_OF_EACH_VIEW[:-1], ids=str)
@pytest.mark.parametrize("as_levels", [False, True])
def test_a_gap_that_only_another_bin_had_is_typical_for_an_expert(learner, as_levels):
    rng = np.random.default_rng(0)
    x = rng.integers(3, size=ROWS) * 50.0 if as_levels else rng.uniform(0, 100, ROWS)
    y = x + rng.normal(size=ROWS)
    cells = np.array([f"k{at}" for at in x], object) if as_levels else x.copy()
    cells[:60], y[:60] = np.nan, 1000
    answer = fitted(pd.DataFrame({"c": cells}), y, learner, cuts=(ROWS - 60,), only=0)({"c": [None]})
    assert answer[0] == pytest.approx(50, abs=10)


def test_a_new_level_is_unfamiliar_though_it_reads_as_typical():
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"kind": rng.choice(np.array(["a", "b", None]), 200), "x": rng.normal(size=200)})
    dataset = dataset_from_arrays(X, X["x"], task="regression")
    domain = fit_domain(Problem.of(dataset, [], 0))
    rows = dataset.schema.matrix({"kind": ["a", None, "new"], "x": [0, 0, 0]})
    assert (domain.novelty(rows) > 1).tolist() == [False, False, True]

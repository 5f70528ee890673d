"""Parts that read other parts, and columns that share their parts."""

from dataclasses import replace

import numpy as np
import pytest

from tailwise.components.learners import REGRESSORS
from tailwise.data.arrays import dataset_from_arrays
from tailwise.data.splits import make_folds
from tailwise.ensembles.columns import Column
from tailwise.parts.kinds import Expert
from tailwise.parts.problem import Problem
from tailwise.parts.resources import Resources, running
from tailwise.runtime.layers import Clipped, Corrected


def fit(runner, parts):
    runner.drive(step for step in [parts])
    return runner.out_of_fold(parts)


@pytest.mark.parametrize("jobs", [1, 2])
def test_a_part_is_fitted_on_anothers_out_of_fold_predictions(jobs, tmp_path):
    X = np.random.default_rng(0).uniform(-1, 1, (400, 2))
    y = X[:, 0] * X[:, 1]
    dataset = dataset_from_arrays(X, y, task="regression")
    problem = Problem.of(dataset, make_folds(dataset, 3, 0), 0)
    first, alone = (tuple(Expert(fold, REGRESSORS[name]) for fold in range(3)) for name in ("kernel", "ridge"))
    second = [replace(part, reads=first) for part in alone]
    for fits in (9, 0):  # the second time, each is found on disk under a key of its own
        with running(problem, Resources(jobs, folder=tmp_path, cap=10**8)) as runner:
            errors = [np.mean((fit(runner, parts) - y) ** 2) / y.var() for parts in (first, alone, second)]
        assert (runner.fits, errors[1] > 0.9, errors[2] < 0.05) == (fits, True, True)


def test_two_layers_of_one_gate_are_two_columns():
    def key(factors, high):
        plan = Clipped([Corrected([Expert(0, REGRESSORS["ridge"])], np.array(factors))], 0.0, high)
        return Column(None, [plan], np.zeros((1, 1))).key

    assert len({key([1, 2], 1.0), key([1, 2], 1.0), key([2, 1], 1.0), key([1, 2], 0.5)}) == 3

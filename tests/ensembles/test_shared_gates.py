"""One fine grid, and gates that are fitted once for every layer."""

import numpy as np
import pytest
from sklearn.model_selection import TimeSeriesSplit

from tailwise import BinnedRegressor, FederatedRegressor, InputError
from tailwise.components.discretizers import DISCRETIZERS
from tailwise.components.grid import fine_cuts
from tailwise.components.learners import SHARED_GATES
from tailwise.data.arrays import dataset_from_arrays
from tailwise.data.splits import make_folds
from tailwise.ensembles.task import regression_task
from tailwise.parts.problem import Problem
from tailwise.parts.resources import Resources, running
from tailwise.runtime import storage

TARGETS = {
    "heavy": lambda rng, rows: rng.pareto(1.2, rows),
    "mostly zero": lambda rng, rows: rng.lognormal(size=rows) * (rng.random(rows) < 0.1),
    "capped": lambda rng, rows: rng.normal(size=rows).clip(max=0.5),
    "counts": lambda rng, rows: rng.poisson(3, rows).astype(float),
}


def product(rows, seed=0):
    """Ridge sees only the last column's part in the target, and a gate the product too."""
    rng = np.random.default_rng(seed)
    X = rng.uniform(-1, 1, (rows, 3))
    return X, np.exp(2 * X[:, 0] * X[:, 1] + 0.5 * X[:, 2] + 0.1 * rng.normal(size=rows))


def binned(gate, regressor="ridge", **params):
    defaults = {"balancing": "none", "discretizer": "kmeans", "max_bins": 5, "cv": 3, "literal": True}
    return BinnedRegressor(regressor, gate, **defaults | params)


@pytest.mark.parametrize("rows", [12, 300, 30_000])
@pytest.mark.parametrize("target", TARGETS)
def test_the_grid_splits_no_tie_isolates_atoms_and_ignores_the_unit(target, rows):
    y = np.sort(TARGETS[target](np.random.default_rng(1), rows))
    cuts = np.array(fine_cuts(y), int)
    assert len(cuts) < 64 and (y[cuts - 1] < y[cuts]).all() and fine_cuts(1000 * y + 7) == tuple(cuts)
    values, sizes = np.unique(y, return_counts=True)
    for atom in values[sizes > rows / 4]:
        assert {np.searchsorted(y, atom), np.searchsorted(y, atom, "right")} <= {0, *cuts, rows}
    if (target, rows) == ("heavy", 30_000):
        assert rows - cuts[-1] == 3 and cuts[0] < cuts[len(cuts) // 2] - cuts[len(cuts) // 2 - 1]


@pytest.mark.parametrize("gate", SHARED_GATES)
def test_a_gate_learns_and_its_saved_layers_answer_alike_alone_or_in_a_batch(gate, tmp_path):
    (X, y), (fresh, truth) = product(700), product(1000, seed=1)
    model = binned(gate).fit(X, y)
    assert model.scores_["r2"] > 0.6 and model.score(fresh, truth) == pytest.approx(model.scores_["r2"], abs=0.15)
    storage.save(model.model_, tmp_path / "model.zip")
    saved = storage.load(tmp_path / "model.zip")
    alone = [saved.predict(fresh[[at]])["prediction"][0] for at in range(5)]
    np.testing.assert_allclose(alone, model.predict(fresh)[:5], rtol=1e-9)
    bins = model.explain(fresh[:1])["members"][0]["bins"]
    assert sum(at["probability"] for at in bins) == pytest.approx(1)


@pytest.mark.parametrize("gate", SHARED_GATES)
def test_no_stage_leaks_a_shuffled_target(gate):
    """One tree that remembers every row is the first stage most apt to hand a fold's targets on."""
    X, y = product(900)
    memory = {"name": "memory", "base": "extra_trees", "params": {"trees": 1, "leaf": 1}}
    y = np.random.default_rng(2).permutation(y)
    layers = binned(gate, memory).fit(X, y).meta_features_
    assert layers.apply(lambda column: abs(np.corrcoef(column, y)[0, 1])).max() < 3.3 / np.sqrt(len(y))


def test_every_discretizer_bin_count_and_balancing_shares_the_same_fits():
    dataset = dataset_from_arrays(*product(400), task="regression")
    problem = Problem.of(dataset, make_folds(dataset, 3, 0), 0)
    builder, keys, fits = regression_task(dataset, problem, None).columns, set(), set()
    with running(problem, Resources(1)) as runner:
        for discretizer in [*DISCRETIZERS, [1, 2, 3, 4]]:
            for balancing in ("none", "class_weight"):
                choices = binned("grid_forest_stacked", discretizer=discretizer, balancing=balancing).get_params()
                grown = runner.drive(builder.grow(runner, builder.design(choices)))
                assert len(grown.columns) == 5
                keys |= {column.key for column in grown.columns.values()}
                fits.add(runner.fits)
    assert len(fits) == 1 and len(keys) > 40


def test_balancing_and_focus_lift_the_answers_and_weights_count():
    X, y = product(600)
    X[:, 1] = 0  # so that the gate is unsure

    def total(weight=None, **params):
        return binned("grid_forest", **params).fit(X, y, weight).meta_features_["layer_5"].mean() / y.mean()

    assert total() == pytest.approx(1, abs=0.04)
    assert min(total(balancing="class_weight"), total(focus=1.0), total(y)) > 1.2


@pytest.mark.parametrize("gate", ["grid_boosted_stacked", "grid_network"])
@pytest.mark.parametrize("rows", [9, 500])
def test_forward_folds_ties_and_a_handful_of_rows(gate, rows):
    X, y = product(rows)
    y = np.where(y > 1, y, 0) * 1e100
    model = binned(gate, cv=TimeSeriesSplit(3)).fit(X, y)
    assert (model.predict(X) >= 0).all() and np.isfinite(model.meta_features_).all(axis=None)
    assert rows < 100 or model.score(X, y) > 0.5


def test_what_a_shared_gate_cannot_do_is_refused():
    with pytest.raises(InputError, match="balancing none or class_weight"):
        binned("grid_forest", balancing="smote").fit(*product(50))
    with pytest.raises(InputError, match="one gate for all bins"):
        FederatedRegressor("ridge", "grid_forest", balancing="none").fit(*product(50))

import itertools

import numpy as np
import pytest
from scipy.optimize import minimize

from tailwise import Relevance
from tailwise.ensembles.binned.weighting import (
    WEIGHTINGS,
    Loss,
    convex,
    cross_fit,
    dynamic,
    greedy,
    simplex_least_squares,
)
from tailwise.metrics.objectives import regression_objective


def problem(seed, metric="r2", rows=300):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(size=rows)
    columns = np.abs(y * rng.uniform(0.6, 1.2, (5, 1)) + rng.normal(size=(5, rows)) * rng.uniform(0.3, 2, (5, 1)))
    weight = rng.uniform(0.2, 3, rows) if seed % 2 else None
    return columns, Loss(regression_objective(metric, Relevance().fit(y)), y, weight, seed)


@pytest.mark.parametrize(
    ("name", "metric", "seed"), list(itertools.product(WEIGHTINGS, ["r2", "sera", "mae", "spearman", "f1"], range(2)))
)
def test_weights_lie_on_the_simplex_and_do_no_worse_than_any_column(name, metric, seed):
    columns, loss = problem(seed, metric)
    weights = WEIGHTINGS[name](columns, loss)
    for row in (weights.values, *getattr(weights, "table", [])):
        assert row.min() >= 0
        assert row.sum() == pytest.approx(1)
    assert loss(weights.apply(columns[:, :, None])[:, 0])[0] <= loss(columns).min() + 1e-6


def test_columns_whose_errors_last_a_whole_span_get_more_even_weights():
    rng, spans = np.random.default_rng(0), np.arange(6000) // 500
    y = rng.normal(size=6000)
    objective = regression_objective("r2", Relevance().fit(y))
    draws = [y + (2 * rng.normal(size=12) + rng.normal(size=(6, 12)))[:, spans] for _ in range(10)]
    by_row, by_span = (
        np.var([greedy(columns, Loss(objective, y, None, 0, spans=at)).values for columns in draws])
        for at in (None, spans)
    )
    assert by_span < 0.7 * by_row  # equal weights are the true best


@pytest.mark.parametrize("seed", range(6))
def test_least_squares_matches_a_general_solver(seed):
    columns, loss = problem(seed)
    weight = loss.row_weights()

    def error(weights):
        return np.average((weights @ columns - loss.y) ** 2, weights=weight)

    sums_to_one = {"type": "eq", "fun": lambda weights: weights.sum() - 1}
    reference = minimize(error, np.full(5, 0.2), bounds=[(0, 1)] * 5, constraints=sums_to_one, tol=1e-12)
    np.testing.assert_allclose(simplex_least_squares(columns, loss.y, weight), reference.x, atol=1e-4)


@pytest.mark.parametrize("scale", [1e-150, 1.0, 1e150])
def test_collinear_and_wild_columns_change_nothing(scale):
    columns, loss = problem(0)
    crowded = np.vstack([columns, columns, columns[:2].mean(axis=0), columns[0] * (1 + 1e-13), columns[1] * 1e9])
    ones = np.ones(len(loss.y))
    alone = simplex_least_squares(columns, loss.y, ones) @ columns
    together = simplex_least_squares(crowded * scale, loss.y * scale, ones) @ crowded
    assert np.mean((together - loss.y) ** 2) <= np.mean((alone - loss.y) ** 2) * (1 + 1e-9)


def test_one_freak_row_does_not_decide_the_sparse_blend():
    _, loss = problem(0, rows=1000)
    columns = loss.y + np.random.default_rng(1).normal(size=(2, 1000)) * [[0.1], [0.5]]
    columns[:, 0] += [60, 40]
    assert convex(columns, loss).values[0] < 0.1
    assert greedy(columns, loss).values[0] > 0.8


def test_a_perfect_column_takes_all_the_weight():
    columns, loss = problem(0)
    assert convex(np.vstack([columns, loss.y]), loss).values.tolist() == [0, 0, 0, 0, 0, 1]


def test_dynamic_weights_use_each_column_where_it_is_good():
    _, loss = problem(0, rows=3000)
    noise = np.random.default_rng(1).normal(0, 0.3, (2, 3000))
    columns = loss.y + noise * [loss.y > 1.5, loss.y <= 1.5]
    errors = [np.std(cross_fit(how, columns, loss, np.arange(3000) % 5) - loss.y) for how in (convex, dynamic)]
    assert errors[1] < 0.8 * errors[0]


def test_cross_fitted_weights_never_see_their_own_block():
    columns, loss = problem(0)
    blocks = np.arange(300) % 3
    spoiled = Loss(loss.objective, np.where(blocks == 0, 100.0, loss.y), None, 0)
    before, after = (cross_fit(convex, columns, at, blocks) for at in (loss, spoiled))
    np.testing.assert_array_equal(before[blocks == 0], after[blocks == 0])
    assert not np.allclose(before[blocks == 1], after[blocks == 1])


@pytest.mark.parametrize("sound", [1, 2])
def test_one_wild_column_does_not_spoil_a_block_with_no_past(sound):
    y = np.random.default_rng(0).normal(size=300)
    columns, blocks = np.array([*[y] * sound, y + 100]), np.arange(300) // 100
    loss = Loss(problem(0)[1].objective, y, None, 0)
    blended = cross_fit(convex, columns, loss, blocks, [blocks < block for block in range(3)])
    np.testing.assert_allclose(blended, y, atol=0.01)

import numpy as np
import pytest

from tailwise.ensembles.genetic import evolve

TARGET = np.array([0.0, 0.25, 0.5, 1.0, 0.8, 0.0])


def distance(individuals):
    return ((individuals - TARGET) ** 2).sum(axis=1)


def test_finds_an_optimum_on_the_boundary():
    best = evolve(distance, 6, seed=0, population=40, generations=150)
    np.testing.assert_allclose(best, TARGET, atol=0.01)


def test_the_seed_alone_decides_the_result():
    first, again, other = (evolve(distance, 6, seed=s, population=10, generations=5) for s in (1, 1, 2))
    np.testing.assert_array_equal(first, again)
    assert not np.array_equal(first, other)


@pytest.mark.parametrize(("genes", "population"), [(1, 2), (2, 3), (5, 20)])
def test_individuals_are_valid_even_when_zero_is_best(genes, population):
    seen = []

    def total(individuals):
        seen.append(individuals.copy())
        return individuals.sum(axis=1)

    best = evolve(total, genes, seed=0, population=population, generations=60, start=np.zeros(genes))
    everyone = np.concatenate(seen)
    assert everyone.dtype == np.float32
    assert everyone.min() >= 0 and everyone.max() <= 1
    assert everyone.any(axis=1).all()
    assert best.sum() == everyone.sum(axis=1).min()


def test_a_start_that_nothing_beats_is_returned():
    best = evolve(lambda w: np.zeros(len(w)), 6, seed=0, population=10, generations=20, start=TARGET)
    np.testing.assert_allclose(best, TARGET)


@pytest.mark.parametrize("bad", [np.inf, np.nan])
def test_undefined_losses_rank_last(bad):
    best = evolve(lambda w: np.where(w[:, 3] > 0.5, bad, distance(w)), 6, seed=0, generations=30)
    assert 0.4 < best[3] <= 0.5


def test_patience_ends_a_run_that_has_stalled():
    calls = []

    def flat(individuals):
        calls.append(len(individuals))
        return np.ones(len(individuals))

    evolve(flat, 3, seed=0, population=10, patience=4)
    assert len(calls) == 5

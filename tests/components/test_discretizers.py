import itertools

import numpy as np
import pytest

from tailwise import InputError
from tailwise.components.discretizers import DISCRETIZERS, Targets, as_discretizer


def cut(name, y, count, min_rows=1, **more):
    y = np.sort(np.asarray(y, float))
    return as_discretizer(name).cut(Targets(y, **({"guide": np.arange(len(y)) ** 2.0} | more)), count, min_rows)


def targets(seed):
    rng = np.random.default_rng(seed)
    y = rng.lognormal(size=rng.integers(60, 900))
    return np.sort([y, np.round(y * 3), y * (rng.random(len(y)) < 0.5)][seed % 3])


@pytest.mark.parametrize(("name", "seed"), list(itertools.product(DISCRETIZERS, range(6))))
def test_bins_are_big_enough_split_no_tie_and_ignore_the_scale(name, seed):
    y = targets(seed)
    for count in (2, 3, 5):
        cuts = cut(name, y, count, 5)
        assert len(cuts) == count - 1
        assert np.diff([0, *cuts, len(y)]).min() >= 5
        assert all(y[at - 1] < y[at] for at in cuts)
        assert cut(name, y * 1e-10, count, 5) == cut(name, y * 7e8 + 3, count, 5) == cuts


@pytest.mark.parametrize("name", DISCRETIZERS)
def test_a_heavy_value_gets_its_own_bin(name):
    y = np.r_[-np.arange(1, 31), np.zeros(40), np.arange(1, 131)]
    assert {30, 70} <= set(cut(name, y, 4))
    assert cut(name, np.abs(y), 2) == (40,)


def test_equal_frequency_and_equal_width():
    y = np.arange(1000) ** 2
    assert cut("frequency", y, 4) == (250, 500, 750)
    np.testing.assert_allclose(y[list(cut("width", y, 4))] / y[-1], [0.25, 0.5, 0.75], atol=0.005)


@pytest.mark.parametrize("seed", range(4))
def test_kmeans_finds_the_best_partition(seed):
    y = np.sort(np.random.default_rng(seed).lognormal(size=25))

    def scatter(cuts):
        return sum(len(part) * part.var() for part in np.split(y, cuts))

    assert cut("kmeans", y, 3) == min(itertools.combinations(range(1, 25), 2), key=scatter)


def test_relevance_cuts_off_each_tail_first():
    assert cut("relevance", np.arange(100), 3, rare_bounds=(4.5, 89.5)) == (5, 90)


def test_supervised_cuts_where_the_features_see_a_step():
    guide = (np.arange(200) >= 160) + np.random.default_rng(0).normal(0, 0.1, 200)
    assert cut("supervised", np.arange(200), 2, guide=guide) == (160,)


def test_own_edges_are_used_in_turn_and_a_value_on_an_edge_falls_below():
    assert cut([10, 50], np.arange(100), 2) == (51,)
    assert cut([10, 50], np.arange(100), 3) == (11, 51)
    assert cut([10, 50, 500], np.arange(100), 4) is None


def test_too_few_values_or_rows_make_no_partition():
    assert cut("frequency", [1, 1, 2, 2], 3) is None
    assert cut("frequency", np.arange(29), 3, 10) is None


@pytest.mark.parametrize("edges", [[], [2, 1], [1, np.nan], ["low"]])
def test_bad_edges_are_refused(edges):
    with pytest.raises(InputError, match="rising order"):
        as_discretizer(edges)

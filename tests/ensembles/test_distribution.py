"""The distribution that is learned around true means, against the laws that made the targets."""

from functools import cache
from itertools import pairwise
from types import SimpleNamespace

import numpy as np
import pytest
from scipy import stats

from tailwise import Relevance
from tailwise.ensembles.columns import OutOfFold
from tailwise.ensembles.predictive.learning import learn
from tailwise.ensembles.predictive.shared_error import shared_error
from tailwise.ensembles.predictive.support import find_support, support_of
from tailwise.evaluation.totals import totals
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.runtime.distribution import layer, shortfall
from tailwise.runtime.spread import Tilt

LAWS = {
    "lognormal": lambda level, years: stats.lognorm(1, scale=level),
    "pareto": lambda level, years: stats.genpareto(0.4, scale=level),
    "student": lambda level, years: stats.t(4, loc=-level),
    "share": lambda level, years: stats.beta(2 * level, 2),
    "count": lambda level, years: stats.poisson(level),
    "grade": lambda level, years: stats.binom(4, level / (1 + level), loc=1),
    "exposed count": lambda level, years: stats.poisson(level * years),
    "exposed amount": lambda level, years: stats.gamma(10 * years, scale=level),
}
KINDS = [*LAWS, "claims", "exposed claims"]
LEVELS = [1e-6, 0.01, 0.2, 0.5, 0.9, 0.99, 0.9999, 1 - 1e-10]


@cache
def learned(kind, rows=4000):
    """A function from the first feature and an exposure to their distribution."""
    rng = np.random.default_rng(0)
    X, exposed = np.c_[rng.normal(size=rows), rng.uniform(0.1, 1, rows)], kind.startswith("exposed")

    def mean(x, years):
        return LAWS[kind](np.exp(x / 2), years).mean() if kind in LAWS else 400 * np.exp(x / 2) * years

    years = X[:, 1] if exposed else np.ones(rows)
    if kind in LAWS:
        y = 1.0 * LAWS[kind](np.exp(X[:, 0] / 2), years).rvs(random_state=rng)
    else:
        y = rng.gamma(2 * rng.poisson(0.4 * np.exp(X[:, 0] / 2) * years), 500)
    every = np.arange(rows)
    exposure, folds = 1 if exposed else None, [(every, every)]
    problem = Problem(X, np.zeros(2, int), y, 0, None, None, folds, every, 0, Relevance(), exposure)
    support = support_of(problem, SEARCHED)
    found = learn(problem, OutOfFold.of(problem), mean(X[:, 0], years), np.zeros(rows), [], support, True)

    def given(x, years=1.0):
        X = np.column_stack(np.broadcast_arrays(x, years))
        means = mean(*X.T)
        place = np.c_[means, X[:, 1], found.body.describe(means / X[:, 1], X, [])]
        return found.spread.build(place, np.ones(len(X))), means

    return given


@pytest.mark.parametrize("rows", [25, 4000])
@pytest.mark.parametrize("kind", KINDS)
def test_all_the_answers_agree(kind, rows):
    distribution, means = learned(kind, rows)(np.linspace(-1, 1.5, 9))
    quantiles = np.array([distribution.quantile(level) for level in LEVELS])
    assert (np.diff(quantiles, axis=0) >= 0).all()
    for level, quantile in zip(LEVELS, quantiles, strict=True):
        just_under = quantile - 1e-9 * (1 + np.abs(quantile))
        assert (distribution.exceed(quantile) <= (1 - level) * (1 + 1e-6)).all()
        assert (distribution.exceed(just_under) >= (1 - level) * (1 - 1e-6)).all()
    ends = [-1e5, 0, 0.5, 2, 700, np.inf]
    layers = [layer(distribution, *pair) for pair in pairwise(ends)]
    for mean in (distribution.mean, ends[0] + sum(layers), np.multiply(*distribution.atoms()).sum(axis=1)):
        np.testing.assert_allclose(mean, means, rtol=1e-6, atol=1e-8)
    above = np.mean([distribution.quantile(level) for level in np.linspace(0.9, 1, 401)[1::2]], axis=0)
    np.testing.assert_allclose(shortfall(distribution, 0.9), above, rtol=0.05, atol=0.05)


@pytest.mark.parametrize("kind", ["lognormal", "pareto", "student"])
def test_the_tail_goes_on_past_the_largest_target(kind):
    x = np.linspace(-1, 1, 9)
    distribution, law = learned(kind)(x)[0], LAWS[kind](np.exp(x / 2), 1)
    for level, slack in ((0.99, 0.15), (0.999, 0.25), (0.9999, 0.55), *[(0.001, 0.25)] * (kind == "student")):
        assert np.median(np.abs(distribution.quantile(level) / law.ppf(level) - 1)) < slack
    assert (distribution.exceed(1e9) > 0).all()


@pytest.mark.parametrize(
    ("kind", "low", "high"), [("lognormal", 1e-300, np.inf), ("share", 0, 1), ("grade", 1, 5), ("claims", 0, np.inf)]
)
def test_what_is_impossible_has_no_chance(kind, low, high):
    distribution = learned(kind)(np.linspace(-3, 3, 9))[0]
    assert (distribution.quantile(1e-6) >= low).all() and (distribution.exceed(min(high, 1e300)) < 1e-200).all()
    assert (distribution.exceed(min(0.99 * high, 1e6)) > 0).all()


@pytest.mark.parametrize("kind", ["count", "grade", "exposed count"])
def test_whole_numbers_stay_whole_with_their_own_chances(kind):
    x = np.linspace(-1, 1, 9)
    distribution, law = learned(kind)(x)[0], LAWS[kind](np.exp(x / 2), 1)
    assert all((distribution.quantile(level) % 1 == 0).all() for level in LEVELS)
    for value in (0, 1, 2.5, 3):
        np.testing.assert_allclose(distribution.exceed(value), law.sf(value), atol=0.05)


@pytest.mark.parametrize("kind", ["exposed count", "exposed amount", "exposed claims"])
def test_a_longer_exposure_is_never_safer(kind):
    distribution, means = learned(kind)(0.3, np.geomspace(0.01, 50, 150))
    for value in (0, *np.quantile(means, [0.3, 0.6, 0.9]), 3 * means[-1]):
        assert np.diff(distribution.exceed(value)).min() >= -1e-9
    assert all(np.diff(distribution.quantile(level)).min() >= -1e-9 for level in (0.1, 0.5, 0.9, 0.999))


@pytest.mark.parametrize("years", [0.05, 1, 20])
def test_claims_add_up_over_an_exposure_as_a_count_of_events_does(years):
    distribution, rng = learned("exposed claims")(np.zeros(1), years)[0], np.random.default_rng(1)
    sums = rng.gamma(2 * rng.poisson(0.4 * years, 200_000), 500)
    assert distribution.exceed(0.0)[0] == pytest.approx((sums > 0).mean(), rel=0.08)
    assert distribution.quantile(0.995)[0] == pytest.approx(np.quantile(sums, 0.995), rel=0.12)


@pytest.mark.parametrize("rows", [30, 400])
def test_a_total_of_independent_rows_is_their_sum_and_shared_error_widens_it(rows):
    distribution, rng = learned("exposed claims")(np.zeros(rows))[0], np.random.default_rng(0)
    sums = [distribution.quantile(rng.random(rows)).sum() for _ in range(3000)]
    shared = {"rows": 1e9, "exposure": 1e9, "clustering": 1, "segments": 0, "periods": 0}
    model = SimpleNamespace(distribution=lambda X: [distribution], exposures=lambda X: None, about={})

    def interval(**known):
        model.about["shared_error"] = shared | known
        return list(totals(model, np.zeros(rows), [np.arange(rows)], [0.05, 0.95])[0]["quantiles"].values())

    assert interval() == pytest.approx(np.quantile(sums, [0.05, 0.95]), rel=0.04)
    # A level that was learned from as many rows as are added up doubles the variance.
    assert np.ptp(interval(exposure=rows)) == pytest.approx(np.sqrt(2) * np.ptp(interval()), rel=0.05)


def test_an_error_along_one_column_is_not_diluted_by_the_others():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(5000, 20))
    errors = 0.5 * np.where(X[:, 0] > np.quantile(X[:, 0], 0.8), 2, -0.5) + np.sqrt(0.75) * rng.normal(size=5000)
    problem = SimpleNamespace(X=X, cardinalities=np.zeros(20), units=lambda at: at)
    rows = SimpleNamespace(rows=np.arange(5000), weights=np.ones(5000), exposures=np.ones(5000), periods=None)
    assert shared_error(problem, rows, errors)["segments"] == pytest.approx(0.25, abs=0.04)
    assert shared_error(problem, rows, rng.permutation(errors))["segments"] < 0.003


def test_the_tilt_is_the_mean_under_the_weights():
    distribution, law = learned("share")(np.zeros(1))[0], LAWS["share"](1, 1)
    tilted = Tilt((), None, np.array([0.0, 1]), np.array([0.0, 1])).of(distribution)[0]
    assert tilted == pytest.approx([law.moment(2) / law.mean(), law.mean()], abs=0.01)


@pytest.mark.parametrize(
    ("y", "floor", "low", "high", "step"),
    [
        (np.arange(1, 200) ** 1.5, None, 0, np.inf, None),
        (np.arange(-50, 200.0) * 5, None, -np.inf, np.inf, 5),
        (np.arange(30, 400.0), None, 1, np.inf, 1),
        (np.linspace(-20, 140, 200).clip(0, 100), 0, 0, 100, None),
        (-(np.arange(1, 200) ** 1.5), None, -np.inf, 0, None),
        (np.repeat(np.arange(-3.0, 4), [70, 210, 570, 800, 570, 160, 25]), None, -3, np.inf, 1),
        (np.repeat([0, 500, 1000, 50_000.0], 20), 0, 500, 50_000, 500),
    ],
)
def test_the_targets_tell_which_values_are_possible(y, floor, low, high, step):
    support = find_support(y)
    assert (support.floor, support.low, support.high) == (floor, low, high)
    assert step == (None if support.grid is None else support.grid[1] - support.grid[0])

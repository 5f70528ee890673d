import numpy as np
import pytest
import scoringrules
from scipy.stats import norm

from tailwise import InputError, Relevance
from tailwise.metrics import crps, pinball_loss, tail_crps
from tailwise.metrics.distributional import scores_by_row
from tailwise.metrics.objectives import regression_objective
from tailwise.runtime.curves import ABOVE, Curves

RNG = np.random.default_rng(0)
Y, DRAWS = RNG.lognormal(size=50), RNG.lognormal(size=(50, 30)).round(1)


def test_the_scores_are_those_of_scoringrules():
    settings = {"estimator": "nrg", "backend": "numpy"}
    assert crps(Y, DRAWS) == pytest.approx(scoringrules.crps_ensemble(Y, DRAWS, **settings).mean())
    for tail, end in (("high", {"a": 2.0}), ("low", {"b": 2.0})):
        expected = scoringrules.twcrps_ensemble(Y, DRAWS, **end, **settings).mean()
        assert tail_crps(Y, DRAWS, threshold=2, tail=tail) == pytest.approx(expected)
    expected = scoringrules.quantile_score(Y, DRAWS[:, 0], 0.99, backend="numpy").mean()
    assert pinball_loss(Y, DRAWS[:, 0]) == pytest.approx(expected)


def test_chances_count_as_repeated_values_and_weights_as_repeated_rows():
    chances, weight = RNG.integers(3, size=30), RNG.integers(3, size=50)
    repeated = crps(Y.repeat(weight), DRAWS.repeat(chances, axis=1).repeat(weight, axis=0))
    assert crps(Y, DRAWS, chances, sample_weight=weight) == pytest.approx(repeated)


def test_a_normal_forecast_gets_its_exact_score_as_a_distribution_and_as_a_point():
    mean = RNG.normal(size=6000)
    y, knots = RNG.normal(mean), mean[:, None] + norm.isf(ABOVE.clip(max=1 - 1e-9))
    exact, relevance = scoringrules.crps_normal(y, mean, 1.0, backend="numpy").mean(), Relevance().fit(y)
    scores = scores_by_row(y, Curves(knots, np.ones(6000), 0.0, 0.0), None, relevance)
    assert scores["crps"].mean() == pytest.approx(exact, rel=0.003)
    for name in ("crps", "tail_crps", "pinball_0.99"):
        assert regression_objective(name, relevance).score(y, mean) == pytest.approx(scores[name].mean(), rel=0.02)


@pytest.mark.parametrize(
    ("call", "words"),
    [
        (lambda: crps(Y, DRAWS[1:]), "for each of 50 targets"),
        (lambda: crps(Y, DRAWS, -np.ones(30)), "weight of 0 or more"),
        (lambda: pinball_loss(Y, Y, level=99), "level must be"),
    ],
)
def test_bad_input_is_named(call, words):
    with pytest.raises(InputError, match=words):
        call()

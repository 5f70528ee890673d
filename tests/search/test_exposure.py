"""The data decides the power of an exposure, and no metric rewards the exposure itself."""

import numpy as np
import pandas as pd
import pytest
from searches import searched, set_up

from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options


def policies(power, effect=1.0, short_are_risky=False, **options):
    rng = np.random.default_rng(0)
    risk, years = rng.uniform(size=8000), rng.uniform(0.02, 1, 8000)
    years = years * (1.05 - risk) if short_are_risky else years
    cost = rng.poisson(np.exp(effect * risk) * years**power) * rng.gamma(4, 25, 8000)
    options = fit_options({"target": "cost", "exposure": "years", "trials": 1, "jobs": 1} | options)
    frame = pd.DataFrame({"risk": risk, "years": years, "cost": cost})
    return load_dataset(frame, "cost", options), options, 0.4


@pytest.mark.parametrize("short_are_risky", [False, True])
@pytest.mark.parametrize("power", [0.3, 1, 1.5])
def test_the_power_is_found_whatever_the_features_say_of_the_exposure(power, short_are_risky):
    found = set_up(*policies(power, 2.0, short_are_risky))[0].problem.exposure_power
    assert found == pytest.approx(power, abs=0 if power == 1 else 0.1)


@pytest.mark.parametrize("power", [0.3, 1])
@pytest.mark.parametrize("effect", [0, 2])
def test_only_the_features_earn_a_gini(power, effect):
    given = policies(power, effect, metric="gini", space={"regressor": ["ridge"], "max_bins": [1]})
    scores = searched(*given)[1].scores
    for gini in (scores.validation["gini"], scores.test["gini"]):
        assert gini > 0.3 if effect else abs(gini) < 0.06

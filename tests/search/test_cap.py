"""Targets that were cut off at a cap teach the model the uncapped target."""

import numpy as np
import pandas as pd
import pytest
from searches import searched, set_up
from tables import BOOSTER

from tailwise import InputError
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options


def table(kind, rows=3000):
    """The recorded rows, and the targets before the cap."""
    rng = np.random.default_rng(0)
    x, noise = rng.normal(size=(2, rows))
    frame = pd.DataFrame({"x": x, "other": rng.normal(size=rows)})
    if kind == "sensor":
        y = 9990 + 10 * x + 5 * noise
        return frame.assign(y=np.minimum(y, 9999)), y
    y, limits = 1000 * np.exp(0.6 * x + 0.7 * noise), rng.choice([1000, 2000, 4000, np.nan], rows, p=[0.3] * 3 + [0.1])
    y *= rng.random(rows) < (0.6 if kind == "claims" else 1)
    return frame.assign(y=np.fmin(y, limits), limit=limits), y


def given(frame, **options):
    space = {"regressor": [BOOSTER], "max_bins": [1], "focus": [0]}
    options = fit_options({"target": "y", "trials": 1, "jobs": 1, "cv": 2, "space": space} | options)
    return load_dataset(frame, "y", options), options, 0.2


@pytest.mark.parametrize(("kind", "cap"), [("sensor", "9999"), ("amounts", "limit"), ("claims", "limit")])
def test_the_model_answers_for_the_uncapped_target(kind, cap):
    frame, y = table(kind)
    task, outcome = searched(*given(frame, cap=cap))
    answer = outcome.model.predict(frame[["x", "other"]], quantiles=[0.95])
    assert len(task.dataset) == len(y)
    assert answer["prediction"].mean() == pytest.approx(y.mean(), abs=0.25 * (y - frame["y"]).mean())
    assert (y <= answer["quantile_0.95"]).mean() == pytest.approx(0.95, abs=0.02)
    assert outcome.scores.test["crps"] == pytest.approx(outcome.scores.validation["crps"], rel=0.15)
    assert outcome.scores.test["r2"] > 0


def test_the_holdout_has_no_say_in_what_is_assumed_above_the_cap():
    frame = table("amounts", 400)[0].assign(day=np.arange(400))
    other = frame.assign(y=frame["y"] / np.where(frame["day"] >= 350, 2, 1))
    first, second = (set_up(*given(at, cap="limit", time_column="day"))[0].problem for at in (frame, other))
    np.testing.assert_array_equal(first.y[first.searched], second.y[second.searched])


@pytest.mark.parametrize(
    ("options", "words"),
    [
        ({"cap": 3000}, r"'y' is above its cap in \d+ rows, first in row \d+: .* against 3000"),
        ({"cap": "limt"}, "'limt'"),
        ({"cap": "y"}, "cannot be the target"),
        ({"cap": float("inf")}, "a finite number or the name of a column"),
    ],
)
def test_a_bad_cap_is_named(options, words):
    with pytest.raises(InputError, match=words):
        given(table("amounts", 200)[0], **options)

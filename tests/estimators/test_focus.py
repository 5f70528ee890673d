import numpy as np
import pytest
from scipy.stats import norm
from sklearn.dummy import DummyRegressor
from sklearn.metrics import r2_score

from tailwise import AutoRegressor, InputError, Relevance
from tailwise.metrics import sera

SPACE = {"regressor": ["lightgbm", "lightgbm_tweedie"], "max_bins": [1]}


def table(kind, rows, seed):
    """The first feature sets the level of the target, and the second its noise."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 3))
    y = np.exp(0.6 * X[:, 0] + np.where(X[:, 1] > 0, 0.8, 0.15) * rng.normal(size=rows))
    if kind == "zeros":
        y = y * (rng.random(rows) < norm.cdf(X[:, 2] - 1))
    return X, np.round(np.log(y) * 1.5).clip(-3, 3) if kind == "grades" else y


def fitted(kind, **params):
    X, y = table(kind, 2500, 0)
    return AutoRegressor(trials=5, space=SPACE, n_jobs=1, **params).fit(X, y), Relevance().fit(y)


@pytest.fixture(scope="module")
def skewed():
    return fitted("skewed")


def test_the_dial_trades_overall_error_for_the_rare_cases_and_each_setting_is_best_at_its_own_loss(skewed):
    (model, relevance), (X, y) = skewed, table("skewed", 20_000, 1)
    dial = [0, 0.4, 1]
    answers = [model.predict(X, focus=focus) for focus in dial]
    np.testing.assert_array_equal(model.predict(X), answers[0])
    for at, focus in enumerate(dial):
        weight = 1 - focus + focus * relevance.weights(y)
        assert np.argmin([weight @ (answer - y) ** 2 for answer in answers]) == at
    assert sera(y, answers[2], relevance) < 0.85 * sera(y, answers[0], relevance)


def test_rows_that_are_surely_common_keep_their_mean_at_focus_1():
    rng = np.random.default_rng(0)
    X = rng.normal(size=(3000, 2))
    y = np.exp(0.8 * X[:, 0]) + 0.05 * rng.standard_t(4, 3000)
    model = AutoRegressor(trials=1, space=SPACE, cv=3, n_jobs=1).fit(X[:1500], y[:1500])
    assert r2_score(y[1500:], model.predict(X[1500:], focus=1)) > 0.9


def test_sera_as_the_metric_makes_focus_1_the_default_and_keeps_focus_0():
    (model, _), (X, y) = fitted("skewed", metric="sera"), table("skewed", 5000, 1)
    np.testing.assert_array_equal(model.predict(X), model.predict(X, focus=1))
    assert model.scores_["sera"] == model.study_.best_value < model.scores_["sera_focus_0"]
    assert model.predict(X, focus=0).mean() == pytest.approx(y.mean(), rel=0.06)
    assert r2_score(y, model.predict(X, focus=0)) > r2_score(y, model.predict(X))
    assert "no expected value" in model.model_.about["focus"]


def test_intervals_cover_what_they_claim_among_calm_and_noisy_rows_alike(skewed):
    X, y = table("skewed", 20_000, 1)
    low, middle, high = skewed[0].predict_quantiles(X, [0.05, 0.5, 0.95]).T
    assert (low >= 0).all() and (low <= middle).all() and (middle <= high).all()
    covered, noisy = (low <= y) & (y <= high), X[:, 1] > 0
    assert covered.mean() == pytest.approx(0.9, abs=0.03)
    assert [covered[noisy].mean(), covered[~noisy].mean()] == pytest.approx([0.9, 0.9], abs=0.06)
    assert (high - low)[noisy].mean() > 2 * (high - low)[~noisy].mean()


@pytest.mark.parametrize(("kind", "limits"), [("skewed", [0.5, 2, 5]), ("zeros", [0, 1, 3]), ("grades", [-1, 0, 1.5])])
def test_chances_of_exceeding_are_calibrated(kind, limits):
    (model, _), (X, y) = fitted(kind), table(kind, 20_000, 1)
    chances = model.predict_exceed(X, limits)
    assert (np.diff(chances, axis=1) <= 1e-12).all()
    for chance, limit in zip(chances.T, limits, strict=True):
        likely = chance > np.median(chance)
        for rows in (likely, ~likely):
            assert chance[rows].mean() == pytest.approx((y[rows] > limit).mean(), abs=0.05)
    assert model.predict_exceed(X[:5], [-1e9, 1e9]) == pytest.approx(np.array([[1, 0]] * 5), abs=1e-9)
    if kind != "skewed":
        assert set(model.predict_quantiles(X, [0.1])[:, 0]) <= (set(y) if kind == "grades" else {0.0})


def test_a_row_gets_the_same_answers_alone_as_in_a_batch(skewed):
    X, _ = table("skewed", 6, 1)
    params = {"focus": 0.5, "quantiles": [0.9], "exceed": [2.0, 1e6], "shortfall": [0.99], "layers": ["1:2.50"]}
    batch = skewed[0].model_.predict(X, **params)
    assert list(batch) == ["prediction", "quantile_0.9", "exceed_2", "exceed_1000000", "shortfall_0.99", "layer_1_2.5"]
    np.testing.assert_allclose(np.vstack([skewed[0].model_.predict(row[None], **params) for row in X]), batch)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"focus": -1}, "focus must be a number from 0 to 1"),
        ({"quantiles": [90]}, "between 0 and 1"),
        ({"exceed": ["much"]}, "finite numbers"),
        ({"shortfall": [1]}, "shortfall must be a list of numbers between 0 and 1"),
        ({"layers": ["3000:500"]}, "layers must be .* its lower end first; got .'3000:500'"),
        ({"layers": [500, 3000]}, "such as '500:3000'"),
        ({"threshold": 0.5}, "takes no threshold"),
    ],
)
def test_a_bad_param_is_named(skewed, params, message):
    with pytest.raises(InputError, match=message):
        skewed[0].model_.predict(np.zeros((1, 3)), **params)


def test_an_unfamiliar_row_gets_a_wider_interval(skewed):
    X, _ = table("skewed", 200, 1)
    rows, params = (np.c_[X[:, :2], np.full(200, at)] for at in (2, 30)), {"quantiles": [0.05, 0.95]}
    edge, far = (skewed[0].model_.predict(at, extrapolate=True, **params).filter(like="quantile") for at in rows)
    assert np.median(np.diff(far) / np.diff(edge)) > 1.25


@pytest.mark.parametrize("metric", ["crps", "tail_crps", "pinball_0.99"])
def test_a_score_of_the_distribution_drives_the_search(metric):
    (X, y), space = table("skewed", 600, 0), {"regressor": [DummyRegressor(), "ridge"], "max_bins": [1], "focus": [0]}
    model = AutoRegressor(trials=2, space=space, metric=metric, cv=2, n_jobs=1).fit(X, y)
    assert model.study_.direction.name == "MINIMIZE" and model.study_.best_params["regressor"] == "ridge"
    assert model.scores_[metric] < 1.1 * model.study_.best_value
    assert model.predict(X).mean() == pytest.approx(y.mean(), rel=0.05)

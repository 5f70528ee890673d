import numpy as np
import polars
import pytest
from scipy import sparse
from sklearn.linear_model import LinearRegression, LogisticRegression, Ridge
from sklearn.metrics import r2_score
from sklearn.model_selection import KFold, cross_val_predict
from sklearn.neighbors import KNeighborsRegressor
from tables import mixed, skewed

from tailwise import BinnedRegressor, FederatedRegressor, InputError, Relevance
from tailwise.components.balancers import BALANCERS
from tailwise.components.discretizers import DISCRETIZERS
from tailwise.ensembles.binned.weighting import WEIGHTINGS
from tailwise.metrics import sera
from tailwise.resampling import SmoteR
from tailwise.resampling.table import RESAMPLERS


def quick(**params):
    return BinnedRegressor(**({"classifier": "logistic", "max_bins": 3, "cv": 3} | params))


@pytest.mark.parametrize("seed", range(3))
def test_one_bin_is_the_plain_regressor(seed):
    X, y = skewed(seed=seed)
    model = BinnedRegressor(Ridge(), max_bins=1, cv=KFold(4)).fit(X, y)
    np.testing.assert_allclose(model.predict(X * 3), Ridge().fit(X, y).predict(X * 3))
    np.testing.assert_allclose(model.meta_features_["layer_1"], cross_val_predict(Ridge(), X, y, cv=KFold(4)))


def test_a_layer_is_the_sum_of_probability_times_expert():
    X, y = skewed()
    model = BinnedRegressor(LinearRegression(), LogisticRegression(), max_bins=2, balancing="none", clip=False)
    high = y > np.median(y)
    chance = LogisticRegression().fit(X, high).predict_proba(X)
    experts = np.column_stack([LinearRegression().fit(X[rows], y[rows]).predict(X) for rows in (~high, high)])
    assert model.fit(X, y).best_layer_ == 2
    np.testing.assert_allclose(model.predict_best_layer(X), (chance * experts).sum(axis=1))


def test_the_federated_ensemble_scales_one_classifier_per_bin():
    X, y = skewed()
    model = FederatedRegressor(LinearRegression(), LogisticRegression(), n_bins=3, balancing="none", clip=False)
    bins = np.searchsorted(model.fit(X, y).bin_edges_, y)
    assert np.bincount(bins).tolist() == [100, 100, 100]
    chance = np.column_stack([LogisticRegression().fit(X, bins == b).predict_proba(X)[:, 1] for b in range(3)])
    experts = np.column_stack([LinearRegression().fit(X[bins == b], y[bins == b]).predict(X) for b in range(3)])
    np.testing.assert_allclose(model.predict(X), (chance * experts).sum(axis=1) / chance.sum(axis=1))


@pytest.mark.parametrize("seed", range(4))
def test_the_weighted_fit_is_no_worse_than_any_layer(seed):
    X, y = skewed(seed=seed)
    model = quick(max_bins=5, random_state=seed).fit(X, y)
    assert model.weights_.min() >= 0
    assert model.weights_.sum() == pytest.approx(1)
    layers = [r2_score(y, column) for _, column in model.meta_features_.items()]
    assert r2_score(y, model.meta_features_ @ model.weights_) >= max(layers) - 1e-12
    assert model.best_layer_ == np.argmax(layers) + 1


CHOICES = [
    *({"discretizer": name} for name in (*DISCRETIZERS, [1.0, 4.0])),
    *({"balancing": name, "correction": on} for name in BALANCERS for on in (True, False)),
    *({"weighting": name} for name in WEIGHTINGS),
    *({"resampler": name} for name in (*RESAMPLERS, SmoteR(threshold=0.6))),
    *({"metric": name} for name in ("sera", "mae", "tweedie", "gini", "top_enrichment", r2_score)),
    {"gate": "federated"},
]


@pytest.mark.parametrize("choice", CHOICES, ids=lambda choice: "-".join(str(v)[:20] for v in choice.values()))
def test_every_component_beats_plain_ridge_on_a_skewed_table(choice):
    (X, y), (X_new, y_new) = mixed(600), mixed(2000, seed=1)
    plain = quick(max_bins=1).fit(X, y).predict(X_new)
    model = quick(**choice).fit(X, y)
    assert model.max_bins_ == 3
    assert len(model.meta_features_) == 600  # resampled rows are never scored
    relevance = Relevance().fit(y)
    assert sera(y_new, model.predict(X_new), relevance=relevance) < sera(y_new, plain, relevance=relevance)


@pytest.mark.parametrize(
    ("discretizer", "regressor"), [*((name, "ridge") for name in DISCRETIZERS), ("frequency", "lightgbm")]
)
def test_rescaling_the_target_changes_nothing(discretizer, regressor):
    X, y = mixed()
    model = quick(regressor=regressor, classifier="tree", discretizer=discretizer)
    np.testing.assert_allclose(model.fit(X, y * 1e-10).predict(X) * 1e10, model.fit(X, y).predict(X), rtol=1e-5)


def test_max_bins_falls_to_what_every_fold_allows():
    X, y = skewed()
    y = np.digitize(y, [1, 2]).astype(float)
    y[0] = 9  # a fourth value, which one fold lacks
    assert quick(max_bins=10, min_bin_rows=1).fit(X, y).max_bins_ == 3
    assert FederatedRegressor(classifier="tree", n_bins=10).fit(X, y).n_bins_ == 3


def test_layers_stop_once_they_cease_to_pay():
    X, _ = skewed()
    y = X @ [1, 2, 3, 4] + np.random.default_rng(1).normal(0, 0.1, len(X))
    assert quick(max_bins=10, patience=2).fit(X, y).max_bins_ == 3


def test_correction_takes_the_bias_out_of_a_balanced_gate():
    rng = np.random.default_rng(0)
    X, y = rng.normal(size=(1000, 2)), 100.0 * (rng.random(1000) < 0.1)
    means = [quick(max_bins=2, correction=on).fit(X, y).meta_features_["layer_2"].mean() for on in (True, False)]
    assert means[0] == pytest.approx(y.mean(), rel=0.1)
    assert means[1] > 3 * y.mean()


def test_clipping_bounds_linear_experts():
    X, y = skewed()
    model = quick(regressor=LinearRegression(), weighting="best_layer", extrapolate=True)
    assert 0 <= model.fit(X, y).predict(X * 1000).min() <= model.predict(X * 1000).max() <= 1.5 * y.max()
    assert model.set_params(clip=False).fit(X, y).predict(X * 1000).max() > 10 * y.max()


def test_sparse_input_and_more_jobs_give_the_same_model():
    X, y = skewed()
    expected = quick(classifier="random_forest").fit(X, y).predict(X)
    model = quick(classifier="random_forest", n_jobs=2).fit(sparse.csr_array(X), y)
    np.testing.assert_array_equal(model.predict(sparse.csc_matrix(X)), expected)


def test_a_polars_frame_gives_the_same_model_as_a_pandas_one():
    X, y = mixed()
    table = polars.from_pandas(X)
    np.testing.assert_array_equal(quick().fit(table, polars.Series(y)).predict(table), quick().fit(X, y).predict(X))


def test_weights_count_in_fitting_weighting_and_scoring():
    X, y = skewed(400)
    spoiled = np.arange(400) % 4 == 0
    weighted = quick().fit(X, np.where(spoiled, 50 - y, y), sample_weight=~spoiled)
    assert weighted.scores_["r2"] > 0.7
    assert r2_score(y, weighted.predict(X)) > 0.7


def test_an_estimator_that_would_ignore_weights_is_refused():
    X, y = skewed()
    with pytest.raises(RuntimeError, match="KNeighborsRegressor takes no sample weights"):
        quick(regressor=KNeighborsRegressor()).fit(X, y, sample_weight=y)


@pytest.mark.parametrize(
    ("params", "message"),
    [
        ({"regressor": "rigde"}, "Did you mean 'ridge'"),
        ({"classifier": Ridge()}, "has no predict_proba"),
        ({"regressor": Ridge}, "Pass an instance"),
        ({"max_bins": 0}, "max_bins must be a whole number of at least 1"),
        ({"balancing": "up"}, "Choose from: none, upsample"),
        ({"metric": "accuracy"}, "not a regression metric"),
    ],
)
def test_a_wrong_choice_is_named(params, message):
    with pytest.raises(InputError, match=message):
        quick(**params).fit(*skewed())

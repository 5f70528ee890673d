"""No answer of a model moves against a constraint, even where the data pulls the other way."""

import warnings

import numpy as np
import pandas as pd
import pytest
import searches
from tables import BOOSTER

from tailwise import AutoClassifier, AutoRegressor, BinnedRegressor, EvolvedClassifier, InputError, TailwiseWarning
from tailwise.components.learners import CLASSIFIERS, REGRESSORS
from tailwise.components.learners.monotone import keeps_constraints
from tailwise.components.learners.signed import fit_glm
from tailwise.data.loading import load_dataset
from tailwise.evaluation.monotonicity import violations
from tailwise.jobs.options import fit_options
from tailwise.runtime.layers import Mixture
from tailwise.runtime.storage import contents

pytestmark = pytest.mark.filterwarnings("ignore::tailwise.TailwiseWarning")
SIGNS = {"age": 1, "bonus": -1}
SPACE = {"regressor": ["ridge_ramps", BOOSTER], "max_bins": [1]}


def risks(rows=500, seed=0):
    """Features, and a score that bends against both constraints. The noise narrows as `age` rises."""
    rng = np.random.default_rng(seed)
    age, bonus, size = rng.normal(size=(3, rows))
    zone = rng.choice(list("abcdefghijkl"), rows)
    score = age - 0.7 * np.sin(3 * age) - 0.5 * bonus + 0.3 * bonus**2 + 0.5 * size * age + (zone < "d")
    X = pd.DataFrame({"age": age, "bonus": bonus, "size": size, "zone": zone})
    return X.mask(rng.random(X.shape) < 0.08), score + rng.normal(size=rows) * np.exp(-age) / 2


def broken(model, X, signs=SIGNS, rows=100):
    return sum(violations(model, model.schema.matrix(X), *pair, rows, seed=1) for pair in signs.items())


def searched(table, **given):
    options = fit_options({"target": "y", "monotone": SIGNS, "trials": 3, "cv": 2, "jobs": 1, "space": SPACE} | given)
    return searches.searched(load_dataset(table, "y", options), options)[1].model


def _keeping(table, quick):
    names = [name for name, learner in table.items() if keeps_constraints(learner) and "paper" not in name]
    return [name if name in quick else pytest.param(name, marks=pytest.mark.slow) for name in names]


@pytest.mark.parametrize("name", _keeping(REGRESSORS, ("tweedie_glm_ramps", "lightgbm_log", "mlp")))
def test_a_regressor_keeps_them_under_either_skew(name):
    X, score = risks(300)
    for y in (np.exp(score.clip(-6, 4) / 2), -np.exp(-score.clip(-4, 6) / 2)):
        fitted = BinnedRegressor(name, max_bins=1, cv=2, monotone=SIGNS, literal=True).fit(X, y)
        assert broken(fitted.model_, X) == 0
        assert fitted.predict(X.assign(age=1.5)).mean() > fitted.predict(X.assign(age=-1.5)).mean() + 0.1


@pytest.mark.parametrize("name", _keeping(CLASSIFIERS, ("logistic_ramps", "lightgbm")))
@pytest.mark.parametrize("labels", [("fine", "claim"), ("fine", "loss")])
def test_a_classifier_keeps_them_whichever_class_is_first(name, labels):
    X, score = risks(300)
    y = np.array(labels)[1 * (score > 1.5)]
    fitted = EvolvedClassifier([name, "knn"], balancing="smote", cv=2, monotone=SIGNS, literal=True).fit(X, y)
    old, young = (fitted.predict_proba(X.assign(age=age))[:, list(fitted.classes_).index(labels[1])] for age in (2, -2))
    assert broken(fitted.model_, X) == 0 and old.mean() > young.mean() + 0.1
    assert not any("knn" in member for member in fitted.weights_.index)


def test_the_check_finds_what_a_free_model_breaks():
    X, score = risks()
    assert broken(searched(X.assign(y=score), monotone=()), X) > 300


@pytest.mark.parametrize("gate", ["grid_boosted", "grid_boosted_stacked"])
def test_layers_take_part_through_an_ordinal_gate(gate):
    X, score = risks()
    layers = BinnedRegressor("ridge", gate, max_bins=4, balancing="none", cv=2, monotone=SIGNS, literal=True)
    model = layers.fit(X, np.exp(score.clip(-4, 4))).model_
    assert any(isinstance(part, Mixture) for part in contents(model)) and broken(model, X) == 0
    for setting, named in (({"balancing": "class_weight"}, "balancing"), ({"classifier": "logistic"}, "gate logistic")):
        with pytest.raises(InputError, match=named):
            layers.set_params(**setting).fit(X, score)


def _claims(score, rng, years=1.0):
    counts = rng.poisson(years * np.exp(score.clip(-3, 3) / 2 - 1))
    return rng.gamma(np.maximum(counts, 1e-9), 100 * np.exp(-score.clip(-3, 3) / 4)) * (counts > 0)


TARGETS = {
    "signed": (lambda score, rng, years: score, {}),
    "claims by exposure": (_claims, {"exposure": "years"}),
    "counts": (lambda score, rng, years: rng.poisson(np.exp(score.clip(-3, 3) / 2)), {"task": "regression"}),
    "claims by sera": (lambda score, rng, years: _claims(score, rng), {"metric": "sera"}),
    "shares": (lambda score, rng, years: 1 / (1 + np.exp(-score.clip(-8, 8))), {}),
    "amounts by exposure": (lambda score, rng, years: years * np.exp(score.clip(-4, 4) / 2), {"exposure": "years"}),
    "signed by exposure": (lambda score, rng, years: years * score, {"exposure": "years"}),
    "counts by exposure": (
        lambda score, rng, years: rng.poisson(years * np.exp(score.clip(-3, 3) / 2)),
        {"exposure": "years"},
    ),
    "limited": (lambda score, rng, years: score.clip(-0.5, 2), {}),
    "negative": (lambda score, rng, years: -np.exp(-score.clip(-4, 4) / 2), {}),
    "medians": (lambda score, rng, years: _claims(score, rng, 3.0), {"metric": "mae"}),
    "capped": (lambda score, rng, years: np.exp(score.clip(-4, 2)).clip(max=7), {"cap": 7}),
    "in time": (lambda score, rng, years: np.exp(score.clip(-4, 4) / 2 + years / 3), {"time_column": "years", "cv": 3}),
    "ratings": (lambda score, rng, years: np.round(score + 3).clip(1, 5), {"task": "regression"}),
}


@pytest.mark.parametrize(
    "kind", [kind if at < 4 else pytest.param(kind, marks=pytest.mark.slow) for at, kind in enumerate(TARGETS)]
)
def test_the_whole_distribution_rises_and_has_the_prediction_as_its_mean(kind):
    (X, score), rng, (target, options) = risks(900), np.random.default_rng(1), TARGETS[kind]
    X["years"] = rng.uniform(0.05, 2, len(X))
    model = searched(X.assign(y=(y := target(score, rng, X["years"].to_numpy()))), **options)
    unseen = X.assign(years=X["years"] * 10 ** rng.uniform(-3, 2, len(X))) if "exposure" in options else X
    assert broken(model, pd.concat([X, unseen]), rows=200) == 0
    assert model.about["constraint_checks"]["age"]["pairs"] == 2700

    distribution, (mean,) = model.distribution(model.schema.matrix(X), model.root)
    values, chances = distribution.atoms()
    if kind != "medians":
        np.testing.assert_allclose((values * chances).sum(axis=1), mean[:, 0], rtol=1e-3, atol=1e-3 * np.std(y))
    assert np.mean(y > distribution.quantile(0.9)) < 0.14 and np.mean(y >= distribution.quantile(0.9)) > 0.05
    if model.dial.spread.has_zero_bin:
        lower, higher = (model.predict(unseen.assign(age=age), decompose=True) for age in (-0.2, 0.1))
        assert (higher >= lower * (1 - 1e-9)).all(axis=None)


def test_a_contradicted_constraint_is_kept_and_reported_with_its_cost():
    X, score = risks(1500)
    with warnings.catch_warnings(record=True, action="always") as said:
        fitted = AutoRegressor(trials=2, cv=2, n_jobs=1, space=SPACE, monotone={"age": -1, "bonus": -1}).fit(X, score)
    (note,) = [str(at.message) for at in said if "contradicts" in str(at.message)]
    checks = fitted.model_.about["constraint_checks"]
    assert "'age'" in note and f"{checks['age']['share']:.1%}" in note and checks["age"]["share"] > 0.1
    assert broken(fitted.model_, X, {"age": -1}) == 0


def test_a_direction_is_that_of_yes_even_where_no_is_rarer():
    X, score = risks()
    fitted = AutoClassifier(trials=2, cv=2, n_jobs=1, space={"pool": ["linear"]}, monotone=["age=+"]).fit(X, score > -1)
    old, young = (fitted.predict_proba(X.assign(age=age))[:, 1] for age in (2, -2))
    assert (old >= young).all() and old.mean() > young.mean() + 0.2


def test_a_listed_learner_that_cannot_keep_them_stays_out():
    X, score = risks(200)
    quantile = {"name": "quantile", "base": "lightgbm", "params": {"objective": "quantile"}}
    search = AutoRegressor(trials=3, cv=2, n_jobs=1, monotone=SIGNS)
    with pytest.warns(TailwiseWarning, match="Left out .* regressor 'kernel', 'quantile'"):
        search.set_params(space={"regressor": ["kernel", quantile, "ridge"], "max_bins": 1}).fit(X, score)
    assert {trial.params["regressor"] for trial in search.study_.trials} <= {"ridge", "blend"}
    with pytest.raises(InputError, match="No regressor among 'kernel' can keep"):
        search.set_params(space={"regressor": ["kernel"]}).fit(X, score)


@pytest.mark.parametrize(
    ("given", "said"),
    [
        ({"monotone": "agee=+"}, "no such column. Did you mean 'age'"),
        ({"monotone": "zone=+"}, "'zone' is a category column"),
        ({"monotone": "y=+"}, "no feature"),
        ({"monotone": "age=+", "drop": "age"}, "no feature"),
        ({"monotone": "age=+,Age=-"}, "both directions"),
        ({"monotone": "age"}, "as in age=+"),
        ({"monotone": {"age": 2}}, "as in age=+"),
        ({"monotone": "years=+", "exposure": "years"}, "cannot name the exposure"),
        ({"task": "classification"}, "has 3 classes"),
    ],
)
def test_a_constraint_that_cannot_be_meant_is_refused(given, said):
    X, score = risks(100)
    with pytest.raises(InputError, match=said):
        searched(X.assign(years=np.linspace(1, 2, 100) ** 2, y=np.round(score).clip(0, 2)), **given)


@pytest.mark.parametrize("family", ["gaussian", "binomial", 1.0, 1.5, 2.0])
def test_a_signed_glm_is_scikit_learns_without_the_features_that_it_holds_at_zero(family):
    from sklearn.linear_model import LogisticRegression, Ridge, TweedieRegressor

    rng = np.random.default_rng(0)
    Z, weight = rng.normal(size=(400, 3)), rng.uniform(0.5, 2, 400)
    score = Z @ [0.5, -0.5, 0.3] + rng.normal(size=400) / 2
    y = {"gaussian": score, "binomial": 1 * (score > 0)}.get(family, np.exp(score))
    known = {"gaussian": Ridge(3.0), "binomial": LogisticRegression(C=1 / 3, tol=1e-8)}
    reference = known.get(family) or TweedieRegressor(power=family, link="log", alpha=3 / weight.sum(), tol=1e-8)
    first, last = np.ravel(reference.fit(Z[:, [0, 2]], y, weight).coef_)
    np.testing.assert_allclose(fit_glm(Z, y, weight, family, 3.0, np.array([1, 1, 0]))[0], [first, 0, last], atol=1e-3)

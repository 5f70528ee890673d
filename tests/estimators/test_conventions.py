import numpy as np
import pytest
from sklearn.base import clone, is_classifier
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import StandardScaler
from sklearn.utils.estimator_checks import parametrize_with_checks
from tables import skewed

from tailwise import (
    AutoClassifier,
    AutoRegressor,
    BinnedRegressor,
    EvolvedClassifier,
    FederatedRegressor,
    InputError,
    Relevance,
)

LINEAR = {"regressor": ["ridge"], "classifier": ["naive_bayes"], "max_bins": [1, 2]}
ESTIMATORS = [
    BinnedRegressor("ridge", "naive_bayes", max_bins=2, cv=2),
    FederatedRegressor("ridge", "logistic", n_bins=2),
    EvolvedClassifier("linear", cv=2, population=6, generations=4),
    EvolvedClassifier("linear", cv=2, weighting="uniform", calibrate=False),
    AutoRegressor(trials=1, space=LINEAR, cv=2, n_jobs=1),
    AutoClassifier(trials=1, space={"pool": ["linear"], "weighting": ["stacked"]}, cv=2, n_jobs=1),
]
WHY = "Folds and bins are made of rows, so a row of weight 2 is not two rows that may fall apart."
EXCEPTIONS = {f"check_sample_weight_equivalence_on_{kind}_data": WHY for kind in ("dense", "sparse")}

pytestmark = pytest.mark.filterwarnings("ignore::tailwise.TailwiseWarning")


def exceptions(estimator):
    if is_classifier(estimator) and getattr(estimator, "calibrate", True):
        return EXCEPTIONS | {"check_classifiers_train": "With a tuned threshold, the label is not the likeliest class."}
    return EXCEPTIONS


@parametrize_with_checks(ESTIMATORS, expected_failed_checks=exceptions)
def test_scikit_learns_checks(estimator, check):
    check(estimator)


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_it_works_in_a_pipeline_under_a_grid_search(estimator):
    X, y = skewed(240)
    y = y > 2 if is_classifier(estimator) else np.log(y)
    pipeline = make_pipeline(StandardScaler(), estimator)
    grid = GridSearchCV(pipeline, {f"{pipeline.steps[-1][0]}__random_state": [0, 1]}, cv=2, error_score="raise")
    assert grid.fit(X, y).best_score_ > 0.8


@pytest.mark.parametrize("estimator", ESTIMATORS, ids=lambda estimator: type(estimator).__name__)
def test_the_shared_settings_take_the_same_values_everywhere(estimator):
    X, y = skewed(60)
    y = y > np.median(y) if is_classifier(estimator) else y
    bad = [("n_jobs", 2.5), ("n_jobs", 0), ("random_state", -1), ("random_state", "7"), ("relevance", "densty")]
    for name, value in (setting for setting in bad if setting[0] in estimator.get_params()):
        with pytest.raises(InputError, match=name):
            clone(estimator).set_params(**{name: value}).fit(X, y)

    def predicted(**settings):
        return clone(estimator).set_params(random_state=np.random.default_rng(1), **settings).fit(X, y).predict(X)

    if is_classifier(estimator):
        np.testing.assert_array_equal(predicted(), predicted())
    else:
        np.testing.assert_array_equal(predicted(relevance="density"), predicted(relevance=Relevance("density")))

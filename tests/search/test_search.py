import subprocess
import sys
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
import psutil
import pytest
from optuna.trial import TrialState
from searches import set_up
from sklearn.linear_model import HuberRegressor
from sklearn.model_selection import TimeSeriesSplit
from sklearn.neighbors import KNeighborsRegressor
from tables import QUICK, QUICK_CLASSES, mixed, rare_class
from troublesome import Crashes, Hangs, PredictsNaN, Raises

from tailwise import AutoClassifier, AutoRegressor, InputError, TailwiseWarning
from tailwise.data.arrays import dataset_from_arrays
from tailwise.parts.fitting import Fitter
from tailwise.search.budget import Budget
from tailwise.search.options import SearchOptions


def auto(**params):
    return AutoRegressor(**({"trials": 8, "space": QUICK, "cv": 3, "n_jobs": 1} | params))


@pytest.mark.parametrize("task", ["regression", "classification"])
def test_the_same_seed_and_trials_give_the_same_model_whatever_the_jobs(task):
    if task == "regression":
        (X, y), model = mixed(), auto(trials=16)
    else:
        (X, y), model = rare_class(), AutoClassifier(trials=6, space=QUICK_CLASSES, cv=3)

    def outcome(**params):
        model.set_params(**params).fit(X, y)
        return [(trial.params, trial.value) for trial in model.study_.trials], model.model_.predict(X).to_dict()

    one = outcome(n_jobs=1)
    assert outcome(n_jobs=3) == one
    assert outcome(n_jobs=1, random_state=1) != one


def test_no_part_is_fitted_twice_and_no_design_is_tried_twice(monkeypatch):
    fitted, fit = Counter(), Fitter.__call__
    monkeypatch.setattr(Fitter, "__call__", lambda self, part: fitted.update([part]) or fit(self, part))
    trials = auto(trials=25).fit(*mixed()).study_.trials
    assert len({tuple(trial.params.items()) for trial in trials}) == len(trials) == 25
    assert max(fitted.values()) == 1
    layers = [trial.user_attrs["effective_bins"] for trial in trials[:-1]]
    assert len(fitted) < 3 * sum(sum(range(count + 2)) - 2 for count in layers) / 2


def test_the_blend_is_the_last_trial_and_the_study_names_the_winner():
    model = auto().fit(*mixed())
    assert [trial.user_attrs.get("blend") for trial in model.study_.trials] == [None] * 7 + [True]
    assert model.scores_["r2"] == model.study_.trials[model.study_.user_attrs["winner"]].value


def test_a_small_space_ends_when_it_is_used_up():
    space = {"regressor": ["ridge", "lasso"], "max_bins": [1], "focus": [0]}
    assert len(auto(trials=50, space=space).fit(*mixed()).study_.trials) == 3


@pytest.mark.parametrize(
    ("learner", "jobs", "cause"),
    [(Raises(), 1, "the matrix is haunted"), (PredictsNaN(), 2, "missing or infinite"), (Crashes(), 2, "exit code 7")],
)
def test_a_failing_design_is_recorded_and_the_search_goes_on(learner, jobs, cause):
    model = auto(space={"regressor": [learner, "ridge"], "max_bins": [1], "focus": [0]}, cv=2, n_jobs=jobs)
    with pytest.warns(TailwiseWarning, match=f"1 of 2 trials failed.*{cause}"):
        model.fit(*mixed())
    (failed,) = model.study_.get_trials(states=[TrialState.FAIL])
    assert cause in failed.user_attrs["error"]
    assert model.scores_["r2"] > 0


def test_when_every_design_fails_the_error_says_why():
    with pytest.raises(InputError, match=r"All \d designs failed.*the matrix is haunted"):
        auto(space=QUICK | {"regressor": [Raises()]}).fit(*mixed())


def test_a_time_limit_ends_a_search_whose_learner_hangs_and_no_worker_lingers():
    model = auto(time=6, trials=None, space={"regressor": ["ridge", Hangs()], "max_bins": [1]}, n_jobs=2)
    before = set(psutil.Process().children())
    model.fit(*mixed())
    assert model.study_.best_params["regressor"] == "ridge"
    assert set(psutil.Process().children()) <= before


def test_a_worker_that_cannot_start_is_an_error_and_not_a_wait(monkeypatch):
    monkeypatch.setattr(sys, "executable", "/no/such/python")
    with pytest.raises(FileNotFoundError, match="no/such/python"):
        auto(n_jobs=2).fit(*mixed())


def test_a_loss_that_would_be_maximised_is_refused():
    def rmse(y_true, y_pred):
        return np.sqrt(np.mean((y_true - y_pred) ** 2))

    def mistakes(y_true, y_pred):
        return np.sum(y_true != y_pred)

    for model, table in ((auto(metric=rmse), mixed()), (AutoClassifier(metric=mistakes), rare_class())):
        with pytest.raises(InputError, match=r"would be maximised.*greater_is_better = False"):
            model.fit(*table)
    rmse.greater_is_better = False
    scores = auto(metric=rmse, trials=3).fit(*mixed()).scores_
    assert scores["custom_rmse"] == pytest.approx(scores["rmse"])


def test_fold_models_stand_in_for_a_refit_that_would_overrun(monkeypatch):
    X, y = mixed()
    monkeypatch.setattr(Budget, "left_to_refit", lambda self, share, after: lambda: 0.0)
    with pytest.warns(TailwiseWarning, match="could not be refitted"):
        model = auto().fit(X, y)
    assert model.score(*mixed(seed=1)) > 0.4


def test_the_space_takes_estimators_variants_edges_and_resamplers():
    space = {
        "regressor": [HuberRegressor(), {"name": "stubby", "base": "lightgbm", "params": {"num_leaves": 3}}],
        "classifier": [{"class": "sklearn.tree.DecisionTreeClassifier", "params": {"max_depth": 2}}],
        "discretizer": [[1, 3]],
        "max_bins": 3,
        "balancing": "none",
        "gate": "federated",
        "weighting": "best_layer",
    }
    trials = auto(trials=5, space=space, extend={"resampler": ["smoter"]}).fit(*mixed()).study_.trials[:-1]
    assert {(trial.params["regressor"], trial.params["resampler"]) for trial in trials} == {
        (regressor, resampler) for regressor in ("HuberRegressor", "stubby") for resampler in ("none", "smoter")
    }
    assert {(trial.params["discretizer"], trial.state) for trial in trials} == {("edges(1 3)", TrialState.COMPLETE)}


def test_a_users_regressor_is_never_asked_for_weights_that_it_may_not_take():
    trials = auto(space={"regressor": [KNeighborsRegressor(), "ridge"], "max_bins": [1]}).fit(*mixed()).study_.trials
    designs = {(trial.params["regressor"], trial.params["focus"]) for trial in trials[:-1]}
    assert designs == {("KNeighborsRegressor", 0), ("ridge", 0), ("ridge", 1)}


def test_the_paper_preset_keeps_the_papers_settings():
    space = {"regressor": ["paper_ridge"], "classifier": ["paper_knn"]}
    (trial,) = auto(trials=1, preset="paper", space=space).fit(*mixed()).study_.trials
    assert (trial.params["balancing"], trial.params["clip"], trial.params["max_bins"]) == ("upsample", False, 4)
    assert trial.user_attrs["effective_bins"] == 4  # 200 training rows, at 50 a bin


@pytest.mark.parametrize(
    ("space", "message"),
    [
        ({"regresor": ["ridge"]}, "Did you mean 'regressor'"),
        ({"classifier": ["tree", "forrest"]}, "Unknown classifier 'forrest'"),
        ({"regressor": []}, "no choice for regressor"),
        ({"regressor": [{"class": "no.such.Thing"}]}, "Cannot make 'no.such.Thing'"),
        ({"regressor": [{"base": "ridge", "params": {"alpha": 1}}]}, "setting of ridge"),
        ({"regressor": [{"name": "ridge", "base": "lasso"}]}, "name of a built-in"),
        ({"regressor": [{"name": 2024, "base": "lasso"}]}, "name is text; got 2024. Put it in quotes"),
        ({"regressor": [{"base": "lasoo"}]}, "Did you mean 'lasso'"),
    ],
)
def test_a_wrong_space_is_refused_before_the_search(space, message):
    with pytest.raises(InputError, match=message):
        set_up(dataset_from_arrays(*mixed(), task="regression"), SearchOptions(space=space))


def test_a_target_that_varies_only_in_the_holdout_is_explained():
    X, _ = mixed(50)
    dataset = replace(dataset_from_arrays(X, np.r_[np.zeros(49), 1], task="regression"), times=np.arange(50.0))
    with pytest.raises(InputError, match=r"all in the holdout.*`holdout=0`"):
        set_up(dataset, SearchOptions(), holdout=0.2)


def test_a_search_outside_an_active_run_never_loads_mlflow_or_writes_a_file(tmp_path):
    script = (
        "import sys, numpy, tailwise; X = numpy.eye(30)\n"
        "tailwise.AutoRegressor(trials=1, n_jobs=1).fit(X, numpy.arange(30)); print('mlflow' in sys.modules)"
    )
    result = subprocess.run([sys.executable, "-c", script], cwd=tmp_path, capture_output=True, text=True)
    assert result.stdout.strip() == "False", result.stderr
    assert list(tmp_path.iterdir()) == []


def test_a_bias_correction_that_runs_out_of_time_leaves_the_refit_on_the_latest_rows(monkeypatch):
    """After the three folds, there is time for the fits of one more."""
    rng = np.random.default_rng(0)
    X = pd.DataFrame({"x": rng.normal(size=600), "new": (np.arange(600) >= 540) * rng.integers(0, 2, 600)})
    fitted, fit = [], Fitter.__call__
    monkeypatch.setattr(Fitter, "__call__", lambda self, part: fitted.append(part.fold) or fit(self, part))
    monkeypatch.setattr(Budget, "left_to_refit", lambda *_: lambda: 4 * fitted.count(0) - len(fitted))
    model = auto(trials=1, space={"regressor": ["ridge"], "max_bins": [1]}, cv=TimeSeriesSplit(3))
    model.fit(X, X["x"] + 10 * X["new"] + 20)
    effect = model.predict(X[-5:].assign(new=1)) - model.predict(X[-5:].assign(new=0))
    np.testing.assert_allclose(effect, 10, rtol=0.1)

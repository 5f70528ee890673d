"""The space, the sampler and a researcher's controls."""

from collections import Counter
from dataclasses import replace
from itertools import product

import numpy as np
import optuna
import pytest
from optuna.trial import TrialState
from sklearn.dummy import DummyRegressor
from tables import QUICK, skewed

from tailwise import AutoRegressor, InputError
from tailwise.report.choices import shortfalls
from tailwise.search import loop, presets
from tailwise.search.axes import Range
from tailwise.search.portfolio import enqueued, portfolio
from tailwise.search.proposer import CHEAP, Proposer
from tailwise.search.space import Space
from tailwise.search.traits import TableTraits
from tailwise.search.trial import Trial

SMALL = {"regressor": ["ridge", "lasso"], "classifier": ["naive_bayes"], "discretizer": ["frequency", "kmeans"]}
SMALL |= {"max_bins": [1, 2, 3], "balancing": ["none"], "gate": ["multiclass"], "weighting": ["convex"], "focus": [0]}
SMALL |= {"patience": [None]}


@pytest.fixture
def space(monkeypatch):
    """Makes spaces in which `tree` and `knn` count as shared gates, and `lasso` has two settings."""
    monkeypatch.setattr(presets, "SHARED", ("tree", "knn"))
    usual = presets.REGRESSION.spaces["default"]
    settings = {"rate": Range(0.01, 1.0, 0.1, log=True), "leaves": Range(2, 64, 8)}
    made = replace(
        presets.REGRESSION,
        spaces={"default": {"regressor": usual["regressor"]} | settings | usual},
        when=presets.REGRESSION.when | dict.fromkeys(settings, lambda at: at["regressor"] == "lasso"),
        shared=presets.SHARED,
    )
    return lambda **lists: Space(made, "default", lists, None, TableTraits(True, *[False] * 6))


def drawn(space, count, sampler="random"):
    proposer, designs = Proposer(space, True, sampler, 0), []
    while len(designs) < count and (proposal := proposer.propose()):
        proposer.tell(proposal.params, 0.0)
        designs.append(proposal.params)
    return designs


def auto(**params):
    return AutoRegressor(**({"space": SMALL, "cv": 2, "n_jobs": 1} | params)).fit(*skewed(120))


def test_an_axis_is_asked_only_where_it_plays_a_part(space):
    designs = drawn(space(regressor=["ridge", "lasso"], classifier=["tree", "logistic"], max_bins=[2, 3]), 60)
    for at in designs:
        assert ("rate" in at) == ("leaves" in at) == (at["regressor"] == "lasso")
        logged = presets.in_play(at)
        assert ("gate" in logged) == ("resampler" in logged) == (at["classifier"] == "logistic")
    assert {at["balancing"] for at in designs if at["classifier"] == "tree"} == {"none", "class_weight"}
    assert "smote" in {at["balancing"] for at in designs}
    assert len({at.get("rate") for at in designs}) > 20


def test_a_setting_can_be_narrowed_fixed_and_put_on_a_grid(space):
    narrowed = space(regressor="lasso", max_bins=1, focus=0, rate={"high": "5e-2"}, leaves=5)
    assert all(0.01 <= at["rate"] <= 0.05 and narrowed.choices(at)["leaves"] == 5 for at in drawn(narrowed, 9))
    grid = drawn(space(regressor="lasso", max_bins=1, focus=0), 99, "grid")
    assert sorted((at["rate"], at["leaves"]) for at in grid) == list(product([0.01, 0.1, 1.0], [2, 8, 64]))


@pytest.mark.parametrize(
    ("lists", "message"),
    [
        ({"classifier": "tree", "balancing": "smote"}, "leave no design: classifier.*smote.*A shared gate takes only"),
        ({"leaves": 2.5}, "leaves takes whole numbers"),
        ({"rate": {"low": 0.5, "high": 0.1}}, "Write the range of rate"),
        ({"pairs": ["tree", "ridge"]}, r"as in \[\[logistic, ridge\]\]"),
        ({"pairs": [["tree", "ridge"]], "regressor": "lasso"}, "pairs names every regressor"),
    ],
)
def test_lists_that_cannot_be_searched_are_refused(space, lists, message):
    with pytest.raises(InputError, match=message):
        space(**lists)


def test_every_listed_choice_is_tried_before_any_is_repeated(space):
    lists = {
        "regressor": ["ridge", "lightgbm"],
        "max_bins": [2, 3, 4, 5],
        "discretizer": ["kmeans", "width", "frequency"],
    }
    lists |= {"classifier": ["logistic", "naive_bayes"], "balancing": ["none", "upsample", "smote"]}
    opening = portfolio(space(**lists))
    for axis, labels in lists.items():
        assert {at[axis] for at in opening[: len(labels)]} == set(labels)


def test_pairs_are_all_tried_and_no_others(space):
    paired = space(pairs=[["logistic", "ridge"], {"classifier": "knn", "regressor": "mlp"}, ["knn", "ridge"]])
    for designs in (portfolio(paired), drawn(paired, 40)):
        found = {(at["classifier"], at["regressor"]) for at in designs if at["max_bins"] > 1}
        assert found == {("logistic", "ridge"), ("knn", "mlp"), ("knn", "ridge")}


def test_cheap_designs_use_only_what_is_fitted(space):
    proposer, fitted = (
        Proposer(whole := space(), True, "tpe", 0),
        [("ridge", "tree"), ("lasso", "tree"), ("lasso", "knn")],
    )
    for partial in ({"regressor": "ridge"}, {"regressor": "lasso", "rate": 0.3}, {"regressor": "mlp"}):
        proposer.tell(whole.complete(partial), 0.5)
    assert not proposer.has_cheap
    proposer.survey(lambda at: (at["regressor"], at["classifier"]) in fitted)
    designs = []
    for _ in range(30):
        designs.append(params := proposer.sample(CHEAP).params)
        proposer.tell(params, 0.5, CHEAP)
    assert {(at["regressor"], at["classifier"]) for at in designs} == set(fitted)
    assert {at.get("rate") for at in designs} == {None, 0.3}
    assert min(at["max_bins"] for at in designs) > 1


def test_a_users_sampler_is_told_the_result_of_every_design_that_it_asked_for():
    told = []

    class Listening(optuna.samplers.RandomSampler):
        def after_trial(self, study, trial, state, values):
            told.append((trial.params, values))

    trials = auto(sampler=Listening(seed=0), trials=30).study_.trials[:-1]
    assert len(trials) == 10 < len(told)
    assert Counter(trial.user_attrs["origin"] for trial in trials)["sampler"] > 2
    for params, values in told:
        assert values == [next(trial.value for trial in trials if params.items() <= trial.params.items())]


@pytest.mark.parametrize("sampler", ["grid", "optuna.samplers:BruteForceSampler"])
def test_a_grid_holds_each_design_once_and_each_layers_own_score(sampler):
    trials = auto(sampler=sampler, trials=99).study_.trials[:-1]
    assert len({str(trial.params) for trial in trials}) == len(trials) == 10
    plain = {trial.params["regressor"]: trial.value for trial in trials if trial.params["max_bins"] == 1}
    for trial in trials:
        scores = trial.user_attrs["layer_scores"]
        assert (len(scores), scores[0]) == (trial.params["max_bins"], pytest.approx(plain[trial.params["regressor"]]))


def test_an_enqueued_design_comes_first_and_logs_the_bins_that_it_reached(space):
    design = {"regressor": "lasso", "discretizer": "frequency", "max_bins": 9}
    (trial,) = auto(enqueue=design, trials=1, space=SMALL | {"max_bins": [1, 9], "min_bin_rows": [20]}).study_.trials
    assert (trial.user_attrs["origin"], trial.params["regressor"], trial.params["max_bins"]) == ("user", "lasso", 3)
    assert enqueued(space(), {"classifier": "knn"})[0]["max_bins"] > 1


@pytest.mark.parametrize(
    ("given", "message"),
    [
        ({"enqueue": {"regresor": "ridge"}}, "Did you mean 'regressor'"),
        ({"enqueue": [{"regressor": "mlp"}]}, "'mlp', which the space lacks"),
        ({"sampler": "gird"}, "sampler is tpe, random, grid"),
        ({"sampler": "no_such:thing"}, "cannot be made"),
    ],
)
def test_a_wrong_sampler_or_design_is_refused(given, message):
    with pytest.raises(InputError, match=message):
        auto(**given)


def test_a_hopeless_learner_is_pruned_after_its_first_folds(monkeypatch):
    monkeypatch.setattr(loop, "_WORTH_PRUNING", 0)
    monkeypatch.setattr(loop, "_WINDOW", 1)
    wrong = DummyRegressor(strategy="constant", constant=-50)
    lists = {"regressor": ["ridge", "lasso", "ridge_log", wrong, QUICK["regressor"][1]], "max_bins": [1], "focus": [0]}
    trials = auto(space=lists, trials=9, cv=3).study_.trials
    assert [trial.params["regressor"] for trial in trials if trial.state == TrialState.PRUNED] == ["DummyRegressor"]
    assert "On 1 of the folds" in trials[3].user_attrs["pruned"]


def test_a_choice_is_not_credited_with_what_another_did():
    rng, trials = np.random.default_rng(0), []
    for regressor, discretizer in [("good", "a"), ("good", "b"), ("poor", "b"), ("poor", "c"), ("alone", "d")]:
        value = {"good": 0.9, "poor": 0.1, "alone": rng.random()}[regressor] + {"a": 0, "b": 0.01}.get(
            discretizer, 0.03
        )
        trials.append(Trial(len(trials), {"regressor": regressor, "discretizer": discretizer}, 0, 0, value=value))
    behind = {choice: gap for choice, (_, gap) in shortfalls(trials, "discretizer", True).items()}
    assert behind == pytest.approx({"c": 0, "b": 0.02, "a": 0.03})

"""Which designs come first, which trial wins, and the limit on latency."""

from types import SimpleNamespace

import numpy as np
import pytest
from searches import set_up
from sklearn.metrics import r2_score
from tables import mixed, rare_class, skewed
from troublesome import Sluggish

from tailwise import AutoClassifier, AutoRegressor, InputError, TailwiseWarning
from tailwise.data.arrays import dataset_from_arrays
from tailwise.ensembles.binned.focus import RegressionOutput
from tailwise.ensembles.columns import OutOfFold
from tailwise.evaluation.bootstrap import bootstrap
from tailwise.runtime.graph import walk
from tailwise.runtime.learners.foreign import Foreign
from tailwise.search.options import SearchOptions
from tailwise.search.portfolio import portfolio
from tailwise.search.trial import Trial
from tailwise.search.winner import choose


def regression(X, y, **options):
    return set_up(dataset_from_arrays(X, y, task="regression"), SearchOptions(**options))


def test_the_opening_designs_follow_the_tables_shape():
    X, y = skewed()
    tables = {"skewed": (X, y), "even": (X, np.log(y)), "flags": (X > 0, y)}
    first = {name: [at["regressor"] for at in portfolio(regression(*table)[1])] for name, table in tables.items()}
    assert first["skewed"].index("kernel_ramps_log") < first["skewed"].index("kernel_ramps")
    assert first["even"].index("kernel_ramps") < first["even"].index("kernel_ramps_log")
    assert not any("ramps" in name for name in first["flags"])


@pytest.mark.parametrize(
    ("rows", "classes", "limits", "first"),
    [
        (300_000, 0, {"time": 60}, "lightgbm_quick"),
        (300_000, 2, {"time": 60}, "lightgbm_quick"),
        (20_000, 20, {"time": 60}, "lightgbm_quick"),
        (300_000, 0, {"time": 30, "jobs": 3}, "lightgbm_quick"),
        (300_000, 0, {"time": 3600}, "lightgbm"),
        (300_000, 0, {"trials": 9}, "lightgbm"),
        (300_000, 0, {"time": 2, "cv": 3}, "lightgbm"),
        (20_000, 300, {"time": 60}, "logistic"),
        (5000, 0, {"time": 60}, "lightgbm"),
    ],
)
def test_the_quick_booster_opens_where_a_full_one_might_not_end_and_it_would(rows, classes, limits, first):
    X = np.random.default_rng(0).random((rows, 16))
    y, task = (np.arange(rows) % classes, "classification") if classes else (X[:, 0] ** 3, "regression")
    options = SearchOptions(**{"jobs": 2} | limits)
    space = set_up(dataset_from_arrays(X, y, task=task), options)[1]
    assert portfolio(space)[0][space.learners] == first


@pytest.mark.parametrize(("rows", "winner"), [(60, 1), (300, 2)])
def test_on_few_rows_a_ridge_that_the_blend_has_not_beaten_is_the_model(rows, winner):
    task = regression(*skewed(rows))[0]
    noise = np.random.default_rng(0).normal(size=(3, rows)) * task.rows.y.std()
    answers = (SimpleNamespace(answers=RegressionOutput(task.rows.y + at)) for at in (noise[0], noise[0], -noise[0]))
    designs = {"regressor": "mlp"}, {"regressor": "ridge", "max_bins": 1, "focus": 0.0}, {}
    ranked = [
        Trial(at, params, 0, 0, value=0.5, ensemble=ensemble, sources={} if params else {"": {}})
        for at, (params, ensemble) in enumerate(zip(designs, answers, strict=True))
    ]
    assert choose(ranked, 60, task, 0)[0].number == winner


@pytest.mark.parametrize(("rows", "cv", "folds"), [(300, None, 5), (8000, None, 3), (8000, 5, 5)])
def test_a_large_table_gets_fewer_folds_unless_told(rows, cv, folds):
    assert len(regression(*skewed(rows), cv=cv)[0].problem.folds) == folds


def test_the_bootstrap_gives_the_standard_error_of_a_mean_and_draws_groups_whole():
    values = np.repeat(np.random.default_rng(0).normal(size=100), 4)
    by_row, by_group = (
        bootstrap(lambda at: values[at].mean(), 400, 500, 0, groups)[1:].std() for groups in (None, np.arange(400) // 4)
    )
    assert by_row == pytest.approx(values.std() / 20, rel=0.1)
    assert by_group == pytest.approx(values.std() / 10, rel=0.1)


def trial(number, scores, sources=None):
    return Trial(number, {}, 0, 0, SimpleNamespace(answers=scores), scores.mean(), sources=sources)


def by_mean(clock=None):
    """A task whose answers are each row's score."""
    rows = OutOfFold(np.arange(400), np.arange(400) // 100, np.zeros(400), None, clock=clock)
    objective = SimpleNamespace(greater_is_better=True)
    weights = SimpleNamespace(rescore=lambda answers, at: answers[at].mean())
    return SimpleNamespace(weights=weights, rows=rows, objective=objective)


@pytest.mark.parametrize(("lead", "trials", "blend_wins"), [(0.04, 40, True), (0.2, 40, False), (0.04, 4, False)])
def test_the_blend_wins_unless_a_trial_leads_by_more_than_luck(lead, trials, blend_wins):
    noise = np.random.default_rng(0).normal(size=400)
    noise = (noise - noise.mean()) / noise.std()  # a mean of these has the standard error 0.05

    best, blend = trial(0, noise + lead), trial(trials, np.zeros(400), {"a": {}})
    winner, notes = choose([best, blend, *(trial(at, noise - 1) for at in range(1, trials))], trials, by_mean(), 0)
    assert (winner is blend, len(notes)) == (blend_wins, blend_wins)


@pytest.mark.parametrize("forward", [True, False])
def test_forward_in_time_the_blend_is_not_held_to_its_score(forward):
    best, blend = trial(0, np.ones(400)), trial(1, np.zeros(400), {"a": {}})
    winner, notes = choose([best, blend], 40, by_mean(clock=np.arange(400) if forward else None), 0)
    assert (winner is blend, any("little past" in note for note in notes)) == (forward, forward)


@pytest.mark.parametrize("metric", ["r2", "sera"])
def test_a_slow_learner_stays_out_of_a_model_with_a_latency_limit(metric):
    X, y = skewed()
    space = {"regressor": ["ridge", Sluggish(), "lasso"], "max_bins": [1], "focus": [0]}
    free, limited = (
        AutoRegressor(trials=4, space=space, metric=metric, max_latency=limit, cv=2, n_jobs=1).fit(X, y)
        for limit in (None, 40)
    )
    members = [[getattr(node, "member", None) for node in walk(at.model_.root)] for at in (free, limited)]
    assert [any(isinstance(member, Foreign) for member in found) for found in members] == [True, False]
    assert r2_score(y, limited.predict(X, focus=0)) > 0.3


def test_slow_learners_that_fit_the_limit_one_at_a_time_are_not_blended():
    class Low(Sluggish):
        def predict(self, X):
            return super().predict(X) - 1

    class High(Sluggish):
        def predict(self, X):
            return super().predict(X) + 1

    space = {"regressor": [Low(), High()], "max_bins": [1], "focus": [0]}
    models = [AutoRegressor(trials=3, space=space, max_latency=at, cv=2, n_jobs=1).fit(*skewed()) for at in (2e3, 230)]
    assert [len(model.explain(skewed()[0][:1])["members"]) for model in models] == [2, 1]


def test_a_limit_that_nothing_meets_gives_the_quickest_model_and_says_so():
    with pytest.warns(TailwiseWarning, match="over the limit of 1e-05 ms"):
        model = AutoClassifier(trials=3, space={"pool": ["linear"]}, max_latency=1e-5, n_jobs=1).fit(*rare_class())
    assert len(model.model_.root.inputs) == 1
    with pytest.raises(InputError, match="max_latency must be a number above 0"):
        AutoRegressor(max_latency=0).fit(*mixed())

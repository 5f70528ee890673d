"""What may and may not take the champion's place, through races, outages and the switch on running code."""

import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
import yaml
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException
from mlflow.store.model_registry.sqlalchemy_store import SqlAlchemyStore
from sklearn.linear_model import Ridge
from tables import labelled, rare_class

import tailwise
from tailwise.cli import main
from tailwise.data.options import DataOptions
from tailwise.jobs import goal, promotion
from tailwise.jobs.comparing import Comparison
from tailwise.jobs.results import Promotion
from tailwise.mlflow import load_model, save_model
from tailwise.runtime.graph import Node
from tailwise.tracking import flavor, registry, runs, stores
from tailwise.tracking.aliases import aliases_of, locked
from tailwise.utils import durable

FIT = {"name": "m", "trials": 1, "jobs": 1, "cv": 2, "holdout": 0, "verbose": False}


def estimator(regressor="ridge", **settings):
    rows = labelled()
    return tailwise.BinnedRegressor(regressor, max_bins=1, cv=2, **settings).fit(rows[["a", "c"]], rows["y"])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    save_model(estimator(), folder := tmp_path_factory.mktemp("saved"))
    return folder


def register(folder):
    with runs.Run(stores.connect(), "test") as run:
        return registry.register(run, Path(folder), "m", "")


def state(client):
    return aliases_of(client, "m"), [version.tags for version in client.search_model_versions("name = 'm'")]


def about(model, **changes):
    return replace(model, about=model.about | changes)


def scored(new, old, test, metric=None, settles_goal=False):
    rules = promotion.Rules(test, DataOptions(), metric, settles_goal)
    return promotion._scored(Promotion("m", 2, 1, False, ""), Comparison.of(new, old, test, rules.options), rules)


def test_rows_that_either_model_has_learned_from_decide_nothing(client):
    rng = np.random.default_rng(0)
    rows = pd.DataFrame(rng.normal(size=(1100, 3)), columns=list("abc"))
    rows["y"] = rows["a"] + 1.5 * rng.normal(size=len(rows))
    tailwise.fit(rows[:400], "y", space={"regressor": ["ridge"], "max_bins": [1]}, **FIT)
    tailwise.fit(rows[400:800], "y", space={"regressor": ["extra_trees"], "max_bins": [1]}, **FIT)
    rows[400:800].to_csv("seen.csv", index=False, float_format="%.7g")
    refusal = tailwise.promote("m", test="seen.csv")
    assert not refusal.promoted and "400 test rows that either model may have learned from" in refusal.reason
    mixed = tailwise.promote("m", test=rows[350:])
    assert (mixed.promoted, mixed.figures["rows"], mixed.figures["left_out"]) == (False, 300, 450)
    assert mixed.figures["score"] == pytest.approx(load_model("models:/m/2").score(rows[800:], rows["y"][800:]))
    with pytest.raises(tailwise.InputError, match="`weight`"):
        tailwise.promote("m", test=rows[800:], weight="typo")


def test_a_model_whose_answers_mean_something_else_is_refused_without_a_test(client):
    space = {"regressor": ["ridge"], "max_bins": [1]}
    tailwise.fit(labelled(), "y", space=space, **FIT)
    tailwise.fit(labelled(), "y", space=space, metric="sera", **FIT)
    assert "at focus 1 by default and not at focus 0" in tailwise.promote("m").reason
    for metric in ("mae", "tweedie"):
        flavor.save_model(about(flavor.load_model("models:/m/1"), metric=metric), Path(metric))
        register(metric)
    assert "fitted for mae and not for r2" in tailwise.promote("m", 3).reason
    assert aliases_of(client, "m")["champion"] == 1
    assert tailwise.promote("m", 4).promoted


def test_each_part_of_a_goal_is_compared():
    model = about(estimator().model_, weight=None)
    exposed, sera = about(model, exposure="a"), about(model, metric="sera")
    assert "gains the exposure" in goal.other_meaning(exposed, model)
    assert "lacks the exposure" in goal.other_meaning(model, exposed)
    assert "exposure is 'c'" in goal.other_meaning(about(model, exposure="c"), exposed)
    assert "the weights 'w'" in goal.other_goal(about(model, weight="w"), model)
    high = model.about["relevance"] | {"tail": "high"}
    assert "another tail" in goal.other_goal(about(sera, relevance=high), sera)
    assert goal.other_goal(about(model, relevance=high), model) is None
    classifier = tailwise.EvolvedClassifier("linear", cv=2).fit(*rare_class()).model_
    other = replace(classifier, decision=replace(classifier.decision, positive=1))
    assert "positive class is 'ok' and not 'fraud'" in goal.other_meaning(other, classifier)


def test_a_win_in_another_metric_must_not_cost_the_champions_own():
    (X, y), (X_test, y_test) = rare_class(), rare_class(1000, seed=1)
    model = tailwise.EvolvedClassifier("linear", cv=2).fit(X[["a"]], y).model_
    eager = replace(about(model, metric="f9"), decision=replace(model.decision, threshold=0.02))
    test = X_test.assign(y=y_test)
    decision = scored(model, eager, test)
    assert decision.figures["low"] > 0 > decision.figures["own_gain"]
    assert not decision.promoted and "the champion's own f9" in decision.reason
    assert scored(model, eager, test, "f1", settles_goal=True).promoted
    assert "champion does not keep" in scored(model, about(eager, metric="mine"), test).reason
    with pytest.raises(tailwise.InputError, match=r"fitted for 'mine'.*with `metric`"):
        scored(about(model, metric="mine"), eager, test)


def answering(function, **changes):
    class Given(Node):
        def compute(self, X):
            return function(X[:, 0], X[:, 1])[:, None]

    return replace(about(estimator().model_, **changes), root=Given(()))


def test_a_better_order_on_another_scale_is_refused():
    test = labelled(300, seed=1).assign(y=lambda rows: np.exp(rows["a"]))
    new = answering(lambda a, c: 1.4 * np.exp(a), metric="spearman")
    decision = scored(new, answering(lambda a, c: np.full(len(a), 1.6) + 0.01 * c), test)
    assert decision.figures["low"] > 0 and not decision.promoted and "its mean answer" in decision.reason


@pytest.mark.parametrize("power", [1.0, 0.5])
def test_gini_under_an_exposure_compares_rates(power):
    rng = np.random.default_rng(0)
    test = pd.DataFrame({"a": rng.uniform(0.05, 1, 1000), "c": rng.normal(size=1000)})
    test["y"] = rng.poisson(3 * test["a"] ** power)
    flat = answering(lambda years, c: 4 * years**power, metric="gini", exposure="a", exposure_power=power)
    assert scored(flat, flat, test).figures["score"] == pytest.approx(0, abs=1e-9)


@pytest.fixture
def slow_aliases(monkeypatch):
    move = SqlAlchemyStore.set_registered_model_alias
    monkeypatch.setattr(SqlAlchemyStore, "set_registered_model_alias", lambda *given: (time.sleep(0.2), move(*given)))


def test_jobs_at_once_make_one_champion_and_one_promotion(client, saved, slow_aliases, monkeypatch):
    stores.experiment_id(client, None)
    with ThreadPoolExecutor(3) as pool:
        versions = list(pool.map(register, [saved] * 3))
        (first,) = [at.number for at in versions if "champion" in at.aliases]
        assert aliases_of(client, "m") == {"champion": first, "challenger": 3}

        both_judged = threading.Barrier(2, timeout=60)
        monkeypatch.setattr(promotion, "_judged", lambda at, _: (both_judged.wait(), replace(at, promoted=True))[1])
        decisions = list(pool.map(lambda number: tailwise.promote("m", number), {1, 2, 3} - {first}))
    (winner,) = [at.model_version for at in decisions if at.promoted]
    assert aliases_of(client, "m") == {"champion": winner, "previous": first, "challenger": 3}
    assert client.get_registered_model("m").tags == {}


def test_a_lock_whose_owner_is_gone_holds_nobody_up(client):
    client.create_registered_model("m")
    now, (machine, pid, _) = int(time.time()), durable.this_process().rsplit(" ", 2)
    for key, value in enumerate([f"{now} {machine} {pid} 1", "1 elsewhere 1 1", f"{now} {durable.this_process()}"]):
        client.set_registered_model_tag("m", f"tailwise.lock.{key}", value)
    with locked(client, "m"):
        assert len(client.get_registered_model("m").tags) == 1


def outage(patch, method, calls, lost_answer=False):
    """The registry answers that many calls of `method` as a server's proxy does while the server is away."""
    real, left = getattr(SqlAlchemyStore, method), iter(range(calls))

    def failing(*given, **named):
        if next(left, None) is None:
            return real(*given, **named)
        if lost_answer:
            real(*given, **named)
        raise MlflowException("API request failed with error code 503 != 200. Response body: 'Service Unavailable'")

    patch.setattr(SqlAlchemyStore, method, failing)
    patch.setattr(durable, "_PAUSE", 0.01)
    patch.setattr(durable, "PATIENCE", 0.1 if calls > 2 else 60)


def test_an_outage_is_no_verdict_on_a_model(client, saved, monkeypatch, capsys):
    register(saved), register(saved)
    before = state(client)
    for method in ("get_registered_model", "get_model_version_download_uri", "set_registered_model_alias"):
        with monkeypatch.context() as patch:
            outage(patch, method, 10**6)
            assert main(["promote", "m"]) == 1
        assert "503" in capsys.readouterr().err and state(client) == before
    with monkeypatch.context() as patch, pytest.raises(tailwise.StoreError, match="503"):
        outage(patch, "get_model_version_by_alias", 10**6)
        tailwise.fit(labelled(), "y", warm_start="models:/m@champion", **FIT)
    with monkeypatch.context() as patch, pytest.raises(tailwise.StoreError, match="promote m --version 3"):
        outage(patch, "get_model_version_download_uri", 10**6)
        tailwise.fit(labelled(), "y", test=labelled(seed=1), promote=True, **FIT)
    assert not any("tailwise.promotion" in tags for tags in state(client)[1])
    outage(monkeypatch, "get_model_version_download_uri", 2)
    assert tailwise.promote("m", 2).promoted


def test_a_lost_answer_makes_no_second_version(client, saved, monkeypatch):
    for number, log in enumerate(
        [lambda: register(saved), lambda: tailwise.mlflow.log_model(estimator(), registered_model_name="m")], start=1
    ):
        with monkeypatch.context() as patch:
            outage(patch, "create_model_version", 1, lost_answer=True)
            log()
        assert len(client.search_model_versions("name = 'm'")) == number


@pytest.fixture
def carrying(client, tmp_path, monkeypatch):
    """Saves a model with a module of the user's, which leaves a file when it is imported."""
    Path("own").mkdir()
    code = "from sklearn.linear_model import Ridge\nopen('imported', 'w').close()\nclass Own(Ridge): pass\n"
    Path("own/own_learner.py").write_text(code)
    with monkeypatch.context() as patch:
        patch.syspath_prepend(tmp_path / "own")
        fitted = estimator(__import__("own_learner").Own())
        choices = {"extra_pip_requirements": ["tqdm"], "signature": "columns", "metadata": {"team": "claims"}}
        save_model(fitted, "carrying", code_paths=["own/own_learner.py"], **choices)
        save_model(fitted, "naming")
    del sys.modules["own_learner"]
    Path("imported").unlink()
    yield Path("carrying")
    sys.modules.pop("own_learner", None)


def test_a_folder_is_registered_as_it_is(client, carrying):
    assert main(["register", "--model", "carrying", "--name", "m"]) == 0
    version = Path(mlflow.artifacts.download_artifacts("models:/m@champion", dst_path="version"))
    for file in carrying.rglob("*.*"):
        if "__pycache__" not in file.parts:
            assert (version / file.relative_to(carrying)).read_bytes() == file.read_bytes()
    given, kept = (yaml.safe_load((at / "MLmodel").read_text()) for at in (carrying, version))
    assert {key for key in kept if kept[key] != given.get(key)} == {"artifact_path", "run_id", "model_id", "model_uuid"}
    assert kept["run_id"] == MlflowClient().get_model_version("m", 1).run_id


def test_no_route_runs_a_models_code_where_that_is_forbidden(client, saved, carrying, monkeypatch, capsys):
    labelled().to_csv("rows.csv", index=False)
    save_model(estimator(Ridge()), "trusted")
    save_model(estimator(Ridge()), "pickled", serialization_format="pickle")
    register(saved), register(saved), register(carrying)
    before = state(client)
    monkeypatch.syspath_prepend("own")
    monkeypatch.setenv("MLFLOW_ALLOW_MODEL_CODE_EXECUTION", "False")
    for command in [
        *(["predict", folder, "rows.csv"] for folder in ("carrying", "naming", "pickled")),
        ["evaluate", "carrying", "rows.csv"],
        ["explain", "carrying", "rows.csv"],
        ["fit", "rows.csv", "--target=y", "--warm-start=models:/m/3"],
        ["register", "--model=carrying", "--name=m"],
        ["promote", "m"],
    ]:
        assert main(command) == 2
        assert "MLFLOW_ALLOW_MODEL_CODE_EXECUTION forbids" in capsys.readouterr().err
    with pytest.raises(tailwise.InputError, match="forbids"):
        load_model("carrying")
    assert not Path("imported").exists() and state(client) == before
    assert main(["predict", "trusted", "rows.csv"]) == 0
    assert tailwise.promote("m", 2).promoted
    monkeypatch.setenv("MLFLOW_ALLOW_MODEL_CODE_EXECUTION", "no")
    with pytest.raises(tailwise.InputError, match="must be one of"):
        load_model("carrying")


def test_a_folder_with_a_damaged_description_is_refused_in_one_line(tmp_path):
    (tmp_path / "MLmodel").write_text("just words")
    with pytest.raises(tailwise.InputError, match="Cannot load the model"):
        load_model(tmp_path)

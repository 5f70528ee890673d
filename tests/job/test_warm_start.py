from dataclasses import replace

import numpy as np
import pytest
from runs import artifact, trials_of
from tables import BOOSTER, QUICK, QUICK_CLASSES, labelled, mixed, rare_class

import tailwise
from tailwise.data.conform import adopt_schema
from tailwise.data.loading import load_dataset, make_dataset
from tailwise.data.options import DataOptions
from tailwise.evaluation.drift import drift, profile
from tailwise.files.table import from_memory
from tailwise.jobs.goal import inherit
from tailwise.jobs.options import fit_options
from tailwise.jobs.preparing import warm_dataset, warm_model
from tailwise.mlflow import save_model
from tailwise.runtime.model import Model

pytestmark = pytest.mark.reports

JOB = {"target": "y", "name": "m", "jobs": 1, "cv": 2}


def test_it_keeps_the_schema_begins_from_the_designs_and_reports_the_drift(client):
    rng = np.random.default_rng(0)
    labelled(600).assign(zone=rng.choice(["1", "2", "3b"], 600)).to_csv("monday.csv", index=False)
    layered = {"regressor": [BOOSTER], "classifier": ["tree"], "discretizer": ["kmeans"], "max_bins": [3]}
    monday = tailwise.fit("monday.csv", trials=1, space=layered, **JOB)
    rows = labelled(600, seed=1)
    rows = rows.assign(
        zone=rng.choice([1, 2, 4], 600), c=rows["c"] + 2, d=rows["d"].mask(rows.index < 200), y=rows["y"] * 3
    )
    rows.assign(extra=rng.normal(size=600))[::-1].to_csv("tuesday.csv", index=False, sep=";", decimal=",")
    tuesday = tailwise.fit("tuesday.csv", trials=2, space=QUICK, warm_start="models:/m@champion", study="t", **JOB)

    assert trials_of(tuesday)[0].params == trials_of(monday)[0].params
    old, new = (tailwise.mlflow.load_model(at.model_uri).model_.schema for at in (monday, tuesday))
    assert [(at.name, at.kind) for at in new.columns] == [(at.name, at.kind) for at in old.columns]
    assert new.columns[-1].levels == ("1", "2", "3b", "4")
    found = {(at["column"], at["kind"]): at["size"] for at in tuesday.drift}
    assert set(found) == {
        ("y", "target"),
        ("c", "shifted"),
        ("d", "missing"),
        ("zone", "unseen levels"),
        ("zone", "shifted"),
    }
    assert (found["d", "missing"], found["zone", "unseen levels"]) == pytest.approx((1 / 3, (rows["zone"] == 4).mean()))
    assert any("Left out" in note and "'extra'" in note for note in tuesday.notes)
    assert "<h2>Drift</h2>" in artifact(client.get_run(tuesday.run_id), "report.html")

    tailwise.promote("m")  # the study remembers the version, and not the alias
    assert tailwise.register("t", tuesday.winner, space=QUICK, jobs=1).test == tuesday.test
    for change, words in [
        ({"drop": "a"}, "another role"),
        ({"numeric": "zone"}, "another role"),
        ({"task": "classification"}, "is a regression"),
    ]:
        with pytest.raises(tailwise.InputError, match=words):
            tailwise.fit("tuesday.csv", warm_start="models:/m/1", **JOB | change)
    with pytest.raises(tailwise.InputError, match=r"lacks the column 'a'.*without `warm_start`"):
        tailwise.fit(rows.drop(columns="a"), warm_start="models:/m/1", **JOB)
    with pytest.raises(tailwise.InputError, match="no such model yet"):
        tailwise.fit(rows, warm_start="models:/none@champion", **JOB)


def test_a_class_that_becomes_common_is_drift_of_the_target(client):
    X, y = rare_class()
    job = JOB | {"trials": 1, "space": QUICK_CLASSES}
    tailwise.fit(X.assign(y=y), **job)
    result = tailwise.fit(X.assign(y=np.where(X["c"] > 0, "fraud", y)), warm_start="models:/m/1", **job)
    assert [(at["column"], at["kind"]) for at in result.drift] == [("y", "target")]


@pytest.mark.parametrize("rows", [60, 300, 5000])
def test_new_rows_of_the_same_kind_seldom_show_a_shift(rows):
    first = load_dataset(labelled(rows), "y", DataOptions(categorical="shop"))
    model = Model(first.schema, None, {"profile": profile(first)})
    later = [
        make_dataset(adopt_schema(from_memory(labelled(rows, seed)), "y", DataOptions(), first.schema, first.task))
        for seed in range(1, 21)
    ]
    assert sum(any(at.kind != "unseen levels" for at in drift(model, dataset)) for dataset in later) <= 2


def test_it_keeps_the_goal_and_a_rebuild_does_too(client, monkeypatch):
    monkeypatch.setattr("tailwise.jobs.publishing._report", lambda *_: None)
    rng, job = np.random.default_rng(0), JOB | {"trials": 1, "space": {"regressor": ["ridge"], "max_bins": [1]}}
    roles = {"w": rng.uniform(1, 2, 300), "years": rng.uniform(0.5, 1, 300), "client": np.arange(300) // 3}
    goal = {"metric": "sera", "tail": "high", "weight": "w", "group": "client", "exposure": "years"}
    goal |= {"exposure_power": 0.5, "split": "random", "keep_outliers": True}
    tailwise.fit(labelled().assign(**roles), signature="outputs", **goal, **job)
    tonight = labelled(seed=1).assign(**roles)
    result = tailwise.fit(tonight, warm_start="models:/m@champion", study="t", **job)
    params = client.get_run(result.run_id).data.params
    assert {name: params[f"config.{name}"] for name in goal} == {name: str(at) for name, at in goal.items()}
    assert params["config.signature"] == "outputs"
    assert any("Kept from" in note and "--weight 'w'" in note for note in result.notes)
    assert tailwise.register("t", result.winner, data=tonight, jobs=1).test == result.test
    with pytest.raises(tailwise.InputError, match="fitted with `weight` 'w', which the data lacks"):
        tailwise.fit(tonight.drop(columns="w"), warm_start="models:/m@champion", **job)


def test_what_is_given_anew_replaces_the_earlier_goal():
    def options(model, **given):
        return inherit(fit_options({"target": "y", **given}), model)

    settings = {"relevance": tailwise.metrics.Relevance("adjusted", "high"), "metric": "sera"}
    number = tailwise.BinnedRegressor("ridge", max_bins=1, cv=2, **settings).fit(*mixed()).model_
    for given, expected in [
        ({}, ("sera", "adjusted", "high", None)),
        ({"tail": "both", "metric": "r2"}, ("r2", "adjusted", "both", None)),
        ({"relevance_points": "1:0,9:1"}, ("sera", "boxplot", "both", "1:0,9:1")),
    ]:
        found = options(number, **given)
        assert (found.metric, found.relevance, found.tail, found.relevance_points) == expected

    classes = tailwise.EvolvedClassifier("linear", cv=2).fit(*rare_class()).model_
    kept = {name: classes.about[name] for name in ("task", "target")}  # all that the last release keeps, with a metric
    classes = replace(classes, about=kept | {"metric": "f2"}, decision=replace(classes.decision, positive=1))
    assert (options(classes).metric, options(classes).positive) == ("f2", "ok")
    assert options(classes, positive="fraud").positive == "fraud"
    costly = replace(classes, about=kept | {"metric": "cost"})
    with pytest.raises(tailwise.InputError, match=r"fitted for 'cost'.*with `metric`"):
        options(costly)
    assert options(costly, metric="f1").metric == "f1"


def test_a_continued_study_takes_over_nothing_that_it_began_without(client, monkeypatch):
    monkeypatch.setattr("tailwise.jobs.publishing._report", lambda *_: None)
    job = JOB | {"trials": 1, "space": {"regressor": ["ridge", "ridge_log"], "max_bins": [1]}}
    tailwise.fit(labelled(), metric="mae", tail="high", **job)
    tonight = {"data": labelled(seed=1), "warm_start": "models:/m@champion", **job}
    with monkeypatch.context() as patch:  # as in a release whose warm start took no goal
        patch.setattr("tailwise.jobs.preparing.inherit", lambda options, *_: options)
        tailwise.fit(study="without", **tonight)
    tailwise.fit(study="with", **tonight)
    continued = [tailwise.fit(study=name, **tonight) for name in ("without", "with")]
    assert [(at.metric, at.trials) for at in continued] == [("r2", 2), ("mae", 2)]
    assert not any("Kept from" in note for note in continued[0].notes)
    assert tailwise.register("without", 0, data=tonight["data"], jobs=1).metric == "r2"


def test_a_cost_matrix_is_taken_over_only_for_the_same_classes(client):
    X, y = rare_class()
    save_model(tailwise.EvolvedClassifier("linear", cv=2, metric=[[0, 5], [1, 0]]).fit(X, y), "costly")
    earlier, options = warm_model(fit_options({"target": "y", "warm_start": "costly"}))
    assert options.metric == [[0, 5], [1, 0]]
    with pytest.raises(tailwise.InputError, match="is for the classes"):
        warm_dataset(X.assign(y=np.where(y == "ok", "clean", y)), options, earlier)

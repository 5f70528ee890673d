"""`evaluate` and the MLflow evaluator score a model as its fit did."""

import json
from dataclasses import replace
from functools import partial
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LinearRegression, LogisticRegression
from sklearn.metrics import mean_pinball_loss

import tailwise
from tailwise import TailwiseWarning
from tailwise.cli import main
from tailwise.tracking import flavor

NUMBERS = {"regressor": ["ridge"], "max_bins": [1]}


def policies(seed):
    rng = np.random.default_rng(seed)
    risk, years = rng.uniform(0, 1, 400), rng.uniform(0.1, 1, 400)
    cost = rng.gamma(2, 1, 400) * np.exp(2 * risk) * years
    return pd.DataFrame({"risk": risk, "years": years, "w": rng.integers(1, 5, 400), "y": cost})


def fitted(prepare, **options):
    prepare(policies(1)).to_csv("new.csv", index=False)
    return tailwise.fit(prepare(policies(0)), "y", test="new.csv", trials=1, jobs=1, cv=2, **options)


def shell(capsys, *arguments):
    capsys.readouterr()
    assert main(["evaluate", *arguments, "--json"]) == 0
    return json.loads(capsys.readouterr().out)


def in_mlflow(uri, kind, **config):
    how = {"evaluators": "tailwise", "evaluator_config": {"relevance": "auto"} | config}
    return mlflow.models.evaluate(uri, pd.read_csv("new.csv"), targets="y", model_type=kind, **how).metrics


def graded(rows):
    return rows.assign(y=np.array([2, 10, 30])[np.digitize(rows["y"], [3, 8])])


@pytest.mark.parametrize(
    ("prepare", "options"),
    [
        (pd.DataFrame, {"metric": "gini", "exposure": "years", "exposure_power": 0.5, "space": NUMBERS}),
        (pd.DataFrame, {"metric": partial(mean_pinball_loss, alpha=0.9), "space": NUMBERS}),
        (graded, {"metric": [[0, 1, 2], [5, 0, 1], [20, 3, 0]], "task": "classification", "positive": 10}),
    ],
    ids=["gini", "pinball", "costs"],
)
def test_the_own_metric_is_that_of_the_fits_test(client, capsys, prepare, options):
    result = fitted(prepare, weight="w", **({"space": {"pool": ["linear"]}} | options))
    found = shell(capsys, result.model_uri, "new.csv")
    assert found["metric"] == result.metric == next(iter(found["metrics"]))
    shared = found["metrics"].keys() & result.test.keys()
    assert {at: found["metrics"][at] for at in shared} == pytest.approx({at: result.test[at] for at in shared})
    kind = "regressor" if result.task == "regression" else "classifier"
    assert in_mlflow(result.model_uri, kind)[result.metric] == pytest.approx(result.test[result.metric])


@pytest.fixture(scope="module")
def saved(tmp_path_factory):
    """One model under several `about`s and default focuses, and one of another library."""
    folder, rows = tmp_path_factory.mktemp("saved"), policies(0)
    X, y = rows[["risk", "years"]], rows["y"]
    model = tailwise.AutoRegressor(trials=1, cv=2, n_jobs=1, space=NUMBERS).fit(X, y).model_
    kinds = {
        "mean": {"about": model.about | {"target": "y"}},
        "rare": {"about": model.about | {"target": "y", "metric": "sera"}, "dial": replace(model.dial, default=1.0)},
        "unkept": {"about": model.about | {"target": "y", "metric": "regret", "metric_source": {}}},
    }
    for name, changes in kinds.items():
        flavor.save_model(replace(model, **changes), folder / name, packing=flavor.Packing(pip_requirements=["numpy"]))
    linear = LinearRegression().fit(X, y)
    mlflow.sklearn.save_model(linear, folder / "linear", pip_requirements=["numpy"], input_example=X[:2])
    return {path.name: str(path) for path in folder.iterdir()}


@pytest.fixture
def new(client):
    policies(1).to_csv("new.csv", index=False)


def test_two_models_are_compared_at_one_focus(new, saved, capsys):
    for first, second in (("rare", "mean"), ("mean", "rare")):
        found = shell(capsys, saved[first], "new.csv", "--against", saved[second])
        assert {gain["verdict"] for gain in found["against"]["gains"]} == {"the same"}
    rare, mean = (shell(capsys, saved[at], "new.csv", "--against", saved["linear"]) for at in ("rare", "mean"))
    assert rare["metrics"]["sera"] < mean["metrics"]["sera"] == rare["against"]["as_compared"][saved["rare"]]["sera"]
    assert rare["against"]["gains"] == mean["against"]["gains"][::-1]


def test_a_metric_that_was_not_kept_is_named_and_can_be_given_again(new, saved, capsys):
    assert (
        "'regret', a function or cost matrix that it could not keep"
        in shell(capsys, saved["unkept"], "new.csv")["notes"][-1]
    )
    found = shell(capsys, saved["unkept"], "new.csv", "--metric", "sklearn.metrics:mean_absolute_error")
    assert found["metrics"]["mean_absolute_error"] == pytest.approx(found["metrics"]["mae"])
    with pytest.warns(TailwiseWarning, match="could not keep"):
        in_mlflow(saved["unkept"], "regressor")


def test_groups_are_drawn_whole(new, saved, capsys):
    policies(1)[:40].rename_axis("owner").reset_index().loc[np.arange(400) // 10].to_csv("new.csv", index=False)
    both = [saved["mean"], "new.csv", "--against", saved["linear"]]
    rows, groups = (shell(capsys, *both, *more)["against"]["gains"][0] for more in ([], ["--group", "owner"]))
    assert groups["high"] - groups["low"] > 2 * (rows["high"] - rows["low"])
    assert main(["evaluate", *both, "--group", "nobody"]) == 2


def test_another_librarys_model_is_scored_on_the_rows_as_they_are(client, saved, capsys):
    rows = policies(1)
    rows.loc[:4, "y"], rows.loc[5, "y"] = -999, 1e6
    rows.to_csv("new.csv", index=False)
    error = mlflow.sklearn.load_model(saved["linear"]).predict(rows[["risk", "years"]]) - rows["y"]
    found = shell(capsys, saved["linear"], "new.csv", "--target", "y")
    assert (found["rows"], found["metrics"]["mae"]) == (400, pytest.approx(error.abs().mean()))


def test_a_classifier_of_numbers_is_scored_as_one(client, capsys):
    rows = graded(policies(0))[["risk", "y"]]
    rows.to_csv("new.csv", index=False)
    mlflow.sklearn.save_model(LogisticRegression().fit(rows[["risk"]], rows["y"]), "grades", pip_requirements=["numpy"])
    assert shell(capsys, "grades", "new.csv", "--target", "y")["task"] == "classification"


def test_a_page_that_cannot_be_written_costs_no_scores(new, saved, capsys, monkeypatch):
    Path("page.html").symlink_to("gone/page.html")
    monkeypatch.setattr("tailwise.cli.evaluate.check_output", lambda *_: None)  # as if it had gone since the check
    assert main(["evaluate", saved["mean"], "new.csv", "--report", "page.html"]) == 2
    printed = capsys.readouterr()
    assert "rmse" in printed.out and "Cannot write page.html" in printed.err


def test_a_new_class_counts_as_an_error_in_evaluate(client, capsys):
    def flagged(rows):
        return rows.assign(y=np.where(rows["y"] > 6, "large", "small"))

    result = fitted(flagged, space={"pool": ["logistic"]})
    rows = pd.read_csv("new.csv")
    called = flavor.load_model(result.model_uri).predict(rows)["prediction"] == "large"
    rows.loc[rows.index[called][:5], "y"] = "unheard of"
    rows.to_csv("new.csv", index=False)
    found = shell(capsys, result.model_uri, "new.csv", "--report", "page.html")
    assert found["rows"] == 400
    assert found["metrics"]["precision"] == pytest.approx((rows["y"][called] == "large").mean())
    assert any("'unheard of' in 5 rows" in note for note in found["notes"])

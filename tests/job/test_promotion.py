import json
from dataclasses import replace
from pathlib import Path

import mlflow
import numpy as np
import pytest
from runs import artifact, post_json, predictions, serving
from tables import QUICK_CLASSES, labelled, rare_class

import tailwise
from tailwise.cli import main
from tailwise.data.options import DataOptions
from tailwise.files import reading
from tailwise.jobs.comparing import Comparison
from tailwise.runtime.graph import Node
from tailwise.tracking import stores

WEAK, STRONG = ({"regressor": [name], "max_bins": [1], "focus": [0]} for name in ("ridge", "ridge_log"))


def fit(space, frame=None, **options):
    options = {"test": labelled(2000, seed=9), "promote": True, "name": "m", "trials": 1, "jobs": 1, "cv": 2} | options
    return tailwise.fit(labelled() if frame is None else frame, "y", space=space, **options)


def aliases(client):
    return {alias: int(number) for alias, number in client.get_registered_model("m").aliases.items()}


def test_a_better_model_is_promoted_a_worse_and_an_equal_one_are_not_and_a_rollback_is_served(client, capsys):
    first, better, worse, equal = fit(WEAK), fit(STRONG), fit(WEAK), fit(STRONG)
    assert [at.promoted for at in (first, better, worse, equal)] == [True, True, False, False]
    assert aliases(client) == {"champion": 2, "previous": 1, "challenger": 4}
    assert "loses to version 2" in worse.promotion.reason and "within noise" in equal.promotion.reason
    figures, run = better.promotion.figures, client.get_run(better.run_id)
    assert (figures["score"], figures["champion_score"]) == pytest.approx((better.test["r2"], first.test["r2"]))
    assert 0 < figures["low"] < figures["gain"] < figures["high"]
    assert artifact(run, "promotion.json")["figures"] == figures
    assert (run.data.tags["tailwise.promoted"], run.data.metrics["promotion_low"]) == ("True", figures["low"])

    capsys.readouterr()
    assert main(["promote", "m", "--rollback", "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["model_version"] == 1
    assert aliases(client) == {"champion": 1, "previous": 2, "challenger": 4}
    rows = labelled(seed=5).drop(columns="y")[:9]
    with serving("models:/m@champion", "local") as url:
        served = predictions(post_json(url, rows))["prediction"]
    np.testing.assert_allclose(served, tailwise.mlflow.load_model(first.model_uri).predict(rows))


def test_a_model_with_other_inputs_or_one_that_does_not_load_is_refused(client):
    fit(WEAK, drop="a")
    assert "also needs the inputs 'a'" in fit(STRONG).promotion.reason
    assert "'colour' as another kind" in fit(STRONG, drop="a", text="colour").promotion.reason
    fit(STRONG, drop="a", promote=False)
    location = client.get_model_version_download_uri("m", "4").removeprefix("file://")
    next(Path(location).glob("code/*/pyfunc.py")).write_text("raise ImportError('no such library')")
    (Path(location) / "MLmodel").write_text((Path(location) / "MLmodel").read_text().replace(".pyfunc\n", ".gone\n"))
    assert "does not load and predict" in tailwise.promote("m").reason
    assert aliases(client) == {"champion": 1, "challenger": 4}
    assert tailwise.promote("m", 2, force=True).promoted
    assert aliases(client) == {"champion": 2, "previous": 1, "challenger": 4}


def test_classifiers_are_compared_by_their_own_metric_by_hand(client, capsys):
    (X, y), (X_test, y_test) = rare_class(), rare_class(1500, seed=1)
    X_test.assign(y=y_test).to_csv("test.csv", index=False)
    for pool in ("stump", "logistic"):
        fit(QUICK_CLASSES | {"pool": [pool]}, X.assign(y=y), test=None, promote=False, metric="average_precision")
    capsys.readouterr()
    assert main(["promote", "m", "--test", "test.csv"]) == 0
    assert "beats version 1. Its average_precision" in capsys.readouterr().out
    assert not tailwise.promote("m", 1, test="test.csv", metric="f1").promoted
    assert "at least 20 test rows" in tailwise.promote("m", 1, test=X_test.assign(y=y_test)[:15]).reason
    assert "No scores were compared" in tailwise.promote("m", 1).reason
    for flags, words in [
        (["x"], "not found"),
        (["m", "--version=7"], "not found"),
        (["m", "--rollback", "--version=1"], "no --version"),
    ]:
        assert main(["promote", *flags]) == 2
        assert words in capsys.readouterr().err
    with pytest.raises(tailwise.InputError, match="`promote` needs `test`"):
        fit(WEAK, test=None)
    assert mlflow.active_run() is None


def test_of_two_equally_good_models_one_seldom_wins_by_chance():
    class Noisy(Node):
        def compute(self, X):
            return X[:, [0]] + np.random.default_rng(int(X[0, 1] * 1e6) % 1000 + self.seed).normal(size=(len(X), 1))

    model = tailwise.BinnedRegressor(max_bins=1, cv=2).fit(labelled()[["a", "c"]], labelled()["y"]).model_
    pair = [replace(model, root=type("Seeded", (Noisy,), {"seed": seed})(())) for seed in (0, 5000)]
    tests = [labelled(100, seed).assign(y=lambda rows: rows["a"]) for seed in range(30)]
    compared = [Comparison.of(*pair, test, DataOptions()) for test in tests]
    figures = [both.figures("mse") for both in compared]
    assert sum(at["gain"] > 0 for at in figures) >= 8
    assert sum(at["low"] > 0 for at in figures) <= 3


def test_a_promotion_reads_each_file_and_fetches_each_model_once(client, monkeypatch):
    def counted(module, name):
        function = getattr(module, name)
        monkeypatch.setattr(
            module, name, lambda first, *rest, **more: seen.append(first) or function(first, *rest, **more)
        )

    seen, rows = [], labelled(500, seed=9)
    rows.assign(y=rows["y"].mask(rows.index < 50, 0.5)).to_csv("test.csv", index=False)
    labelled().to_csv("train.csv", index=False)
    fit(WEAK, missing=["0.5"])
    counted(reading, "read_file")
    counted(stores, "download")
    assert fit(STRONG, "train.csv", test="test.csv").promotion.figures["rows"] == 450
    assert sorted(seen) == ["models:/m/1", "models:/m/2", "test.csv", "train.csv"]
    seen.clear()
    assert fit(STRONG, "train.csv", test="test.csv", warm_start="models:/m@champion").promotion.figures
    assert sorted(seen) == ["models:/m/2", "models:/m/3", "test.csv", "train.csv"]
    seen.clear()
    assert "loses to" in tailwise.promote("m", 1, test="test.csv").reason
    assert sorted(seen) == ["models:/m/1", "models:/m/2", "test.csv"]

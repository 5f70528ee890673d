import json
from pathlib import Path

import mlflow
import numpy as np
import pandas as pd
import pytest
from mlflow.exceptions import MlflowException
from sklearn.dummy import DummyRegressor
from sklearn.metrics import roc_auc_score
from tables import labelled, skewed

import tailwise
from tailwise.cli import main
from tailwise.example import synthetic_policies
from tailwise.metrics import tweedie_deviance

pytestmark = pytest.mark.reports

JOB = {"target": "cost", "exposure": "years", "jobs": 1}


@pytest.fixture(scope="module")
def priced(tmp_path_factory, enter_store):
    with pytest.MonkeyPatch.context() as patch:
        enter_store(tmp_path_factory.mktemp("pricing"), patch)
        test = synthetic_policies(30_000, seed=1)
        result = tailwise.fit(synthetic_policies(), test=test, trials=5, segment=["use", "driver_age"], **JOB)
        folder = Path(mlflow.MlflowClient().get_run(result.run_id).info.artifact_uri.removeprefix("file://"))
        return result, mlflow.pyfunc.load_model(result.model_uri), test, folder


def test_the_amount_is_in_proportion_to_the_exposure(priced):
    result, model, test, _ = priced
    answers = model.predict(test)["prediction"]
    assert (result.metric, result.test["tweedie"]) == (
        "tweedie",
        pytest.approx(tweedie_deviance(test["cost"], answers)),
    )
    np.testing.assert_allclose(model.predict(test.assign(years=1.0))["prediction"] * test["years"], answers)
    asked = {"focus": 1.0, "quantiles": [0.999], "exceed": [0], "decompose": True}
    assert (model.predict(test[:50].assign(years=0), params=asked) == 0).all(axis=None)
    with pytest.raises(MlflowException, match="'years' is empty") as refused:
        model.predict(test[:50].assign(years=[1.0] * 49 + [np.nan]))
    assert refused.value.get_http_status_code() == 400
    with pytest.raises(MlflowException, match="'years' holds -1, and cannot be negative"):
        model.predict(test.assign(years=-1))
    assert tweedie_deviance(test["cost"], answers) < tweedie_deviance(
        test["cost"], test["years"] * answers.sum() / test["years"].sum()
    )


@pytest.mark.parametrize("command", ["predict", "evaluate", "explain"])
def test_an_empty_exposure_in_a_file_is_refused(priced, command, tmp_path, enter_store, monkeypatch, capsys):
    result, _, test, folder = priced
    enter_store(next(at for at in folder.parents if (at / "mlflow.db").exists()), monkeypatch)
    rows = test[:200].assign(years=test["years"].mask(test.index.isin([0, 9])))
    rows.to_csv(tmp_path / "rows.csv", index=False)
    assert main([command, result.model_uri, str(tmp_path / "rows.csv")]) == 2
    assert "'years' is empty in row 1" in capsys.readouterr().err


def test_chance_and_size_are_told_apart_and_multiply_to_the_prediction(priced):
    _, model, test, _ = priced
    answer = model.predict(test, params={"decompose": True, "exceed": [0]})
    np.testing.assert_allclose(answer["chance"] * answer["size"], answer["prediction"])
    np.testing.assert_allclose(answer["chance"], answer["exceed_0"])
    assert answer["chance"].mean() == pytest.approx((test["cost"] > 0).mean(), rel=0.1)
    assert roc_auc_score(test["cost"] > 0, answer["chance"]) > 0.68
    # In these rows, a vehicle's value sets the size of a claim and has no say in its chance.
    by_value = answer[["chance", "size"]].corrwith(test["vehicle_value"], method="spearman")
    assert abs(by_value["chance"]) < 0.15 < 0.4 < by_value["size"]


def test_layers_add_up_to_the_price_and_a_book_has_a_total(priced, tmp_path, enter_store, monkeypatch, capsys):
    result, model, test, folder = priced
    enter_store(next(at for at in folder.parents if (at / "mlflow.db").exists()), monkeypatch)
    book = test[:3000].assign(office=["x", "y", None] * 1000)
    book.to_csv(path := str(tmp_path / "book.csv"), index=False)
    answer = model.predict(test[:3000], params={"layers": ["0:500", "500:3000", "3000:inf"], "shortfall": [0.99]})
    np.testing.assert_allclose(answer.filter(like="layer").sum(axis=1), answer["prediction"])

    def total(*flags):
        assert main(["total", result.model_uri, path, "--json", *flags]) == 0
        return json.loads(capsys.readouterr().out)

    whole = total("--by", "office", "--quantiles", "0.005,0.995")
    assert whole["mean"] == pytest.approx(answer["prediction"].sum())
    assert whole["quantiles"]["0.005"] < book["cost"].sum() < whole["quantiles"]["0.995"] < 2 * whole["mean"]
    means = {at["group"]: at["mean"] for at in whole["groups"]}
    assert means == pytest.approx({at: answer["prediction"][n::3].sum() for n, at in enumerate(["x", "y", None])})
    assert total("--layer", "500:3000")["mean"] == pytest.approx(answer["layer_500_3000"].sum())
    for flags, words in (("--by=offise", "--by"), ("--layer=9:1", "lower end first"), ("--quantiles=1e-9", "0.0001")):
        assert main(["total", result.model_uri, path, flags]) == 2
        assert words in capsys.readouterr().err


def test_the_report_and_evaluate_judge_the_distribution(priced, tmp_path, enter_store, monkeypatch, capsys):
    result, _, test, folder = priced
    pit, tail, counts = (
        pd.read_csv(folder / "report" / f"{name}.csv") for name in ("calibration", "tail_calibration", "exceedances")
    )
    assert pit["share"].to_numpy() == pytest.approx(0.05, abs=0.012)
    for table in (tail, counts):
        assert ((table["observed"] - table["expected"]).abs() < 1 + 2.5 * table["noise"]).all()
    assert "is extrapolation" in (folder / "report.html").read_text()
    enter_store(next(at for at in folder.parents if (at / "mlflow.db").exists()), monkeypatch)
    test.to_csv(tmp_path / "rows.csv", index=False)
    assert main(["evaluate", result.model_uri, str(tmp_path / "rows.csv"), "--json", "--metric", "tail_crps"]) == 0
    scores = json.loads(capsys.readouterr().out)["metrics"]
    for name in ("crps", "tail_crps", "pinball_0.99"):
        assert scores[name] == pytest.approx(result.test[name], rel=0.01)


def test_the_report_has_lift_deciles_segments_and_the_glm(priced):
    result, model, test, folder = priced
    names = ("lift", "actual_expected_by_decile", "actual_expected_by_segment", "scores")
    lift, deciles, segments, scores = (pd.read_csv(folder / "report" / f"{name}.csv") for name in names)
    test = test.assign(expected=model.predict(test)["prediction"])
    assert deciles[["exposure", "actual", "expected"]].sum().tolist() == pytest.approx(
        test[["years", "cost", "expected"]].sum().tolist()
    )
    assert deciles["exposure"].to_numpy() == pytest.approx(test["years"].sum() / 10, rel=0.01)
    assert lift["expected"].is_monotonic_increasing and lift["actual"].iloc[-1] > 3 * lift["actual"].iloc[0]
    by_use = test.groupby("use")[["cost", "expected"]].sum()
    assert segments.query("column == 'use'")["ratio"].tolist() == pytest.approx(
        (by_use["cost"] / by_use["expected"]).tolist()
    )
    assert segments["column"].unique().tolist() == ["use", "driver_age"]
    deviances = scores[scores["score"].str.startswith("Tweedie")].set_index("model")["value"]
    assert deviances["the model"] == pytest.approx(result.test["tweedie"])
    assert deviances["tweedie_glm"] < deviances["one rate for all"] < deviances["a constant"]


def test_an_explanation_adds_up_under_an_exposure(priced):
    _, model, test, folder = priced
    saved = folder.parents[1] / "models" / model.metadata.model_id / "artifacts"
    told = tailwise.mlflow.load_model(saved).explain(test[3:4])
    assert sum(at["weight"] * at["answer"] for at in told["members"]) == pytest.approx(told["prediction"])


def test_a_learner_that_misses_the_total_is_corrected_out_of_fold():
    X, y = skewed(2000)
    space = {"regressor": [DummyRegressor(strategy="quantile", quantile=0.6)], "max_bins": [1]}
    totals = [
        tailwise.AutoRegressor(trials=1, space=space, metric=at, n_jobs=1).fit(X, y).predict(X).sum()
        for at in ("r2", "mae")
    ]
    assert totals[0] == pytest.approx(y.sum(), rel=0.01)
    assert totals[1] == pytest.approx(2000 * np.quantile(y, 0.6))


def test_a_rate_is_the_total_over_the_exposure(client):
    rows = pd.DataFrame({"kind": ["a", "b"] * 100, "years": [0.1, 0.1, 1, 1] * 50, "cost": [1, 3, 2, 6] * 50})
    result = tailwise.fit(
        rows, trials=1, holdout=0, space={"regressor": ["ridge"]}, metric="r2", exposure_power=1, **JOB
    )
    model = tailwise.mlflow.load_model(result.model_uri)
    assert model.predict(rows[:2].assign(years=1)) == pytest.approx([3 / 1.1, 9 / 1.1], rel=0.05)


@pytest.mark.parametrize(
    ("change", "options", "words"),
    [
        ({"years": lambda rows: rows["years"].mask(rows.index == 4)}, {}, "row 5 has nan"),
        ({"years": lambda rows: -rows["years"]}, {}, "not negative"),
        ({"years": lambda rows: rows["years"] * (rows["cost"] == 0)}, {}, "is 0 in row .* whose target is not"),
        ({"cost": lambda rows: rows["cost"] > 0}, {}, "for a numeric target"),
        ({}, {"weight": "years", "keep": "use", "drop": "years"}, "cannot be dropped"),
        ({}, {"exposure": "cost"}, "another role"),
        ({}, {"exposure_power": -1}, "exposure_power must be a number"),
        ({}, {"exposure": None, "exposure_power": 1}, "the power of `exposure`"),
        ({}, {"test": synthetic_policies(9).assign(years=[1] * 8 + [None])}, "'years' is empty in row 9"),
        ({}, {"segment": "aera"}, "Did you mean 'area'"),
    ],
)
def test_a_bad_exposure_or_segment_is_explained(client, change, options, words):
    with pytest.raises(tailwise.InputError, match=words):
        tailwise.fit(synthetic_policies(300).assign(**change), **JOB | options)


def test_decompose_needs_a_zero_bin(tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    labelled().to_csv("rows.csv", index=False)
    tailwise.mlflow.save_model(tailwise.AutoRegressor(trials=1, n_jobs=1).fit(labelled()[["a"]], labelled()["y"]), "m")
    assert main(["predict", "m", "rows.csv", "--decompose"]) == 2
    assert "least value is 0" in capsys.readouterr().err

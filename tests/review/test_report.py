import re
from pathlib import Path

import numpy as np
import pandas as pd
import pytest
from runs import artifact
from tables import QUICK, QUICK_CLASSES, mixed, rare_class, skewed

import tailwise
from tailwise.report import fit as report

pytestmark = pytest.mark.reports


def fitted(client, frame, **options):
    result = tailwise.fit(frame, "y", **({"trials": 1, "jobs": 1, "cv": 2} | options))
    assert not [note for note in result.notes if "could not be written" in note]
    folder = Path(client.get_run(result.run_id).info.artifact_uri.removeprefix("file://"))
    tables = {path.stem: pd.read_csv(path) for path in (folder / "report").iterdir()}
    return result, (folder / "report.html").read_text(), tables


@pytest.mark.parametrize("holdout", [0.3, 0])
def test_its_figures_are_the_runs_and_it_finds_what_matters(client, holdout):
    X, y = mixed(600)
    y = y - 1  # so that no factor for the total comes between the validation scores and the model
    space = QUICK | {"regressor": ["ridge"], "max_bins": [3]}
    result, page, tables = fitted(client, X.assign(y=y), trials=3, holdout=holdout, space=space)
    own, plain = (result.test, result.plain_test) if holdout else (result.validation, result.plain_validation)
    scores = tables["scores"].set_index(["score", "model"])["value"]
    assert scores["R²", "the model"] == pytest.approx(own["r2"])
    assert scores["SERA at focus 1", "the model"] == pytest.approx(own["sera_focus_1"])
    assert scores["SERA", "ridge"] == pytest.approx(plain["sera"])
    assert tables["focus"]["r2"].iloc[[0, -1]].tolist() == pytest.approx([own["r2"], own["r2_focus_1"]])
    assert ("no test rows" in page) == (not holdout)
    assert "Overall, the model beats a constant" in page
    assert tables["importance"]["column"][0] == "a"
    assert tables["importance"].set_index("column").loc["a", "rare cases"] > tables["importance"]["overall"].max()
    assert tables["weights"]["weight"].sum() == pytest.approx(1)
    assert tables["gate_1"]["rows"].sum() == 600 * (1 - holdout)
    assert tables["target"]["rows"].sum() == 600 * (1 - holdout)
    assert {"coverage", "ser_curve", "error_by_region", "trials"} <= set(tables)
    assert set(re.findall(r'src="([a-z]+):', page)) == {"data"}
    assert len(page) < 3e6


def test_labels_stay_text_in_the_tables_of_a_classifier(client):
    X, y = rare_class(labels=("ok", "$_a{$", "=1+1"))
    frame = X.rename(columns={"a": "@SUM(A1)"}).assign(y=y)
    result, _, tables = fitted(client, frame, trials=3, space=QUICK_CLASSES, positive="=1+1")
    assert tables["scores"]["value"][0] == pytest.approx(result.test["f1"])
    assert tables["importance"]["column"][0] == "'@SUM(A1)"
    assert "'=1+1" in set(tables["confusion"]) & set(tables["confusion"].iloc[:, 0])
    assert {"precision_recall", "roc", "calibration", "threshold", "weight_against_skill"} <= set(tables)
    hull = tables["roc"].query("curve == 'hull'")
    assert (np.diff(np.arctan2(np.diff(hull["recall"]), np.diff(hull["false_alarms"]))) <= 1e-9).all()


def awkward_tables():
    X, y = skewed(200)
    X, rng = pd.DataFrame(X, columns=list("abcd")), np.random.default_rng(0)
    return {
        "mostly zeros": (X.assign(y=y * (rng.random(200) < 0.08)), {"metric": "sera"}),
        "no rare region": (X.assign(y=np.linspace(-1, 1, 200)), {}),
        "twenty rows": (X.assign(y=y * 1e18)[:20], {"holdout": 0.05}),
        "wide": (pd.concat([X, pd.DataFrame(rng.normal(size=(200, 900))).add_prefix("n")], axis=1).assign(y=y), {}),
        "groups and weights": (
            X.assign(y=y, g=np.arange(200) // 5, w=rng.integers(3, size=200)),
            {"group": "g", "weight": "w"},
        ),
        "no positive test row": (X.assign(y=y > 3), {"test": (X + 0.1).assign(y=False)[:30]}),
        "a class called rows": (X.assign(y=np.where(y > 3, "rows", "other")), {"holdout": 0}),
    }


@pytest.mark.parametrize("name", awkward_tables())
def test_awkward_tables_get_a_report(client, name):
    frame, options = awkward_tables()[name]
    _, page, tables = fitted(client, frame, **options)
    assert "Verdict" in page
    assert not re.search(r"\b(nan|inf)\b", re.sub(r'src="[^"]*"', "", page))
    assert len(tables["importance"]) >= 4


def test_a_report_that_fails_costs_no_model(client, monkeypatch):
    monkeypatch.setattr(report, "render", lambda *_: 1 / 0)
    X, y = mixed()
    result = tailwise.fit(X.assign(y=y), "y", trials=1, jobs=1)
    assert "The report could not be written (ZeroDivisionError" in result.notes[-1]
    assert client.get_run(result.run_id).info.status == "FINISHED"
    assert tailwise.mlflow.load_model(result.model_uri).score(X, y) > 0.3


def test_its_gini_is_the_fits_under_any_power_of_the_exposure(client):
    rng = np.random.default_rng(0)
    risk, years = rng.uniform(0, 1, 400), rng.uniform(0.1, 1, 400)
    rows = pd.DataFrame({"risk": risk, "years": years, "y": rng.gamma(2, 1, 400) * np.exp(risk) * years**0.3})
    small = {"trials": 1, "jobs": 1, "cv": 2, "space": {"regressor": ["ridge"], "max_bins": [1]}}
    result = tailwise.fit(rows, "y", metric="gini", exposure="years", exposure_power=0.3, **small)
    page, gini = artifact(client.get_run(result.run_id), "report.html"), result.test["gini"]
    assert f"Gini of the rates is {gini:.3f}" in page
    assert f">{gini:.3g} (" in page

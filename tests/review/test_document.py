"""What a reviewer gets: effects, an audit, a GLM's score, and a document whose commands give the model again."""

import html
import json
import re
import shlex
from pathlib import Path
from types import SimpleNamespace

import mlflow
import numpy as np
import pandas as pd
import pytest
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import roc_auc_score

import tailwise
from tailwise import cli
from tailwise.cli.project import fit_arguments
from tailwise.data.options import DataOptions
from tailwise.jobs.goal import other_meaning
from tailwise.tracking.flavor import load_model

pytestmark = pytest.mark.reports
NOTE = "<b>it's</b> $(x)"
SPACE = {"regressor": ["ridge_ramps"], "max_bins": [1]}


def people(rows, seed=0):
    """The model cannot know that the target is higher by 1 in the group "b"."""
    rng = np.random.default_rng(seed)
    age, debt = rng.uniform(-2, 2, (2, rows)).round(4)
    sex, plan = rng.choice(["a", "b"], rows, p=[0.8, 0.2]), rng.choice(["basic", "plus"], rows)
    y = 3 * np.maximum(age, 0) - debt + (plan == "plus") + (sex == "b") + rng.normal(size=rows) / 2
    return pd.DataFrame({"age": age, "debt": debt, "plan": plan, "sex": sex, NOTE: 1, "y": y.round(4)})


def artifacts(result):
    folder = Path(mlflow.MlflowClient().get_run(result.run_id).info.artifact_uri.removeprefix("file://"))
    assert not [note for note in result.notes if "could not be written" in note]
    tables = {path.stem: pd.read_csv(path) for path in (folder / "report").iterdir()}
    return SimpleNamespace(result=result, document=(folder / "model_document.html").read_text(), **tables)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, enter_store):
    with pytest.MonkeyPatch.context() as patch:
        enter_store(tmp_path_factory.mktemp("document"), patch)
        people(1500).to_csv("people.csv", index=False)
        given = {"monotone": {"age": 1, "debt": -1}, "audit": "sex", "space": SPACE, "holdout": 0.4, "seed": 3}
        yield artifacts(tailwise.fit("people.csv", "y", trials=1, cv=2, jobs=1, name="m", **given))


def test_effects_follow_the_truth_and_the_glm_cannot(fitted):
    effects = fitted.column_effects.set_index("column")
    assert list(dict.fromkeys(effects.index)) == ["age", "debt", "plan"]
    true = 3 * np.maximum(np.arange(-1.75, 2, 0.5), 0)
    for name in ("effect on the mean", "effect on the 0.99 quantile"):
        assert np.std(effects.loc["age", name] - true) < 0.25
    assert np.diff(effects.loc["plan", "effect on the mean"]) == pytest.approx(1, abs=0.15)
    assert (abs(effects["actual"] - effects["expected"]) < 2 * effects["noise"]).all()
    errors = fitted.scores.query("score == 'RMSE'").set_index("model")["value"]
    assert errors["a GLM"] == pytest.approx(np.sqrt(0.75 + 0.16 + 0.25), rel=0.1) and errors["the model"] < 0.75


def test_an_audit_finds_the_group_that_is_underrated(fitted):
    audit = fitted.audit.set_index("group")
    assert (audit["actual"] - audit["expected"]).tolist() == pytest.approx([-0.2, 0.8], abs=0.15)
    assert audit["rows"].sum() == 600 and audit.loc["b", "above the 0.9 quantile"] > 0.3
    assert "Where 'sex' is 'b', the model expects too little" in html.unescape(fitted.document)
    assert "sex" not in load_model(fitted.result.model_uri).schema.names


def test_the_document_travels_with_the_version_and_tells_the_whole_fit(fitted):
    folder = Path(mlflow.artifacts.download_artifacts(fitted.result.model_uri, dst_path="version"))
    assert (folder / "model_document.html").read_text() == fitted.document
    assert "<b>" not in fitted.document
    text = " ".join(html.unescape(re.sub("<[^>]*>", " ", fitted.document)).split())
    digest = mlflow.MlflowClient().get_model_version("m", "1").description.partition("digest ")[2][:12]
    assert re.search(digest + "[0-9a-f]{52}", text)
    assert f"{NOTE} Set aside as constant" in text and "sex It is audited" in text
    assert "age never fall 2,700 0 " in text and "debt never rise 2,700 0 " in text
    assert re.search(rf"R² {fitted.result.test['r2']:.3f} \(0\.\d+ to 0\.\d+\)", text)


@pytest.mark.parametrize("command", ["fit", "register"])
def test_its_commands_give_the_same_model(fitted, command, capsys, one_core, monkeypatch):
    monkeypatch.setattr("tailwise.jobs.publishing._report", lambda *_: None)
    line = html.unescape(re.search(f"<pre>tailwise {command} (.*)</pre>", fitted.document)[1])
    assert cli.main([command, "--json", *shlex.split(line)]) == 0
    again, first = (load_model(at) for at in (json.loads(capsys.readouterr().out)["model_uri"], "models:/m/1"))
    pd.testing.assert_frame_equal(*(at.predict(people(50, 1), quantiles=[0.9], reasons=2) for at in (again, first)))


def test_reasons_reach_a_file_and_a_served_model_alike(fitted):
    people(20, 1).to_csv("new.csv", index=False)
    assert cli.main(["predict", "models:/m/1", "new.csv", "--reasons", "2", "--output", "out.csv"]) == 0
    served = mlflow.pyfunc.load_model("models:/m/1").predict(people(20, 1), params={"reasons": 2})
    pd.testing.assert_frame_equal(pd.read_csv("out.csv"), served, check_dtype=False)
    assert set(served["reason_1"]) <= {"age", "debt", "plan"}


def test_a_warm_start_keeps_the_constraints_and_a_model_without_them_means_something_else(fitted, monkeypatch):
    monkeypatch.setattr("tailwise.jobs.publishing._report", lambda *_: None)
    quick = {"trials": 1, "cv": 2, "jobs": 1, "space": SPACE, "warm_start": "models:/m/1", "name": "later"}
    kept, fewer = (
        load_model(tailwise.fit(people(200, 2), "y", **quick, **more).model_uri) for more in ({}, {"monotone": "age=+"})
    )
    assert (kept.about["monotone"], kept.about["audit"]) == (["age=+", "debt=-"], ["sex"])
    assert other_meaning(kept, fewer) is None and "lacks the monotone constraint 'debt=-'" in other_meaning(fewer, kept)


def test_a_model_from_disk_gets_a_document_too(fitted):
    tailwise.mlflow.save_model(tailwise.mlflow.load_model("models:/m/1"), "saved")
    assert cli.main(["register", "--model", "saved", "--name", "copy"]) == 0
    run_id = mlflow.MlflowClient().get_model_version("copy", "1").run_id
    assert "never rise" in mlflow.artifacts.load_text(f"runs:/{run_id}/model_document.html")


def test_mlflow_run_takes_several_constraints():
    for given in ("[age=+, debt=-]", "age=+,debt=-"):
        flags = cli.build_parser().parse_args(fit_arguments({"data": "d", "target": "y", "monotone": given}))
        assert DataOptions(monotone=flags.monotone).monotone == ("age=+", "debt=-")


def test_classes_are_audited_out_of_fold_where_the_test_rows_lack_the_column(client):
    rows, test = (at.assign(y=at["y"] > 4) for at in (people(800), people(400, 1)))
    given = {"audit": "sex", "test": test.drop(columns="sex"), "space": {"pool": ["naive_bayes"]}}
    found = artifacts(tailwise.fit(rows, "y", trials=1, cv=2, jobs=1, metric="roc_auc", **given))
    audit = found.audit.set_index("group")
    assert audit["actual"].tolist() == pytest.approx(rows.groupby("sex")["y"].mean().tolist())
    assert audit.loc["a", "false positive rate"] < audit.loc["a", "flagged"] < audit.loc["a", "recall"]
    X, new = (pd.get_dummies(at[["age", "debt", "plan"]]) for at in (rows, test))
    known = LogisticRegression().fit(X, rows["y"]).predict_proba(new)[:, 1]
    own = found.scores.query("model == 'a GLM'")["value"].iloc[0]
    assert own == pytest.approx(roc_auc_score(test["y"], known), abs=0.002)

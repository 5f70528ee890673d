"""What users of MLflow expect of a run and a version, and MLflow's own tools on our models."""

import json
import sqlite3
from pathlib import Path

import mlflow
import numpy as np
import optuna
import optuna_dashboard
import pandas as pd
import pytest
import requests
from mlflow import MlflowClient
from runs import all_runs, free_port
from sklearn.metrics import accuracy_score, roc_auc_score
from tables import rare_class

import tailwise
from tailwise import InputError
from tailwise.cli import main
from tailwise.cli.study_server import _serving, serving_study
from tailwise.jobs.options import fit_options
from tailwise.tracking import preflight, registry
from tailwise.tracking.study.storage import OpenStudy, claimed, open_storage

SPACE = {"pool": ["linear"], "bootstraps": [0], "population": [6], "generations": [2]}
JOB = {"trials": 1, "jobs": 1, "cv": 2, "space": SPACE, "name": "m"}


def table(seed):
    X, y = rare_class(seed=seed)
    return X.assign(y=y)


@pytest.fixture(scope="module")
def fitted(tmp_path_factory, enter_store):
    """Two versions, the first on shuffled labels; with the registry in a database of its own."""
    with pytest.MonkeyPatch.context() as patch:
        enter_store(folder := tmp_path_factory.mktemp("habits"), patch)
        Path("registry.db").write_bytes(Path("mlflow.db").read_bytes())
        patch.setenv("MLFLOW_REGISTRY_URI", f"sqlite:///{folder / 'registry.db'}")
        table(0).to_csv("train.csv", index=False)
        table(1).to_csv("test.csv", index=False)
        worse = tailwise.fit(table(0).assign(y=table(2)["y"]), "y", **JOB)
        own = {"tag": {"team": "risk", "db": "postgresql://ann:sesame@db/x"}, "description": "For **Q3**."}
        better = tailwise.fit("train.csv", "y", test="test.csv", study="first", **own, **JOB)
        yield MlflowClient(), worse, better


def test_tags_and_a_description_reach_the_run_the_model_and_the_version(fitted):
    client, _, result = fitted
    run, version = client.get_run(result.run_id), client.get_model_version("m", 2)
    logged = client.get_logged_model(run.outputs.model_outputs[0].model_id)
    for tags in (run.data.tags, logged.tags, version.tags):
        assert (tags["team"], tags["db"]) == ("risk", "postgresql://ann:***@db/x")
    assert run.data.tags["mlflow.note.content"].startswith("For **Q3**.\n\nRead")
    assert version.description.startswith("For **Q3**.\n\n")
    assert [path for path in Path().rglob("*.*") if path.is_file() and b"sesame" in path.read_bytes()] == []
    assert not MlflowClient(registry_uri=mlflow.get_tracking_uri()).search_registered_models()


@pytest.mark.parametrize(
    ("given", "words"),
    [
        ({"tag": "team"}, "KEY=VALUE"),
        ({"tag": ["a@b=c"]}, "KEY=VALUE"),
        ({"tag": {"../a": 1}}, "KEY=VALUE"),
        ({"tag": {"mlflow.parentRunId": "1"}}, "are taken"),
        ({"tag": {"a": "b" * 3000}}, "has 3,000"),
        ({"description": "b" * 3000}, "up to 2,000"),
    ],
)
def test_what_mlflow_would_refuse_or_cut_is_refused_at_once(given, words):
    with pytest.raises(InputError, match=words):
        fit_options({"target": "y", **given})


def test_a_version_shows_the_threshold_and_class_that_it_answers_by(fitted):
    client, _, result = fitted
    version, answer = client.get_model_version("m", 2), mlflow.pyfunc.load_model(result.model_uri).predict(table(1))
    threshold = float(version.tags["tailwise.threshold"])
    assert version.tags["tailwise.positive_class"] == "fraud"
    np.testing.assert_array_equal(answer["prediction"] == "fraud", answer["probability_fraud"] >= threshold)
    assert f"'fraud', predicted from a probability of {threshold:.4g}" in version.description


def test_the_data_is_an_input_of_the_run_with_its_source_and_digest(fitted):
    client, in_memory, result = fitted
    run = client.get_run(result.run_id)
    inputs = {at.tags[0].value: at.dataset for at in run.inputs.dataset_inputs}
    sources = {context: mlflow.data.get_source(dataset).uri for context, dataset in inputs.items()}
    assert sources == {"training": str(Path("train.csv").resolve()), "testing": str(Path("test.csv").resolve())}
    assert run.data.params["data.digest"][:32] == inputs["training"].digest != inputs["testing"].digest
    found = client.search_runs([run.info.experiment_id], "datasets.name = 'in memory'")
    assert [at.info.run_id for at in found] == [in_memory.run_id]


def test_logged_models_are_ranked_and_filtered_by_our_scores(fitted):
    client, worse, better = fitted
    experiments = [client.get_run(better.run_id).info.experiment_id]
    for name in ("validation_f1", "test_f1"):
        order = [{"field_name": f"metrics.{name}", "ascending": True}]
        found = client.search_logged_models(experiments, order_by=order)[:2]
        assert [at.source_run_id for at in found] == [worse.run_id, better.run_id]
    (tested,) = client.search_logged_models(experiments, f"metrics.test_f1 > {better.test['f1'] - 1e-6}")
    scores = {at.key: (at.value, at.dataset_name) for at in tested.metrics}
    assert scores["test_f1"] == (better.test["f1"], "test.csv") and scores["validation_f1"][1] == "train.csv"


def test_a_batch_names_the_version_that_an_alias_stood_for(fitted):
    for uri, more, version in [("m@latest", [], 2), ("m@champion", ["--top=3"], 1)]:
        assert main(["predict", f"models:/{uri}", "test.csv", "--with-version", "--output=out.csv", *more]) == 0
        assert set(pd.read_csv("out.csv")["model_uri"]) == {f"models:/m/{version}"}
    assert registry.pinned("models:/m@LATEST") == registry.pinned("models:/m/None") == "models:/m/2"


def test_mlflows_default_evaluators_score_labels_and_probabilities(fitted, monkeypatch):
    monkeypatch.setattr("matplotlib.pyplot.savefig", lambda path, **_: Path(path).touch())
    monkeypatch.setattr("mlflow.models.evaluation.artifacts.ImageEvaluationArtifact._load", lambda *_: None)
    uri, rows = fitted[2].model_uri, table(1)
    answer = mlflow.pyfunc.load_model(uri).predict(rows)
    config = {"pos_label": "fraud"}
    scores = mlflow.models.evaluate(uri, rows, targets="y", model_type="classifier", evaluator_config=config).metrics
    assert scores["accuracy_score"] == pytest.approx(accuracy_score(rows["y"], answer["prediction"]))
    assert scores["roc_auc"] == pytest.approx(roc_auc_score(rows["y"] == "fraud", answer["probability_fraud"]))
    assert scores["f1_score"] == pytest.approx(fitted[2].test["f1"])


def test_a_renamed_study_is_still_ours_and_old_links_lead_to_it(fitted):
    storage, port = open_storage("sqlite:///optuna.db"), free_port()

    def rename(old, new):
        url = f"http://127.0.0.1:{port}/api/studies/{storage.get_study_id_from_name(old)}/rename"
        return requests.post(url, json={"study_name": new}, timeout=60)

    with serving_study(storage, Path("optuna-artifacts"), port, ""):
        with claimed(OpenStudy(storage, "first")):
            assert "being searched" in rename("first", "second").json()["reason"]
        assert rename("first", fitted[1].study_name).status_code == 400
        assert rename("first", "second").status_code == 201
        opened = requests.get(f"http://127.0.0.1:{port}/open?study=first", allow_redirects=False, timeout=60)
    assert opened.headers["Location"].endswith(f"/{storage.get_study_id_from_name('second')}")
    assert "register --study second --trial 0" in json.dumps(OpenStudy(storage, "second").hidden())
    with _serving(port, optuna_dashboard.wsgi(storage)):  # Optuna's own, which knows nothing of ours
        assert rename("second", "third").status_code == 201
    assert "second" not in optuna.get_all_study_names(storage)
    rebuilt = tailwise.register("third", 0, name="other", jobs=1)
    assert rebuilt.test == fitted[2].test
    assert fitted[0].get_model_version("other", 1).tags["team"] == "risk"


def test_a_registry_that_cannot_be_written_stops_a_fit_before_its_search(client, monkeypatch):
    monkeypatch.delenv("MLFLOW_REGISTRY_URI", raising=False)
    client = MlflowClient()
    client.create_registered_model("old")
    client.create_prompt("greeting")
    for name in ("old", "new"):
        preflight.connect_to_register(name)
    assert [(model.name, model.tags) for model in client.search_registered_models()] == [("old", {})]
    with pytest.raises(InputError, match="is a prompt"):
        preflight.connect_to_register("greeting")
    with sqlite3.connect("mlflow.db") as database:
        for kept in ("registered_models", "registered_model_tags"):
            database.execute(f"create trigger no_{kept} before insert on {kept} begin select no_right(); end")
    for name in ("old", "new"):
        with pytest.raises(InputError, match=f"takes no model '{name}'"):
            tailwise.fit(table(0), "y", **JOB | {"name": name})
    assert not all_runs(client) and not Path("optuna.db").exists()
    monkeypatch.setenv("MLFLOW_REGISTRY_URI", f"uc:http://127.0.0.1:{free_port()}")
    with pytest.raises(InputError, match=r"CATALOG\.SCHEMA\.MODEL"):
        preflight.connect_to_register("m")

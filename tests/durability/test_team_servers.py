"""The servers that a team may already run: MLflow 2.22, one with a login, a registry apart, and an S3 store."""

import contextlib
import json
import os
import shutil
import subprocess
import sys
from pathlib import Path

import mlflow
import pandas as pd
import pytest
import requests
from mlflow import MlflowClient
from runs import all_runs, environment_with, free_port, packages_in, until
from servers import PASSWORD, listening
from tables import labelled

import tailwise.mlflow
from tailwise.cli import main

pytestmark = [pytest.mark.slow, pytest.mark.reports, pytest.mark.usefixtures("one_core")]

SPACE = json.dumps({"regressor": ["ridge"], "max_bins": [1]})
FIT = ["fit", "train.csv", "--target=y", "--trials=1", "--jobs=1", "--cv=2", "--space", SPACE, "--name=m"]
ADMIN = ("admin", "open-sesame-admin")


@pytest.fixture(autouse=True)
def data(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    labelled().to_csv("train.csv", index=False)
    labelled(seed=1).to_csv("test.csv", index=False)


def mlflow_server(folder, *more, python=sys.executable, **environment):
    folder.mkdir(exist_ok=True)
    port, stores = free_port(), [f"--backend-store-uri=sqlite:///{folder}/mlflow.db", "--artifacts-destination=art"]
    command = [python, "-m", "mlflow", "server", *stores, "--host=127.0.0.1", f"--port={port}", "--workers=1", *more]
    path = os.pathsep.join([str(Path(python).parent), os.environ["PATH"]])
    environment |= {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", "PATH": path}
    return listening(command, port, cwd=folder, env=os.environ | environment)


def retrain_and_predict():
    """A first fit, a warm start that is put forward, and a batch; then a look through MLflow's own loader."""
    assert main([*FIT, "--tag=team=risk"]) == 0
    assert main([*FIT, "--warm-start=models:/m@latest", "--test=test.csv", "--promote"]) == 0
    assert main(["predict", "models:/m@latest", "test.csv", "--with-version", "--output=out.csv"]) == 0
    batch, served = pd.read_csv("out.csv"), mlflow.pyfunc.load_model("models:/m@challenger").predict(labelled(seed=1))
    assert set(batch["model_uri"]) == {"models:/m/2"}
    pd.testing.assert_series_equal(batch["prediction"], served["prediction"])
    client = MlflowClient()
    first = client.get_model_version_by_alias("m", "champion")
    assert first.tags["team"] == "risk" and [model.name for model in client.search_registered_models()] == ["m"]
    assert "tailwise.promotion" in client.get_model_version("m", 2).tags
    return first


def log_an_estimator():
    rows = labelled()
    fitted = tailwise.BinnedRegressor("ridge", max_bins=1, cv=2).fit(rows[["a"]], rows["y"])
    with mlflow.start_run():
        assert int(tailwise.mlflow.log_model(fitted, registered_model_name="own").registered_model_version) == 1
    assert (tailwise.mlflow.load_model("models:/own/1").predict(rows) == fitted.predict(rows[["a"]])).all()


def holding(secret, *folders):
    return [at for folder in folders for at in folder.rglob("*") if at.is_file() and secret.encode() in at.read_bytes()]


def test_a_server_of_mlflow_2_takes_the_whole_job(tmp_path, monkeypatch, capfd):
    old = environment_with(tmp_path / "old", "mlflow==2.22.*", "sqlalchemy<2.1") / "python"
    with mlflow_server(tmp_path / "server", python=old) as url:
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        run = MlflowClient().get_run(retrain_and_predict().run_id)
        assert run.data.metrics["test_r2"] > 0.2 and run.inputs.dataset_inputs[0].dataset.name == "train.csv"
        log_an_estimator()
    assert "could not" not in "".join(capfd.readouterr())


def test_a_registry_on_another_server_gets_the_versions(tmp_path, monkeypatch, empty_database):
    with contextlib.ExitStack() as stack:
        for name in ("TRACKING", "REGISTRY"):
            (tmp_path / name).mkdir()
            shutil.copy(empty_database, tmp_path / name)
            monkeypatch.setenv(f"MLFLOW_{name}_URI", stack.enter_context(mlflow_server(tmp_path / name)))
        retrain_and_predict()
        log_an_estimator()
        assert not MlflowClient(registry_uri=mlflow.get_tracking_uri()).search_registered_models()


def test_under_a_login_a_user_without_the_right_is_stopped_at_once_and_no_password_is_kept(
    tmp_path, monkeypatch, capfd, empty_database
):
    (tmp_path / "server").mkdir()
    shutil.copy(empty_database, tmp_path / "server")
    settings = {"MLFLOW_FLASK_SERVER_SECRET_KEY": "for-tests", "MLFLOW_AUTH_ADMIN_PASSWORD": ADMIN[1]}
    settings["PYTHONPATH"] = packages_in(tmp_path / "packages", "flask-wtf", "wtforms")
    secret = f"{PASSWORD}-and-more"
    with mlflow_server(tmp_path / "server", "--app-name=basic-auth", **settings) as url:
        for name in ("ann", "bob"):
            user = {"username": name, "password": secret}
            requests.post(f"{url}/api/2.0/mlflow/users/create", json=user, auth=ADMIN, timeout=120).raise_for_status()
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url.replace("//", f"//ann:{secret}@"))
        assert main(FIT) == 0
        made = len(all_runs(MlflowClient()))
        monkeypatch.setenv("MLFLOW_TRACKING_URI", url)
        monkeypatch.setenv("MLFLOW_TRACKING_USERNAME", "bob")
        shown = "".join(capfd.readouterr())
        for password, words in [("wrong", "401"), (secret, "takes no model 'm'")]:
            monkeypatch.setenv("MLFLOW_TRACKING_PASSWORD", password)
            assert main([*FIT, "--experiment=bobs"]) == 2
            shown += (said := "".join(capfd.readouterr()))
            assert words in said
        assert len(all_runs(MlflowClient())) == made
        assert main([*FIT, "--experiment=bobs", "--name=bobs"]) == 0
        assert main(["predict", "models:/bobs@champion", "test.csv", "--output=out.csv"]) == 0
    assert secret not in shown + "".join(capfd.readouterr())
    proxied = {at.name for at in (tmp_path / "server" / "art").rglob("*")}
    assert {"report.html", "model.zip", "MLmodel"} <= proxied and not Path("mlruns").exists()
    assert holding(secret, tmp_path) == []


@pytest.fixture
def s3(tmp_path, monkeypatch):
    """SeaweedFS with one bucket, and the settings that lead to it."""
    if not shutil.which("weed"):
        pytest.skip("needs SeaweedFS, the conda-forge package seaweedfs, as the S3 store")
    monkeypatch.syspath_prepend(packages_in(tmp_path / "packages", "boto3", "botocore", "jmespath", "s3transfer"))
    ports = {
        f"{part}.port{kind}": free_port() for part in ("master", "volume", "filer", "s3") for kind in ("", ".grpc")
    }
    settings = {"AWS_ACCESS_KEY_ID": "team", "AWS_SECRET_ACCESS_KEY": PASSWORD, "AWS_DEFAULT_REGION": "us-east-1"}
    settings |= {"AWS_EC2_METADATA_DISABLED": "true", "MLFLOW_S3_ENDPOINT_URL": f"http://127.0.0.1:{ports['s3.port']}"}
    for name, value in settings.items():
        monkeypatch.setenv(name, value)
    (tmp_path / "s3").mkdir()
    command = ["weed", "server", "-s3", "-dir=.", "-ip=127.0.0.1", "-ip.bind=127.0.0.1", "-s3.port.iceberg=0"]
    command += ["-master.telemetry=false", "-master.volumeSizeLimitMB=16", "-volume.max=32"]
    command += [f"-{name}={port}" for name, port in ports.items()]
    with (
        (tmp_path / "weed.log").open("w") as log,
        listening(command, ports["s3.port"], cwd=tmp_path / "s3", stderr=log) as url,
    ):
        store = __import__("boto3").client("s3", endpoint_url=url)
        until(lambda: store.create_bucket(Bucket="models"))
        yield store


def test_artifacts_go_to_an_s3_store_and_one_that_refuses_stops_the_fit_at_once(s3, client, monkeypatch, capfd):
    client.create_experiment("tailwise", "s3://models/team")
    retrain_and_predict()
    keys = [at["Key"] for at in s3.list_objects_v2(Bucket="models")["Contents"]]
    assert {"model.zip", "report.html", "journal.log"} <= {key.rpartition("/")[2] for key in keys}
    assert not [key for key in keys if PASSWORD.encode() in s3.get_object(Bucket="models", Key=key)["Body"].read()]
    made = len(all_runs(client))
    monkeypatch.setenv("AWS_SECRET_ACCESS_KEY", f"not-{PASSWORD}")
    command = [sys.executable, "-m", "tailwise", *FIT]  # this process has kept the right key
    assert subprocess.run(command, env=os.environ | {"PYTHONPATH": sys.path[0]}).returncode == 1
    shown = "".join(capfd.readouterr())
    assert "location s3://models/team" in shown and PASSWORD not in shown and "could not" not in shown
    assert len(all_runs(client)) == made + 1

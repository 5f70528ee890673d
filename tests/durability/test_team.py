"""A tracking server with proxied artifacts, and the study in PostgreSQL."""

import json
import shlex
import shutil
import threading
from pathlib import Path

import pytest
from mlflow import MlflowClient
from runs import all_runs, assert_in_step, at_trial, children, free_port
from servers import PASSWORD, postgres, tracking_server
from tables import QUICK, labelled

import tailwise
from tailwise import durable
from tailwise.cli import main

pytestmark = pytest.mark.reports

FIT = ["fit", "train.csv", "--target=y", "--trials=5", "--jobs=1", "--cv=2", "--space", json.dumps(QUICK), "--json"]


@pytest.fixture(scope="module")
def running(tmp_path_factory):
    folder = tmp_path_factory.mktemp("server")
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("MLFLOW_SERVER_ENABLE_JOB_EXECUTION", "false")
        with tracking_server(folder) as server:
            yield server, folder


@pytest.fixture
def server(running, tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:{PASSWORD}@127.0.0.1:{running[0].port}")
    labelled().to_csv("train.csv", index=False)
    return running[0]


def test_a_colleague_continues_the_study_in_another_folder_and_no_password_is_kept(server, running, monkeypatch, capfd):
    with postgres() as (url, restart):
        with monkeypatch.context() as patch:
            at_trial(patch, 2, restart)
            assert main([*FIT, "--study=team", "--name=team", "--storage", url]) == 0
        Path("colleague").mkdir()
        shutil.copy("train.csv", "colleague")
        monkeypatch.chdir("colleague")
        monkeypatch.setenv("TAILWISE_STORAGE", url)
        assert main([*FIT, "--study=team"]) == 0
        assert len(assert_in_step(MlflowClient(), "team", url.replace("postgresql", "postgresql+psycopg"))) == 10
        assert main(["register", "--study=team", "--trial=1"]) == 0
        assert main(["predict", "models:/team/3", "train.csv", "--output=out.csv"]) == 0
        assert main([*FIT, "--storage", url.replace("team:", "nobody:")]) == 2
    shown = "".join(capfd.readouterr())
    assert "team:***@" in shown and "could not" not in shown
    assert PASSWORD not in shown
    assert not Path("mlruns").exists() and not Path("optuna.db").exists()
    kept = [path for folder in (running[1], Path("..")) for path in folder.rglob("*") if path.is_file()]
    assert {"report.html", "meta_features.parquet", "journal.log", "model.zip"} <= {path.name for path in kept}
    assert [path for path in kept if PASSWORD.encode() in path.read_bytes()] == []


def test_a_server_that_drops_out_and_returns_misses_nothing(server, monkeypatch, capfd):
    monkeypatch.setattr(durable, "PATIENCE", 120)
    at_trial(monkeypatch, 1, lambda: (server.kill(), threading.Thread(target=server.start).start()))
    assert main([*FIT, "--study=blip"]) == 0
    out, err = capfd.readouterr()
    assert "could not" not in out
    assert len(assert_in_step(MlflowClient(), "blip")) == 5
    assert PASSWORD not in out + err


def test_a_server_that_stays_away_leaves_the_model_on_disk_and_the_trials_in_the_study(server, monkeypatch, capfd):
    with monkeypatch.context() as patch:
        patch.setattr(durable, "PATIENCE", 3)
        at_trial(patch, 2, server.kill)
        assert main([*FIT, "--study=gone", "--name=gone"]) == 1
    err = capfd.readouterr().err
    server.start()
    assert PASSWORD not in err and "Traceback" not in err
    assert main(shlex.split(err.splitlines()[-1])[1:]) == 0
    assert tailwise.mlflow.load_model("models:/gone@champion").predict(labelled()).shape == (300,)
    client, again = MlflowClient(), tailwise.fit("train.csv", "y", trials=1, jobs=1, cv=2, space=QUICK, study="gone")
    assert len(assert_in_step(client, "gone")) == 6
    for run in children(client, again.run_id):
        assert "meta_features.parquet" in {at.path for at in client.list_artifacts(run.info.run_id)}
    assert all(PASSWORD not in str(run.data) for run in all_runs(client))


def test_a_server_that_is_not_there_is_named_without_its_password(server, monkeypatch, capfd):
    monkeypatch.setattr("tailwise.durable.FIRST_PATIENCE", 0)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:{PASSWORD}@127.0.0.1:{free_port()}")
    for command in (FIT, ["predict", "models:/m/1", "train.csv"], ["promote", "m"]):
        assert main(command) == 2
        err = capfd.readouterr().err
        assert "ann:***@" in err and PASSWORD not in err

"""A tracking server with proxied artifacts, and the study in PostgreSQL."""

import contextlib
import json
import re
import shlex
import shutil
import threading
from collections import Counter
from pathlib import Path

import pytest
from mlflow import MlflowClient
from runs import all_runs, assert_in_step, at_trial, children, free_port
from servers import PASSWORD, postgres, proxy, tracking_server
from tables import QUICK, labelled

import tailwise
from tailwise.cli import main
from tailwise.tracking import recorder, runs, stores
from tailwise.tracking.client_settings import client_settings
from tailwise.utils import durable

pytestmark = [pytest.mark.reports, pytest.mark.usefixtures("one_core")]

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
    monkeypatch.setattr("tailwise.utils.durable.FIRST_PATIENCE", 0)
    monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann:{PASSWORD}@127.0.0.1:{free_port()}")
    for command in (FIT, ["predict", "models:/m/1", "train.csv"], ["promote", "m"]):
        assert main(command) == 2
        err = capfd.readouterr().err
        assert "ann:***@" in err and PASSWORD not in err


@pytest.fixture
def behind(server, monkeypatch):
    """Puts a proxy with a fault before the server."""
    monkeypatch.setattr(durable, "_PAUSE", 0)
    monkeypatch.setattr(recorder, "_REST", 0)
    with contextlib.ExitStack() as stack:

        def enter(fault):
            port = stack.enter_context(proxy(server.port, fault))
            monkeypatch.setenv("MLFLOW_TRACKING_URI", f"http://ann@corp:{PASSWORD}@127.0.0.1:{port}")

        yield enter


def test_every_request_of_every_command_outlasts_an_outage(behind, monkeypatch, capfd):
    monkeypatch.setattr("tailwise.jobs.publishing._report", lambda *_: None)
    monkeypatch.setattr(durable, "PATIENCE", 300)  # each file of a model fails in turn, and the upload starts again
    tries, brief = Counter(), ["--trials=1", *FIT[4:]]

    def more_often_than_mlflow_tries(path, body):
        tries[request := (path, re.sub(rb"\d{13}", b"", body))] += 1
        return 503 if tries[request] <= 2 else None

    def succeeds(*command):
        tries.clear()
        assert main(command) == 0
        out, err = capfd.readouterr()
        assert not re.search(f"could not|Traceback|{PASSWORD}", out + err)
        return out

    behind(more_often_than_mlflow_tries)
    result = json.loads(succeeds(*FIT[:3], *brief, "--study=shaky", "--name=shaky"))
    succeeds("register", "--study=shaky", "--trial=0")
    assert "is the champion" in succeeds("promote", "shaky")
    succeeds("predict", "models:/shaky@champion", "train.csv")
    succeeds("explain", f"runs:/{result['run_id']}/model", "train.csv")
    succeeds("cross-validate", *FIT[1:3], *brief, "--outer-cv=2", "--repeats=1")
    with client_settings():
        assert len(assert_in_step(stores.connect(), "shaky")) == 1
        assert stores.connect().get_run(result["run_id"]).info.status == "FINISHED"


def test_a_run_whose_answer_was_lost_is_not_made_twice(behind):
    faults = iter(["lost"])
    behind(lambda path, _: next(faults, None) if path.endswith("runs/create") else None)
    with client_settings(), runs.Run(stores.connect(), "once", "lost answers") as run:
        assert [at.info.run_id for at in run.client.search_runs([run.experiment_id])] == [run.id]
    assert next(faults, "used") == "used"


@pytest.mark.parametrize("status", [401, 403])
def test_a_refusal_is_not_tried_again(status, behind, capfd):
    asked = []
    behind(lambda path, _: asked.append(path) or status)
    for command in (FIT, ["predict", "models:/m/1", "train.csv"], ["promote", "m"]):
        asked.clear()
        assert main(command) != 0
        err = capfd.readouterr().err
        assert str(status) in err and "ann@corp:***@" in err and PASSWORD not in err
        assert len(asked) == len(set(asked))

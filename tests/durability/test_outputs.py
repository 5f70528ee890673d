"""Places that cannot be written: found before the work where that can be, and never at the cost of its results."""

import contextlib
import json
import os
import re
import shutil
import sqlite3
import threading
from pathlib import Path

import optuna
import pandas as pd
import pytest
from runs import all_runs
from tables import QUICK, labelled

import tailwise
import tailwise.mlflow
from tailwise.cli import main, project
from tailwise.jobs import cross_validation, targets
from tailwise.tracking import runs, stores
from tailwise.tracking.study import storage
from tailwise.utils import durable

BRIEF = ["train.csv", "--target=y", "--trials=1", "--jobs=1", "--cv=2", "--space", json.dumps(QUICK)]
CROSS = ["cross-validate", *BRIEF, "--outer-cv=2", "--repeats=1"]
FULL = Path("/dev/full")
needs_full = pytest.mark.skipif(not FULL.exists(), reason="this system has no /dev/full")


@pytest.fixture(autouse=True)
def files(client):
    labelled().to_csv("train.csv", index=False)
    Path("file").touch()
    Path("dangling.csv").symlink_to("gone/out.csv")
    Path("taken/scores.csv").mkdir(parents=True)


@pytest.mark.parametrize(
    ("command", "option"),
    [
        (["predict", "models:/m/1", "train.csv", "--output=dangling.csv"], "--output"),
        pytest.param(["predict", "models:/m/1", "train.csv", f"--output={FULL}"], "--output", marks=needs_full),
        (["evaluate", "models:/m/1", "train.csv", "--report=file/page.html"], "--report"),
        ([*CROSS, "--output=taken"], "--output"),
        ([*CROSS, "--cache=file"], "--cache"),
        (["fit", *BRIEF, "--cache=file/cache"], "--cache"),
        (["fit", *BRIEF, "--storage=sqlite:///gone/optuna.db"], "--storage"),
    ],
)
def test_a_place_that_cannot_be_written_is_named_before_the_work(command, option, client, capsys):
    assert main(command) == 2
    assert re.search(f"Cannot (write|make) .*{option}", capsys.readouterr().err)
    assert not all_runs(client)


def test_artifacts_that_cannot_be_written_stop_a_job_before_its_first_fit(client, capsys):
    client.create_experiment("blocked", Path("file/artifacts").resolve().as_uri())
    for command in (CROSS, ["fit", *BRIEF]):
        assert main([*command, "--experiment=blocked"]) == 1
        assert "failed before the work began" in capsys.readouterr().err
    assert not Path("tailwise-cache").exists()


@pytest.mark.parametrize("spoiled", [["out"], ["mlruns"], ["out", "mlruns"]], ids="+".join)
def test_the_folds_outlive_a_write_that_fails_late(spoiled, client, monkeypatch, capsys):
    summary = cross_validation._summary

    def spoiling(scores):
        for name in spoiled:
            shutil.rmtree(name)
            Path(name).touch()
        return summary(scores)

    monkeypatch.setattr(cross_validation, "_summary", spoiling)
    assert main([*CROSS, "--output=out", "--json"]) == 1
    out, err = capsys.readouterr()
    place = re.search(r"The tables are in (the run )?(.*)\.", err)
    folder = client.download_artifacts(place[2], "") if place[1] else place[2]
    assert len(pd.read_csv(Path(folder, "predictions.csv"))) == len(labelled())
    assert json.loads(out)["summary"]


def test_a_store_that_fails_at_a_later_target_leaves_the_results_of_the_earlier(monkeypatch):
    fit_table = targets.fit_table

    def then_spoil(*arguments, **keywords):
        result = fit_table(*arguments, **keywords)
        shutil.rmtree("mlruns")
        Path("mlruns").touch()
        return result

    monkeypatch.setattr(targets, "fit_table", then_spoil)
    table = labelled().assign(y2=lambda at: -at.y, y3=lambda at: 2 * at.y)
    found = tailwise.fit(table, ["y", "y2", "y3"], trials=1, jobs=1, cv=2, space=QUICK)
    assert list(found.results) == ["y"]
    assert "before the work began" in found.failures["y2"] and "not begun" in found.failures["y3"]


@needs_full
def test_a_result_that_standard_output_cannot_take_goes_to_standard_error(capsys):
    with FULL.open("w") as full, contextlib.redirect_stdout(full):
        assert main(["inspect", "train.csv", "--json"]) == 1
    result, _, why = capsys.readouterr().err.rpartition("tailwise inspect: ")
    assert json.loads(result) and "No space left" in why


@needs_full
def test_predictions_end_in_one_line_on_a_full_disk_and_quietly_in_a_closed_pipe(capsys):
    model = tailwise.BinnedRegressor(max_bins=1, regressor="ridge", cv=2)
    tailwise.mlflow.save_model(model.fit(labelled().drop(columns="y"), labelled().y), "model")
    reader, writer = os.pipe()
    os.close(reader)
    for stream, code, said in ((FULL.open("w"), 1, 1), (os.fdopen(writer, "w"), 0, 0)):
        with stream, contextlib.redirect_stdout(stream):
            assert main(["predict", "model", "train.csv"]) == code
        assert capsys.readouterr().err.count("tailwise predict: ") == said


def test_a_fit_outlives_the_reader_of_its_notes(client):
    reader, writer = os.pipe()
    os.close(reader)
    with os.fdopen(writer, "w") as closed, contextlib.redirect_stderr(closed), contextlib.redirect_stdout(closed):
        assert main(["fit", *BRIEF, "--name=m"]) == 0
    assert client.get_model_version_by_alias("m", "champion")


def test_the_study_is_read_and_written_through_a_lock_that_outlasts_the_drivers_wait(monkeypatch):
    monkeypatch.setattr(storage, "_LOCK_SECONDS", 0.01)
    monkeypatch.setattr(durable, "_PAUSE", 0.05)

    def through_a_lock(call):
        lock = sqlite3.connect("optuna.db", isolation_level=None, check_same_thread=False)
        lock.execute("begin exclusive")
        threading.Timer(0.3, lock.close).start()
        return call()

    storage.open_storage("sqlite:///optuna.db")
    opened = through_a_lock(lambda: storage.open_storage("sqlite:///optuna.db"))
    study = through_a_lock(lambda: optuna.create_study(storage=opened))
    study.add_trial(optuna.create_trial(value=1.0))
    study = through_a_lock(lambda: storage.OpenStudy(opened, study.study_name))
    assert len(through_a_lock(study.get_trials)) == 1


def test_mlflow_run_leaves_no_password_in_a_tag_and_one_in_a_param_stops_it(client, monkeypatch, capsys):
    launched = client.create_run("0", tags={"mlflow.source.name": "https://ann@corp:sesame@git.example/p"}).info.run_id
    monkeypatch.setenv("MLFLOW_RUN_ID", launched)
    runs.Run(stores.connect(), "fit")
    assert client.get_run(launched).data.tags["mlflow.source.name"] == "https://ann@corp:***@git.example/p"
    assert project.main(["--folder", ".", "--storage", "postgresql://ann:sesame@127.0.0.1:1/x"]) == 2
    err = capsys.readouterr().err
    assert launched in err and "sesame" not in err

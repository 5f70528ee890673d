"""Locks, full disks and crowds, on the stores of one folder."""

import contextlib
import itertools
import json
import re
import shlex
import sqlite3
import subprocess
import tempfile
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import optuna
import pytest
import requests
from mlflow import MlflowClient
from optuna.storages import RDBStorage
from runs import assert_in_step, at_trial, children, free_port, give_up_on, spawn, until
from tables import QUICK, labelled

import tailwise
from tailwise.cli import main
from tailwise.cli.study_server import serving_study
from tailwise.tracking import recorder
from tailwise.tracking.search_log import SearchLog
from tailwise.tracking.study import storage
from tailwise.utils import durable


def fit(**options):
    return tailwise.fit(labelled(), "y", **{"trials": 6, "jobs": 1, "cv": 2, "space": QUICK, "name": "m"} | options)


def test_a_search_finishes_under_a_polling_dashboard_and_a_long_read_lock(client, monkeypatch):
    """https://github.com/optuna/optuna-dashboard/issues/545"""
    port, done, answers = free_port(), threading.Event(), []

    def watch():
        while not done.wait(0.2):
            answers.append(requests.get(f"http://127.0.0.1:{port}/api/studies/1", timeout=60).status_code)

    def hold():
        with contextlib.closing(sqlite3.connect("optuna.db")) as reader:
            reader.execute("begin").execute("select * from trials").fetchall()
            time.sleep(10)

    with serving_study(storage.open_storage("sqlite:///optuna.db"), Path(), port, ""), ThreadPoolExecutor() as pool:
        at_trial(monkeypatch, 1, lambda: [pool.submit(watch), pool.submit(hold), time.sleep(0.5)])
        try:
            result = fit(study="s")
        finally:
            done.set()
    assert len(assert_in_step(client, "s")) == result.trials == 6
    assert set(answers) == {200}


def test_a_study_that_stays_locked_costs_neither_the_model_nor_the_work_nor_the_runs(client, monkeypatch):
    with contextlib.closing(sqlite3.connect("other.db", isolation_level=None)) as lock, monkeypatch.context() as patch:
        patch.setattr(storage, "_LOCK_SECONDS", 0.1)
        give_up_on(patch, "the study")
        at_trial(patch, 3, lambda: lock.execute("attach 'optuna.db' as study").execute("begin exclusive"))
        result = fit(study="s")
    assert re.findall(r"could not be written to (MLflow|the study)", str(result.notes)) == ["the study"]
    assert [run.info.status for run in children(client, result.run_id)] == ["FINISHED"] * 6
    again = fit(study="s")
    assert len(assert_in_step(client, "s")) == again.trials
    assert client.get_run(again.run_id).data.metrics["parts_from_cache"] > 0


def test_a_study_that_fails_for_good_is_named_with_its_cause_and_the_runs_are_whole(client, monkeypatch):
    def spoil():
        with contextlib.closing(sqlite3.connect("optuna.db", timeout=60)) as database:
            database.execute("drop table trial_params")

    at_trial(monkeypatch, 3, spoil)
    result = fit(study="s")
    (note,) = [note for note in result.notes if "could not be written to" in note]
    assert re.search(r"to the study \(.*no such table", note)
    assert [run.info.status for run in children(client, result.run_id)] == ["FINISHED"] * 6


def test_a_tracking_store_that_hangs_keeps_no_trial_from_the_study(client, monkeypatch):
    monkeypatch.setattr(recorder, "_LINK_WAIT", 0.1)
    monkeypatch.setattr(durable, "PATIENCE", 120)
    open_trial, seen = SearchLog.open_trial, []

    def hanging(log, trial):
        if trial.number == 2 and not seen:
            seen.append(False)
            study = optuna.load_study(study_name="s", storage="sqlite:///optuna.db")
            seen.append(until(lambda: len(study.trials) == 6, 60))
        return open_trial(log, trial)

    monkeypatch.setattr(SearchLog, "open_trial", hanging)
    assert not [note for note in fit(study="s").notes if "could not" in note]
    assert any(seen)
    assert len(assert_in_step(client, "s")) == 6


def test_a_write_that_lands_after_its_search_has_ended_stays_out_of_the_next_one(client, monkeypatch):
    """Optuna sleeps and tries again by itself, for longer than a search waits for a store that has failed."""
    create, calls = RDBStorage._create_new_trial, itertools.count()
    stuck, overtaken, landed = threading.Event(), threading.Event(), threading.Event()

    def late_for_trial_2(*arguments):
        if next(calls) != 2:
            return create(*arguments)
        stuck.set()
        overtaken.wait(8)
        try:
            return create(*arguments)
        finally:
            landed.set()

    monkeypatch.setattr(RDBStorage, "_create_new_trial", late_for_trial_2)
    with monkeypatch.context() as patch:
        give_up_on(patch, "the study")
        at_trial(patch, 3, lambda: stuck.wait(60))
        assert any("2 trials could not be written to the study" in note for note in fit(study="s", trials=4).notes)
    again = fit(study="s", trials=2)
    overtaken.set()
    assert landed.wait(60)
    assert len(assert_in_step(client, "s")) == again.trials == 5


@pytest.fixture
def small_disk(tmp_path):
    (folder := tmp_path / "disk").mkdir()
    if subprocess.run(["sh", "-c", 'mount -t tmpfs -o size=2m none "$0"', folder], capture_output=True).returncode:
        pytest.skip("only root can mount a small disk to fill")
    yield folder
    subprocess.run(["umount", "--lazy", folder], check=True)


def fill(folder):
    with contextlib.suppress(OSError), (folder / "ballast").open("wb", buffering=0) as file:
        while True:
            file.write(bytes(4096))


def test_a_full_disk_under_the_artifacts_leaves_the_model_in_a_folder_to_register(
    client, small_disk, monkeypatch, capsys
):
    client.create_experiment("cramped", small_disk.as_uri())
    at_trial(monkeypatch, 2, lambda: fill(small_disk))
    with pytest.raises(tailwise.StoreError, match=r"No space left.*\n.*tailwise register --model") as raised:
        fit(study="s", experiment="cramped", cache=small_disk / "cache")
    notes = capsys.readouterr().err
    assert "the disk is nearly full" in notes and "are incomplete" in notes
    assert len(assert_in_step(client, "s")) == 6
    assert main([*shlex.split(str(raised.value).splitlines()[-1])[1:], "--json"]) == 0
    assert json.loads(capsys.readouterr().out)["model_uri"] == "models:/m/1"
    assert "design: trial" in client.get_model_version_by_alias("m", "champion").description


def test_when_the_one_disk_of_everything_fills_the_model_goes_to_another(small_disk, enter_store, monkeypatch):
    subprocess.run(["mount", "-o", "remount,size=8m", small_disk], check=True)
    enter_store(small_disk, monkeypatch)
    monkeypatch.setattr(tempfile, "tempdir", str(small_disk.parent))
    with monkeypatch.context() as patch, pytest.raises(tailwise.StoreError, match="kept on disk") as raised:
        at_trial(patch, 3, lambda: (time.sleep(1), fill(small_disk)))
        fit(study="s")
    (small_disk / "ballast").unlink()
    command = shlex.split(str(raised.value).splitlines()[-1])
    assert small_disk not in Path(command[-1]).parents
    assert main(command[1:]) == 0
    fit(study="s", trials=2)
    assert_in_step(MlflowClient(), "s")


def test_two_fits_at_once_in_an_empty_folder_both_succeed(tmp_path):
    labelled().to_csv(tmp_path / "train.csv", index=False)
    command = ["-m", "tailwise", "fit", "train.csv", "--target=y", "--trials=3", "--jobs=1", "--cv=2", "--json"]
    command += ["--space", json.dumps(QUICK)]
    answers = [process.communicate() for process in [spawn(*command, cwd=tmp_path) for _ in range(2)]]
    assert all(out for out, _ in answers), answers
    results = [json.loads(out) for out, _ in answers]
    assert {result["model_uri"] for result in results} == {"models:/train-y/1", "models:/train-y/2"}
    assert not [note for result in results for note in result["notes"] if "could not" in note]
    assert {path.name for path in tmp_path.glob("*.db*")} == {"mlflow.db", "optuna.db"}


def test_fits_in_two_threads_give_every_trial_its_own_parent(client):
    """https://github.com/optuna/optuna/issues/4088"""
    with ThreadPoolExecutor(2) as pool:
        results = list(pool.map(lambda seed: fit(trials=3, seed=seed), (0, 1)))
    for result in results:
        assert [run.info.status for run in children(client, result.run_id)] == ["FINISHED"] * 3


def test_a_database_appears_whole_or_not_at_all(tmp_path):
    script = (
        "import sqlite3, time, pathlib, tailwise.utils.durable as d\n"
        "def build(url):\n"
        "    sqlite3.connect(url[10:]).execute('create table half (a)')\n"
        "    pathlib.Path('begun').touch(); time.sleep(99)\n"
        "d.create_whole('sqlite:///new.db', build)"
    )
    process = spawn("-c", script, cwd=tmp_path)
    until((tmp_path / "begun").exists)
    process.kill()
    assert [path.name for path in tmp_path.iterdir()] == ["begun"]

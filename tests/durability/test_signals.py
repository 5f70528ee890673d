"""Real processes get real signals."""

import json
import signal
import sqlite3
from collections import Counter
from pathlib import Path

import optuna
import psutil
import pytest
import yaml
from runs import all_runs, assert_in_step, spawn, until
from tables import labelled

import tailwise
from tailwise.jobs.stopping import Stop
from tailwise.search.budget import Budget

SPACE = {"regressor": ["ridge", "lightgbm", {"class": "troublesome.Gated"}], "max_bins": [1], "focus": [0]}
JOB = {"target": "y", "cv": 2, "name": "m", "study": "s", "space": SPACE}


def states():
    return Counter(
        trial.state.name for trial in optuna.load_study(study_name="s", storage="sqlite:///optuna.db").trials
    )


@pytest.fixture
def stuck(client):
    """Starts a search that ends two trials and then waits on its third."""
    labelled().to_csv("train.csv", index=False)
    Path("job.yaml").write_text(yaml.safe_dump(JOB))
    Path("shut").touch()
    started = []

    def start(*flags):
        fit = spawn(
            "-m", "tailwise", "fit", "train.csv", "--config=job.yaml", "--time=900", "--jobs=2", "--json", *flags
        )
        started.append(fit)
        until(lambda: fit.poll() is not None or sum(run.info.status == "FINISHED" for run in all_runs(client)) >= 2)
        assert fit.poll() is None, fit.stderr.read()
        until(lambda: states() == {"COMPLETE": 2, "RUNNING": 1})
        return fit

    yield start
    for process in started:
        if process.poll() is None:
            process.kill()


@pytest.mark.parametrize("kind", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_registers_the_best_so_far_and_never_promotes_it(client, stuck, kind):
    fit = stuck("--promote", "--test", "train.csv", "--literal")
    fit.send_signal(kind)
    out, err = fit.communicate(timeout=120)
    assert fit.returncode == 0, err
    result = json.loads(out)
    assert (result["interrupted"], result["promoted"], result["aliases"]) == (True, False, ["challenger"])
    assert "interrupted" in result["promotion"]["reason"]
    assert len(assert_in_step(client, "s")) == result["trials"] == 4
    assert states() == {"COMPLETE": 3, "PRUNED": 1}
    assert tailwise.mlflow.load_model(result["model_uri"]).score(labelled(seed=1), labelled(seed=1)["y"]) > 0.2


def test_a_second_signal_leaves_at_once_even_if_the_store_is_stuck(client, stuck):
    fit = stuck()
    workers = fit.children()
    with sqlite3.connect("mlflow.db") as lock:
        lock.execute("begin exclusive")
        fit.send_signal(signal.SIGINT)
        until(lambda: "Stopping" in fit.stderr.readline())
        fit.send_signal(signal.SIGINT)
        assert fit.wait(60) == 130
    assert not client.search_registered_models()
    until(lambda: not any(map(lingers, workers)))


def lingers(process):
    try:
        return process.status() != psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return False


def test_after_a_kill_no_worker_lingers_and_the_next_fit_closes_the_runs(client, stuck):
    fit = stuck()
    workers = fit.children()
    fit.kill()
    fit.wait()
    assert len(workers) == 2
    until(lambda: not any(map(lingers, workers)))
    assert "RUNNING" in {run.info.status for run in all_runs(client)}
    tailwise.fit("train.csv", "y", trials=1, jobs=1, name="unrelated")
    assert "RUNNING" not in {run.info.status for run in all_runs(client)}
    Path("shut").unlink()
    assert tailwise.fit("train.csv", config="job.yaml", trials=2, jobs=1).model_uri == "models:/m/1"
    assert [trial.params["regressor"] for trial in assert_in_step(client, "s")][3:] == ["Gated", "blend"]
    assert states() == {"COMPLETE": 4, "FAIL": 1}


@pytest.mark.skipif(not psutil.LINUX, reason="only Linux can end a process together with its parent")
def test_a_worker_that_is_deep_in_native_code_goes_with_its_coordinator(tmp_path):
    script = "import tables, troublesome, tailwise\n"
    script += "tailwise.BinnedRegressor(troublesome.HoldsTheInterpreter(), n_jobs=2).fit(*tables.skewed())"
    coordinator = spawn("-c", script, cwd=tmp_path)
    until(lambda: len(list(tmp_path.glob("holding-*"))) == 2)
    workers = coordinator.children()
    coordinator.kill()
    until(lambda: not any(map(lingers, workers)))


def test_the_sigterm_that_mlflow_run_sends_after_a_ctrl_c_is_no_second_request():
    before = signal.getsignal(signal.SIGINT)
    with Stop() as stop:
        stop.budget = Budget(60, 0)
        signal.raise_signal(signal.SIGINT)
        signal.raise_signal(signal.SIGTERM)
        assert stop.budget.is_stopped
        with pytest.raises(KeyboardInterrupt):
            signal.raise_signal(signal.SIGINT)
    assert signal.getsignal(signal.SIGINT) is before

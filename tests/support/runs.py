"""Read back what a fit logged, and run real servers on loopback."""

import contextlib
import json
import os
import signal
import socket
import subprocess
import sys
import time
from pathlib import Path

import optuna
import pandas as pd
import psutil
import requests

from tailwise.tracking.recorder import Recorder, _Store

ROOT = Path(__file__).parents[2]
STATUS = {"COMPLETE": "FINISHED", "FAIL": "FAILED", "PRUNED": "KILLED"}


def children(client, run_id):
    experiment = client.get_run(run_id).info.experiment_id
    runs = client.search_runs([experiment], f"tags.`mlflow.parentRunId` = '{run_id}'")
    return sorted(runs, key=lambda run: int(run.data.tags.get("optuna.trial", -1)))


def artifact(run, name):
    path = Path(run.info.artifact_uri.removeprefix("file://"), name)
    if path.suffix == ".parquet":
        return pd.read_parquet(path)
    return json.loads(path.read_text()) if path.suffix == ".json" else path.read_text()


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(url, process, seconds=300):
    for _ in range(seconds * 4):
        assert process.poll() is None, "the server stopped"
        with contextlib.suppress(requests.ConnectionError):
            if requests.get(url, timeout=60).ok:
                return
        time.sleep(0.25)
    raise TimeoutError(url)


@contextlib.contextmanager
def serving(uri, manager, **environment):
    port = free_port()
    command = ["mlflow", "models", "serve", "-m", uri, "--env-manager", manager, "-h", "127.0.0.1", "-p", str(port)]
    inherited = {name: value for name, value in os.environ.items() if name != "PYTHONPATH"}
    process = subprocess.Popen(command, env=inherited | environment, start_new_session=True)
    try:
        wait_for(f"http://127.0.0.1:{port}/ping", process)
        yield f"http://127.0.0.1:{port}/invocations"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def records(frame):
    return json.loads(frame.to_json(orient="records", double_precision=15, date_format="iso"))


def post_json(url, frame, **params):
    body = {"dataframe_records": records(frame)}
    return requests.post(url, json=body | ({"params": params} if params else {}), timeout=60)


def post_csv(url, frame):
    return requests.post(url, data=frame.to_csv(index=False), headers={"Content-Type": "text/csv"}, timeout=60)


def predictions(response):
    assert response.status_code == 200, response.text
    return pd.DataFrame(response.json()["predictions"])


def until(condition, seconds=120):
    deadline = time.monotonic() + seconds
    while not (found := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.05)
    return found


def all_runs(client):
    return client.search_runs([experiment.experiment_id for experiment in client.search_experiments()])


def trials_of(result, storage=None):
    return optuna.load_study(study_name=result.study_name, storage=storage or result.study_storage).trials


def assert_in_step(client, study, storage="sqlite:///optuna.db"):
    """Every trial is finished and has exactly one run, which says the same; and no run is open."""
    trials, runs = optuna.load_study(study_name=study, storage=storage).trials, all_runs(client)
    assert all(trial.state.is_finished() for trial in trials)
    assert "RUNNING" not in {run.info.status for run in runs}
    own = [run for run in runs if run.data.tags.get("optuna.study") == study and "optuna.trial" in run.data.tags]
    found = sorted((int(run.data.tags["optuna.trial"]), run.info.status) for run in own)
    assert found == [(trial.number, STATUS[trial.state.name]) for trial in trials]
    return trials


def at_trial(monkeypatch, number, action):
    """Have `action` happen as that trial ends, before it is recorded."""
    finished = Recorder.finished

    def hooked(self, trial, stored=False):
        if trial.number == number and not stored:
            action()
        finished(self, trial, stored)

    monkeypatch.setattr(Recorder, "finished", hooked)


def give_up_on(monkeypatch, name):
    """End a search's wait for one store at once. A shorter `PATIENCE` would also cut off the other, if that is slow."""
    silence = _Store.silence

    def longer(self, *since):
        return silence(self, *since) * (1e6 if self.name == name else 1)

    monkeypatch.setattr(_Store, "silence", longer)


def environment_with(folder, *requirements):
    """The programs' folder of a new virtual environment. `requirements` are the arguments of `uv pip install`."""
    subprocess.run(["uv", "venv", "--quiet", "--python", sys.executable, folder], check=True)
    install = ["uv", "pip", "install", "--quiet", "--python", folder / "bin" / "python", *requirements]
    subprocess.run(install, check=True, env=os.environ | {"UV_COMPILE_BYTECODE": "0"})
    return folder / "bin"


def packages_in(folder, *names):
    """A folder for the import path with these packages alone, which few tests need."""
    install = ["uv", "pip", "install", "--quiet", "--python", sys.executable, "--no-deps", "--target", folder]
    subprocess.run([*install, *names], check=True, env=os.environ | {"UV_COMPILE_BYTECODE": "0"})
    return str(folder)


def spawn(*arguments, **settings):
    """A Python process that can import the tests' learners."""
    environment = os.environ | {"PYTHONPATH": os.pathsep.join([str(Path(__file__).parent), str(ROOT / "src")])}
    piped = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    return psutil.Popen([sys.executable, *map(str, arguments)], env=environment, **piped | settings)

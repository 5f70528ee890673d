"""Kill a search at random moments, resume it each time, and count what was lost.

    python benchmarks/kills.py [--kills 20]

Each search is `tailwise fit --example` in an empty folder, and gets SIGKILL at a moment drawn from its own twentieth
of a whole run: so while the databases are made, in the search, in the refit, or while the model is registered.
"""

import argparse
import contextlib
import json
import sqlite3
import subprocess
import sys
import tempfile
import time
from pathlib import Path

import mlflow
import numpy as np
import optuna
import pandas as pd
import psutil
from common import print_table

from tailwise.example import synthetic_claims

FIT = [sys.executable, "-m", "tailwise", "fit", "--example", "--study", "s", "--json"]
FIRST = ["--trials", "8", "--cv", "2"]


def finished(folder: str) -> set[tuple[int, float]]:
    """The number and value of each trial that either store has as finished."""
    queries = {
        "optuna.db": "select number, value from trials join trial_values using (trial_id)",
        "mlflow.db": "select cast(t.value as int), m.value from runs join tags t using (run_uuid) join "
        "latest_metrics m using (run_uuid) where status = 'FINISHED' and t.key = 'optuna.trial' "
        "and m.key = 'validation_r2'",
    }
    found = set()
    for name, query in queries.items():
        if Path(folder, name).exists():
            with contextlib.closing(sqlite3.connect(Path(folder, name))) as database:
                found |= set(database.execute(query))
    return found


def whole_run() -> float:
    with tempfile.TemporaryDirectory() as folder:
        start = time.monotonic()
        subprocess.run([*FIT, *FIRST], cwd=folder, capture_output=True, check=True)
        return time.monotonic() - start


def kill_and_resume(moment: float) -> dict:
    with tempfile.TemporaryDirectory() as folder:
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")  # for the commands too
        process = psutil.Popen([*FIT, *FIRST], cwd=folder, stdout=subprocess.DEVNULL, stderr=subprocess.DEVNULL)
        time.sleep(moment)
        alive, workers = process.poll() is None, []
        with contextlib.suppress(psutil.NoSuchProcess):
            workers = process.children()
            process.kill()
        process.wait()
        before = finished(folder)
        resumed = subprocess.run([*FIT, *FIRST, "--trials", "3"], cwd=folder, capture_output=True, text=True)
        if resumed.returncode:
            sys.exit(f"The resume after {moment:.1f} s failed:\n{resumed.stderr}")
        result = json.loads(resumed.stdout)
        answers = mlflow.pyfunc.load_model("models:/synthetic-claims@champion").predict(synthetic_claims(50, seed=1))
        trials = optuna.load_study(study_name="s", storage=result["study_storage"]).trials
        runs = mlflow.search_runs(experiment_names=["tailwise"])
        numbers = sorted(runs["tags.optuna.trial"].dropna().astype(int))
        return {
            "killed": alive,
            "finished trials": len(before),
            "lost": len(before - {(trial.number, trial.value) for trial in trials}),
            "model predicts": bool(np.isfinite(answers["prediction"]).all()),
            "one run a trial": numbers == list(range(len(trials))),
            "left running": int((runs["status"] == "RUNNING").sum()) + sum(not at.state.is_finished() for at in trials),
            "workers left": sum(at.is_running() and at.status() != psutil.STATUS_ZOMBIE for at in workers),
        }


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--kills", type=int, default=20)
    kills = arguments.parse_args().kills
    whole = min(whole_run() for _ in range(3))  # one slow run would put the last kills after the end
    moments = (np.arange(kills) + np.random.default_rng(0).random(kills)) / kills * 0.95 * whole
    table = pd.DataFrame({f"{moment:.1f} s": kill_and_resume(moment) for moment in moments}).T
    table.loc["total"] = table.sum()
    print_table(f"Kills in a run of {whole:.0f} s", table)

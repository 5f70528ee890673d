"""Run the main job through `mlflow run`: its test score, how busy the cores are, when it ends, and its report.

    python benchmarks/main_job.py DATA_FOLDER [--env-manager local|uv|conda] [--time 60]

Each run starts in an empty folder, so making the databases is timed too. An environment is built first, by a
run that is not timed. Default LightGBM gets the same training and test rows. Cores are sampled machine-wide,
from the first trial's start to the last design's end, so nothing else should be running.
"""

import subprocess
import sys
import tempfile
import time
from pathlib import Path

import numpy as np
import pandas as pd
import psutil
from common import DataSet, data_sets, parser, print_table, with_categories
from lightgbm import LGBMRegressor
from mlflow import MlflowClient
from sklearn.metrics import r2_score

ROOT = Path(__file__).resolve().parents[1]
SETS = ["king_county_houses", "medical_expenses", "qsar_thrombin"]


def mlflow_run(folder: str, manager: str, **parameters: object) -> pd.Series:
    """The share of the cores that was busy, by the time of day."""
    pairs = [word for name, value in parameters.items() for word in ("-P", f"{name}={value}")]
    with tempfile.TemporaryFile("w+") as log:
        command = [sys.executable, "-m", "mlflow", "run", ROOT, "--env-manager", manager, *pairs]
        process, busy = subprocess.Popen(command, cwd=folder, stdout=log, stderr=log), {}
        while process.poll() is None:
            share = psutil.cpu_percent(0.25) / 100
            busy[time.time()] = share
        if process.returncode:
            log.seek(0)
            sys.exit(log.read())
    return pd.Series(busy)


def measure(data: DataSet, manager: str, seconds: float) -> dict[str, float]:
    with tempfile.TemporaryDirectory() as folder:
        start = time.time()
        busy = mlflow_run(folder, manager, data=data.path, target=data.target, time=seconds)
        client = MlflowClient(f"sqlite:///{folder}/mlflow.db")
        parent, *trials = client.search_runs(["0"], order_by=["start_time"])
        features = Path(trials[0].info.artifact_uri.removeprefix("file://"), "meta_features.parquet")
        report = Path(parent.info.artifact_uri.removeprefix("file://"), "report.html").stat().st_size
        searched = pd.read_parquet(features)["row"]
    designs = [run.info for run in trials if "blend" not in run.info.run_name]
    searching = busy.loc[designs[0].start_time / 1000 : max(run.end_time for run in designs) / 1000]
    frame = with_categories(data.frame())
    train, test = frame.iloc[np.sort(searched)], frame.drop(index=searched)
    default = LGBMRegressor(verbose=-1).fit(train.drop(columns=data.target), train[data.target])
    return {
        "test R²": parent.data.metrics["test_r2"],
        "default LightGBM": float(r2_score(test[data.target], default.predict(test.drop(columns=data.target)))),
        "trials": len(trials),
        "cores busy": float(searching.mean()),
        "seconds": busy.index[-1] - start,
        "share of 1.1 x time + 10 s": (busy.index[-1] - start) / (1.1 * seconds + 10),
        "report, share of the time": parent.data.metrics["report_seconds"] / seconds,
        "report, MB": report / 1e6,
    }


if __name__ == "__main__":
    arguments = parser(__doc__, SETS)
    arguments.add_argument("--env-manager", default="local")
    arguments.add_argument("--time", type=float, default=60)
    options = arguments.parse_args()
    if options.env_manager != "local":
        with tempfile.TemporaryDirectory() as scratch:
            mlflow_run(scratch, options.env_manager, trials=1)
    sets = data_sets(options.data, options.sets)
    rows = {data.name: measure(data, options.env_manager, options.time) for data in sets}
    print_table(f"{options.env_manager}, --time {options.time:g}", pd.DataFrame.from_dict(rows, orient="index"))

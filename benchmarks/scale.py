"""Large tables: how a fixed design's cost grows with the rows, and whether the whole job keeps to its budget.

    python benchmarks/scale.py DATA_FOLDER [--parts growth million minute sparse policies wide]

Each fit is the command `tailwise fit` in an empty folder, timed from outside. Memory is the peak of the coordinator
and its workers together, with a page that they share counted once. Default LightGBM is fitted to the same file, and
both are scored on further rows.
"""

import json
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from typing import Any

import mlflow
import numpy as np
import pandas as pd
import psutil
from common import data_sets, parser, print_table, with_categories
from lightgbm import LGBMRegressor
from shapes import FRESH, line, sparse_rows
from sklearn.datasets import dump_svmlight_file
from sklearn.metrics import r2_score

from tailwise.example import synthetic_policies
from tailwise.metrics import tweedie_deviance

WIDE = ["yeast_4nqo", "yeast_indoleacetic_acid", "yeast_magnesium_sulfate"]
FIXED = ["--trials", "1", "--space", "{regressor: [lightgbm], max_bins: [1], focus: [0]}"]


def generated(rows: int, seed: int, noise: float = 0.3) -> pd.DataFrame:
    """27 numbers and 3 categories, under a target with interactions and a long tail."""
    rng = np.random.default_rng(seed)
    X, codes = rng.normal(size=(rows, 27)), rng.integers([5, 20, 200], size=(rows, 3))
    effects = np.random.default_rng(0).normal(0, 0.15, 200)
    signal = 0.4 * X[:, 0] + 0.3 * np.sin(2 * X[:, 1]) + 0.4 * (X[:, 2] > 1) * X[:, 3] + 0.2 * np.abs(X[:, 4])
    signal += 0.05 * X[:, 5:15].sum(axis=1) + effects[codes].sum(axis=1)
    frame = pd.DataFrame(X.round(4)).add_prefix("x")
    for at in range(3):
        frame[f"c{at}"] = np.char.add("k", codes[:, at].astype(str))
    return frame.assign(y=np.exp(signal + rng.normal(0, noise, rows)).round(4))


def fit(train: Any, target: str, flags: list[str], test: Any = None) -> tuple[dict, pd.Series]:
    with tempfile.TemporaryDirectory() as folder, tempfile.TemporaryFile("w+") as output:
        if isinstance(train, pd.DataFrame):
            train.to_csv(path := f"{folder}/train.csv", index=False)
        else:
            dump_svmlight_file(*train, path := f"{folder}/train.svm")
        mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")  # for the command too
        command = [sys.executable, "-m", "tailwise", "fit", path, "--target", target, "--json", *flags]
        start, peak = time.monotonic(), 0
        process = psutil.Popen(command, cwd=folder, stdout=output)
        while process.poll() is None:
            try:
                peak = max(peak, sum(at.memory_full_info().pss for at in [process, *process.children()]))
            except psutil.Error:  # one has just ended
                continue
            time.sleep(0.5)
        figures = {"seconds": time.monotonic() - start, "GB": peak / 1e9}
        if process.returncode:
            raise subprocess.CalledProcessError(process.returncode, command)
        output.seek(0)
        result = json.load(output)
        if test is None:
            return figures, pd.Series()
        answers = mlflow.pyfunc.load_model(result["model_uri"]).predict(test)["prediction"]
        return figures | {"trials": result["trials"]}, answers


def against_lightgbm(train: pd.DataFrame, test: pd.DataFrame, target: str, seconds: int) -> dict:
    figures, answers = fit(train, target, ["--time", str(seconds)], test)
    default = LGBMRegressor(verbose=-1).fit(with_categories(train.drop(columns=target)), train[target])
    theirs = default.predict(with_categories(test.drop(columns=target)))
    return {
        "--time": seconds,
        **figures,
        "R²": r2_score(test[target], answers),
        "LightGBM's": r2_score(test[target], theirs),
    }


def growth() -> None:
    table = pd.DataFrame({f"{rows:,} rows": fit(generated(rows, 1), "y", FIXED)[0] for rows in (100_000, 1_000_000)}).T
    table.loc["ratio"] = table.iloc[1] / table.iloc[0]
    print_table("One plain LightGBM design", table, 2)


def million() -> None:
    figures = against_lightgbm(generated(1_000_000, 1), generated(50_000, 2), "y", 300)
    print_table("A million rows, 30 columns", pd.DataFrame([figures], ["generated"]))


def minute() -> None:
    """The default budget, on tables where a booster that runs to its last round would not end."""
    tables = {"300,000 rows, little noise": (300_000, 0.03), "1,000,000 rows": (1_000_000, 0.3)}
    rows = {
        name: against_lightgbm(generated(size, 1, noise), generated(50_000, 2, noise), "y", 60)
        for name, (size, noise) in tables.items()
    }
    print_table("A minute on long tables", pd.DataFrame.from_dict(rows, orient="index"))


def sparse() -> None:
    X, y = sparse_rows(np.random.default_rng(0), 100_000, 50_000, 0.001)
    figures, answers = fit((X[:-FRESH], y[:-FRESH]), "target", [], X[-FRESH:])
    ridge = line(X, classifies=False).fit(X[:-FRESH], y[:-FRESH]).predict(X[-FRESH:])
    figures |= {"R²": r2_score(y[-FRESH:], answers), "ridge's": r2_score(y[-FRESH:], ridge)}
    print_table("100,000 rows by 50,000 columns, 0.1 % filled", pd.DataFrame([figures], ["SVMlight"]))


def policies() -> None:
    train, test = synthetic_policies(500_000), synthetic_policies(300_000, seed=1)
    figures, answers = fit(train, "cost", ["--time", "300", "--exposure", "years"], test)
    flat = test["years"] * train["cost"].sum() / train["years"].sum()
    figures |= {"zeros": (train["cost"] == 0).mean(), "total over actual": answers.sum() / test["cost"].sum()}
    figures["deviance over one rate's"] = tweedie_deviance(test["cost"], answers) / tweedie_deviance(test["cost"], flat)
    print_table("500,000 policies, --time 300", pd.DataFrame([figures], ["generated"]))


def wide(folder: Path, names: list[str]) -> None:
    rows = {at.name: against_lightgbm(*at.split(at.frame(), 0), at.target, 60) for at in data_sets(folder, names)}
    print_table("11,623 columns", pd.DataFrame.from_dict(rows, orient="index"))


if __name__ == "__main__":
    arguments = parser(__doc__, WIDE)
    arguments.add_argument("--parts", nargs="+", default=["growth", "million", "minute", "sparse", "policies", "wide"])
    options = arguments.parse_args()
    parts = {
        "growth": growth,
        "million": million,
        "minute": minute,
        "sparse": sparse,
        "policies": policies,
        "wide": lambda: wide(options.data, options.sets),
    }
    for part in options.parts:
        parts[part]()

"""Keep a small study of today's format, as SQL: `python make.py TASK SUFFIX`, for a suffix not yet used."""

import contextlib
import sqlite3
import sys
import tempfile
from pathlib import Path

import pandas as pd

import tailwise

SPACES = {
    "regression": {"regressor": ["ridge", "lightgbm"], "classifier": ["logistic"], "max_bins": [1, 2]},
    "classification": {"pool": ["naive_bayes", "logistic"], "weighting": ["stacked"], "bootstraps": [0]},
}
SPACES["pricing"] = SPACES["regression"]
SPACES["shared"] = {"regressor": ["ridge", "lightgbm_tuned"], "classifier": ["grid_forest"], "max_bins": [1, 3]}


def job(task):
    given = {"target": "y", "study": "kept", "name": "kept", "cv": 2, "jobs": 1, "space": SPACES[task]}
    return given | ({"exposure": "years"} if task == "pricing" else {})


def rows(task):
    """From arithmetic alone, which no library's version can change."""
    at = pd.Series(range(120))
    a, kind = at * 37 % 101 / 8, at.mod(3).map({0: "car", 1: "van", 2: "007"})
    y = a * a * a / 64 + at % 3 * 4 + at * 13 % 7
    if task == "pricing":  # with a code for missing, and a target that ignores its exposure
        return pd.DataFrame({"a": a.mask(at % 17 == 0, -999), "years": (at * 29 % 11 + 1) / 11, "y": y})
    y = y if task != "classification" else (y > 25).map({True: "large", False: "small"})
    return pd.DataFrame({"a": a.mask(at % 17 == 0), "kind": kind, "y": y})


if __name__ == "__main__":
    task, suffix = sys.argv[1:]
    path = Path(__file__).resolve().with_name(f"{task}-{suffix}.sql")
    path.touch(exist_ok=False)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        tailwise.fit(rows(task), trials=4, **job(task))
        dump = "\n".join(sqlite3.connect("optuna.db").iterdump())
        path.write_text(dump.replace(folder, "") + "\n")

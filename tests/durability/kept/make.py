"""Keep a small study of today's format, as SQL: `python make.py SUFFIX`, for a suffix not yet used."""

import contextlib
import sqlite3
import sys
import tempfile
from pathlib import Path

import pandas as pd

import tailwise

SPACE = {"regressor": ["ridge", "lightgbm"], "classifier": ["logistic"], "max_bins": [1, 2]}
JOB = {"target": "y", "study": "kept", "name": "kept", "cv": 2, "jobs": 1, "space": SPACE}


def rows():
    """From arithmetic alone, which no library's version can change."""
    at = pd.Series(range(120))
    a, kind = at * 37 % 101 / 8, at.mod(3).map({0: "car", 1: "van", 2: "007"})
    return pd.DataFrame({"a": a.mask(at % 17 == 0), "kind": kind, "y": a * a * a / 64 + at % 3 * 4 + at * 13 % 7})


if __name__ == "__main__":
    path = Path(__file__).resolve().with_name(f"study-{sys.argv[1]}.sql")
    path.touch(exist_ok=False)
    with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        tailwise.fit(rows(), trials=4, **JOB)
        dump = "\n".join(sqlite3.connect("optuna.db").iterdump())
        path.write_text(dump.replace(folder, "") + "\n")

"""How long tailwise takes to read a clean CSV, against pandas.read_csv.

    python benchmarks/reading.py

"read" ends with a typed table, as pandas does. "load" goes on to all that `fit` needs: kinds, the
feature matrix, and the checks for leaks, missing-value codes and duplicates. The data is generated.
"""

import argparse
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.files.reading import read_table
from tailwise.files.table import ReadHints


def long_numbers(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows, 10)).round(5)).add_prefix("x")


def long_mixed(rng: np.random.Generator, rows: int) -> pd.DataFrame:
    return (
        pd.DataFrame(rng.normal(size=(rows, 6)).round(5))
        .add_prefix("x")
        .assign(
            visits=rng.integers(0, 1000, rows),
            colour=rng.choice(["red", "green", "blue"], rows),
            shop=np.char.add("shop", rng.integers(0, 5000, rows).astype(str)),
            day=(np.datetime64("2020-01-01") + rng.integers(0, 1500, rows)).astype(str),
        )
    )


def wide_flags(rng: np.random.Generator, columns: int) -> pd.DataFrame:
    return pd.DataFrame(rng.integers(0, 2, (1000, columns))).add_prefix("x")


def wide_numbers(rng: np.random.Generator, columns: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(500, columns)).round(4)).add_prefix("x")


def best_seconds(jobs: list[Callable[[], object]], repeats: int) -> list[float]:
    """Each job's best time. They take turns, so that a busy spell harms all alike."""
    times = np.empty((repeats, len(jobs)))
    for repeat, at in np.ndindex(times.shape):
        start = time.perf_counter()
        jobs[at]()
        times[repeat, at] = time.perf_counter() - start
    return times.min(axis=0).tolist()


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--rows", type=int, default=1_000_000)
    parser.add_argument("--columns", type=int, default=11_000)
    parser.add_argument("--repeats", type=int, default=3)
    arguments = parser.parse_args()
    rng, options = np.random.default_rng(0), DataOptions()
    cases = [(make, arguments.rows) for make in (long_numbers, long_mixed)]
    cases += [(make, arguments.columns) for make in (wide_flags, wide_numbers)]
    print(f"pandas {pd.__version__}, best of {arguments.repeats}")
    print(f"{'table':14}{'shape':>18}{'pandas':>9}{'read':>9}{'ratio':>7}{'load':>9}{'ratio':>7}")
    with tempfile.TemporaryDirectory() as folder:
        path = Path(folder) / "table.csv"
        for make, size in cases:
            frame = make(rng, size)
            frame["y"] = rng.lognormal(size=len(frame)).round(3)
            frame.to_csv(path, index=False)
            jobs = [
                partial(pd.read_csv, path),
                partial(read_table, path, ReadHints(options)),
                partial(load_dataset, path, "y", options),
            ]
            plain, read, load = best_seconds(jobs, arguments.repeats)
            shape = "{:,} x {:,}".format(*frame.shape)
            ours = "".join(f"{seconds:8.2f}s{seconds / plain:7.2f}" for seconds in (read, load))
            print(f"{make.__name__:14}{shape:>18}{plain:8.2f}s{ours}")


if __name__ == "__main__":
    main()

"""The same search here, on one Dask worker and on two; what each part costs; and the bytes moved with eight.

    python benchmarks/cluster.py [--rows 40000] [--trials 12]

Each Dask worker has one thread and is held to one core. The coordinator and the scheduler share the same cores.
"""

import argparse
import contextlib
import logging
import pickle
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from itertools import cycle, islice

import pandas as pd
import psutil
from common import print_table
from distributed import LocalCluster
from scale import generated

import tailwise
from tailwise import AutoRegressor
from tailwise.parts.cache import Cache

CHEAP_PARTS = {
    "regressor": ["ridge"],
    "classifier": ["logistic", "naive_bayes"],
    "weighting": ["convex"],
    "balancing": ["none"],
}


@contextlib.contextmanager
def cluster(workers: int) -> Iterator[str]:
    """The scheduler runs in this process, so its time counts as the coordinator's."""
    quiet = {"host": "127.0.0.1", "dashboard_address": "127.0.0.1:0", "silence_logs": logging.CRITICAL}
    with LocalCluster(n_workers=0, **quiet) as local, contextlib.ExitStack() as stack:
        for core in islice(cycle(psutil.Process().cpu_affinity()), workers):
            command = [sys.executable, "-m", "dask", "worker", local.scheduler_address, "--nthreads=1", "--no-nanny"]
            command += ["--host=127.0.0.1", "--no-dashboard", "--dashboard-address=127.0.0.1:0"]
            process = psutil.Popen([*command, "--preload=tailwise.parts.cluster"], stderr=subprocess.DEVNULL)
            stack.callback(process.kill)
            process.cpu_affinity([core])
        local.wait_for_workers(workers)
        yield local.scheduler_address
        time.sleep(1)  # for the scheduler to take the table off the workers


def bytes_moved(X: pd.DataFrame, y: pd.Series, workers: int = 8) -> None:
    """All that crosses the loopback interface, where each message passes twice: to the scheduler, and on from it."""
    parts, put = [], Cache.put
    Cache.put = lambda self, part, result: parts.append(len(pickle.dumps(result))) or put(self, part, result)
    with cluster(workers) as address:
        before = psutil.net_io_counters(pernic=True)["lo"].bytes_sent
        AutoRegressor(trials=10, cluster=address).fit(X, y)
        moved = psutil.net_io_counters(pernic=True)["lo"].bytes_sent - before
    Cache.put, table = put, 8 * X.size
    print(f"\nWith {workers} workers, {moved / 1e6:.0f} MB moved. The table is {table / 1e6:.1f} MB as floats, and")
    print(f"{len(parts)} parts came back as {sum(parts) / 1e6:.1f} MB.")


def main() -> None:
    arguments = argparse.ArgumentParser(description=__doc__)
    arguments.add_argument("--rows", type=int, default=40_000)
    arguments.add_argument("--trials", type=int, default=12)
    options = arguments.parse_args()
    frame = generated(options.rows, 1)
    X, y = frame.drop(columns="y"), frame["y"]
    bytes_moved(X, y)
    parts, put = [], Cache.put
    Cache.put = lambda self, part, result: parts.append(result.seconds) or put(self, part, result)

    rows, local = {}, None
    for name, workers in (("here, two jobs", 0), ("one Dask worker", 1), ("two Dask workers", 2)):
        with cluster(workers) if workers else contextlib.nullcontext() as address:
            parts.clear()
            start = time.monotonic()
            model = AutoRegressor(trials=options.trials, cluster=address, n_jobs=2).fit(X, y)
            rows[name] = {
                "seconds": time.monotonic() - start,
                "parts": len(parts),
                "seconds a part": sum(parts) / len(parts),
            }
        found = [trial.value for trial in model.study_.trials], model.predict(X).tolist()
        local = local or found
        rows[name]["same trials and predictions"] = found == local
    table = pd.DataFrame(rows).T
    table["speed over one worker"] = table["seconds"]["one Dask worker"] / table["seconds"]
    print_table(f"{options.rows:,} rows, --trials {options.trials}", table, 2)

    with cluster(2) as address, tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
        costs = {}
        for trials in (1, 4, 24):  # the first pays for the imports and the databases
            parts.clear()
            start = time.process_time()
            tailwise.fit(
                frame, "y", trials=trials, space=CHEAP_PARTS, cluster=address, cache=f"cache-{trials}", verbose=False
            )
            costs[trials] = time.process_time() - start, len(parts)
    each = (costs[24][0] - costs[4][0]) / (costs[24][1] - costs[4][1])
    print(f"\nA further part costs coordinator and scheduler {1000 * each:.0f} ms of CPU, over {costs[24][1]} parts,")
    print(f"with weighting, the cache and MLflow. At {(mean := table['seconds a part'].iloc[-1]):.2f} s a part,")
    print(f"that feeds {mean / each:.0f} workers.")


if __name__ == "__main__":
    main()

"""Measure how often `tailwise monitor` raises an alarm, on unchanged rows and on changed ones.

    python benchmarks/monitoring.py [--fits 4] [--batches 10] [--tables claims ...]

Each generated table is fitted several times, on other rows each time, with one fixed design. Each model then checks
fresh batches of several sizes with their outcomes, and batches of 2,000 rows whose target is a fifth larger, or one of
whose columns is in pounds for kilograms. --format-1 leaves a model only what that format kept.
"""

import argparse
import time
import warnings
from collections import Counter
from dataclasses import replace

import numpy as np
import pandas as pd
from common import print_table

from tailwise.data.batches import load_batch
from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.evaluation.monitoring.reference import check_batch
from tailwise.example import synthetic_claims, synthetic_policies
from tailwise.jobs.goal import with_goal
from tailwise.jobs.options import fit_options
from tailwise.search.finishing import build_model
from tailwise.search.running import run_search
from tailwise.search.setup import set_up, workers

CAP = 3.0
SIZES = (1, 20, 200, 2000, 10_000)
BOOSTER = {"name": "booster", "base": "lightgbm", "params": {"rate": 0.15, "rounds": 60}}
BOOSTED = {"regressor": [BOOSTER], "max_bins": [1], "focus": [0]}


def plain(rows, rng, columns=5, noise=0.5, shared=0.0):
    X = rng.normal(size=(rows, columns)) + shared
    frame = pd.DataFrame(X).add_prefix("x").assign(mass=rng.lognormal(4, 0.5, rows))
    return frame.assign(y=np.exp(0.6 * X[:, 0] + 0.3 * X[:, 1] + noise * rng.normal(size=rows)))


def claims(rows, rng, later):
    return synthetic_claims(rows, rng.integers(2**31)).rename(columns={"claim": "y", "vehicle_value": "mass"})


def policies(rows, rng, later):
    return synthetic_policies(rows, rng.integers(2**31)).rename(columns={"cost": "y", "power": "mass"})


def weighted(rows, rng, later):
    shops = np.char.add("s", rng.zipf(1.3, rows).astype(str))
    return plain(rows, rng).assign(w=rng.lognormal(0, 0.7, rows), shop=shops)


def grouped(rows, rng, later):
    """Ten rows of a customer share their traits, and a level that the traits do not tell."""
    groups = np.arange(rows) // 10
    frame = plain(rows, rng, noise=0.3, shared=rng.normal(size=(rows, 5))[groups])
    return frame.assign(y=frame["y"] * rng.lognormal(0, 0.3, rows)[groups], customer=groups)


def dated(rows, rng, later):
    """Three years with seasons and growth, and then a month of the next half year."""
    days = np.sort(
        rng.integers(30, size=rows) + 1096 + 30 * rng.integers(6) if later else rng.integers(1096, size=rows)
    )
    dates, frame = pd.Timestamp("2021-01-01") + pd.to_timedelta(days, "D"), plain(rows, rng, noise=0.3)
    warmth = 10 - 8 * np.cos(days / 365.25 * 2 * np.pi) + rng.normal(0, 3, rows)
    return frame.assign(
        y=frame["y"] * np.exp(days / 365 * 0.03 + warmth / 50), day=dates, month=dates.month, warmth=warmth
    )


def capped(rows, rng, later):
    """The batches' targets are cut off in `alarms`, after any inflation."""
    frame = plain(rows, rng)
    return frame if later else frame.assign(y=frame["y"].clip(upper=CAP))


def classes(rows, rng, later):
    frame = plain(rows, rng)
    return frame.assign(y=np.where(frame["y"] > 3.5, "fraud", "ok"))


TABLES = {
    "claims": (claims, 4000, {}),
    "few rows": (claims, 300, {}),
    "noisy": (lambda rows, rng, _: plain(rows, rng, noise=1.0), 4000, {}),
    "either sign": (lambda rows, rng, _: plain(rows, rng).eval("y = log(y)"), 4000, {}),
    "300 columns": (
        lambda rows, rng, _: plain(rows, rng, 299),
        2000,
        {"space": BOOSTED | {"regressor": ["ridge_log"]}},
    ),
    "weights": (weighted, 4000, {"weight": "w", "keep": ["shop"]}),
    "groups": (grouped, 4000, {"group": "customer"}),
    "dates": (dated, 4000, {"time_column": "day"}),
    "exposure": (policies, 10_000, {"exposure": "years"}),
    "cap": (capped, 4000, {"cap": CAP}),
    "weak model": (claims, 4000, {"space": BOOSTED | {"regressor": ["ridge_log"]}}),
    "classes": (
        classes,
        4000,
        {"space": {"pool": [BOOSTER], "bootstraps": [0], "population": [8], "generations": [2]}},
    ),
}


def fitted(frame, given):
    options = fit_options({"target": "y", "trials": 1, "jobs": 1, "cv": 3, "space": BOOSTED} | given)
    task, space, budget = set_up(load_dataset(frame, "y", options), options, time.monotonic(), options.held_share)
    with workers(task, space, options) as runner:
        outcome = build_model(task, runner, budget, run_search(task, space, runner, budget, options), None)
    return with_goal(outcome.model, options)


def alarms(model, frame):
    if model.about.get("cap") and "y" in frame:
        frame = frame.assign(y=frame["y"].clip(upper=CAP))
    return [check for check in check_batch(model, load_batch(model, frame, DataOptions()))[0] if check.alarm]


def main():
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--fits", type=int, default=4)
    parser.add_argument("--batches", type=int, default=10)
    parser.add_argument("--tables", nargs="+", default=list(TABLES), choices=list(TABLES))
    parser.add_argument("--format-1", action="store_true")
    arguments, results, causes = parser.parse_args(), {}, Counter()
    warnings.simplefilter("ignore")
    for name in arguments.tables:
        (make, rows, given), raised = TABLES[name], Counter()
        for seed in range(arguments.fits):
            rng = np.random.default_rng([seed, len(name)])
            model = fitted(make(rows, rng, False), given)
            if arguments.format_1:
                model = replace(model, about={key: at for key, at in model.about.items() if key != "reference"})
            for _ in range(arguments.batches):
                for size in SIZES:
                    found = alarms(model, make(size, rng, True))
                    raised[f"{size:,}"] += bool(found)
                    causes.update((name, seed, check.column, check.kind) for check in found)
                batch = make(2000, rng, True)
                if batch["y"].dtype.kind == "f":
                    raised["target x 1.2"] += bool(alarms(model, batch.assign(y=batch["y"] * 1.2)))
                found = alarms(model, batch.drop(columns="y").assign(mass=batch["mass"] * 2.2))
                raised["column x 2.2"] += any(check.column == "mass" for check in found)
        results[name] = {key: str(value) for key, value in raised.items()}
    print_table(f"Alarms in {arguments.fits * arguments.batches} batches", pd.DataFrame(results).T)
    print("\nFalse alarms by table, fit, column and kind:", *causes.items(), sep="\n")


if __name__ == "__main__":
    main()

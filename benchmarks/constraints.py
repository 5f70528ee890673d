"""Monotone constraints and reasons, on generated tables whose truth is monotone.

    python benchmarks/constraints.py [--tables 0 1 2] [--trials 12] [--keep FILE]

Each table has gaps, two categories, an exposure, and eight numbers of which four are constrained. The free and the
constrained search get the same number of trials. Monotone LightGBM's leaves and rounds are tuned by cross-validation.
With --keep, results are added to that file and printed with those in it, so that the work can be done in pieces.
"""

import argparse
import math
import time
import warnings
from pathlib import Path

import lightgbm
import numpy as np
import pandas as pd
from common import geometric_mean, print_table, with_categories
from threadpoolctl import threadpool_limits

from tailwise import TailwiseWarning
from tailwise.data.loading import load_dataset
from tailwise.evaluation.monotonicity import PAIRS_OF_A_ROW, violations
from tailwise.jobs.options import fit_options
from tailwise.runtime.model import Model
from tailwise.search.finishing import Outcome, build_model
from tailwise.search.running import run_search
from tailwise.search.setup import set_up, workers

SIGNS = {"a": 1, "b": -1, "c": 1, "d": 1}
KINDS = ("sum", "product", "interacting", "claims")
ROWS, TEST_ROWS, PAIRS = 2000, 5000, 100_000
RISING = (np.tanh, lambda x: np.logaddexp(0, 2 * x) / 2, lambda x: 0.6 * x, lambda x: 1.2 * (x > 0.4), np.arcsinh)


def table(seed: int, rows: int) -> tuple[pd.DataFrame, np.ndarray, pd.DataFrame]:
    """The rows, their true means, and the terms that add up to their score."""
    rng, kind = np.random.default_rng(seed), KINDS[seed % len(KINDS)]
    shapes, sizes, zones = rng.permutation(len(RISING)), rng.uniform(0.6, 1.3, 4), rng.normal(0, 0.4, 12)
    X = pd.DataFrame(rng.normal(size=(rows, 8)) + 0.4 * rng.normal(size=(rows, 1)), columns=list("abcdefgh"))
    zone, fuel, years = rng.integers(12, size=rows), rng.integers(3, size=rows), rng.uniform(0.3, 1.5, rows)
    X[["b", "e"]] = X[["b", "e"]].mask(rng.random((rows, 2)) < 0.08)
    x = X.fillna(0)
    terms = {name: sign * sizes[at] * RISING[shapes[at]](x[name]) for at, (name, sign) in enumerate(SIGNS.items())}
    terms = pd.DataFrame(terms | {"e": 0.6 * np.sin(1.5 * x["e"]), "zone": zones[zone], "fuel": 0.4 * fuel})
    score = terms.sum(axis=1).to_numpy()
    if kind == "interacting":
        score = score + (np.tanh(x["a"]) * (1 + np.tanh(x["f"])) + 0.5 * x["e"] * x["f"]).to_numpy()
    mean = years * (score if kind in ("sum", "interacting") else 100 * np.exp(0.4 * score))
    if kind == "product":
        y = rng.gamma(12, mean / 12)
    elif kind == "claims":
        y = rng.gamma(4 * rng.poisson(mean / 60), 15)
    else:
        y = mean + 0.7 * np.sqrt(years) * rng.normal(size=rows)
    X = X.assign(zone=[f"zone {at}" for at in zone], fuel=np.array(["diesel", "gas", "petrol"])[fuel])
    return X.assign(years=years, y=y), mean, terms.mul(years, axis=0) - np.outer(years, terms.mean())


def searched(train: pd.DataFrame, trials: int, **given: object) -> Outcome:
    options = fit_options({"target": "y", "exposure": "years", "trials": trials, "cv": 3, "jobs": 1} | given)
    task, space, budget = set_up(load_dataset(train, "y", options), options, time.monotonic())
    with workers(task, space, options) as runner:
        return build_model(task, runner, budget, run_search(task, space, runner, budget, options, []), None)


def boosted(train: pd.DataFrame, test: pd.DataFrame) -> np.ndarray:
    X = with_categories(pd.concat([train, test]).drop(columns=["y", "years"]))
    rows = lightgbm.Dataset(X[: len(train)], train["y"] / train["years"], weight=train["years"], free_raw_data=False)
    usual = {"monotone_constraints": [SIGNS.get(name, 0) for name in X], "learning_rate": 0.06, "num_threads": 1}
    usual |= {"objective": "tweedie" if train["y"].min() >= 0 else "l2", "metric": "l2", "verbosity": -1}
    tried = []
    for params in (usual | {"num_leaves": leaves} for leaves in (5, 31)):
        stop = [lightgbm.early_stopping(30, verbose=False)]
        losses = lightgbm.cv(params, rows, 1000, nfold=3, stratified=False, callbacks=stop)["valid l2-mean"]
        tried.append((losses[-1], len(losses), params))
    _, rounds, params = min(tried, key=lambda at: at[0])
    return lightgbm.train(params, rows, rounds).predict(X[len(train) :]) * test["years"].to_numpy()


def crps(model: Model, test: pd.DataFrame) -> float:
    levels = np.arange(0.025, 1, 0.05)
    misses = test[["y"]].to_numpy() - model.predict(test, quantiles=levels).drop(columns="prediction").to_numpy()
    return float(np.mean(misses * (levels - (misses < 0))))


def reasons(model: Model, test: pd.DataFrame, terms: pd.DataFrame | None, rows: int) -> dict[str, float]:
    """Processor time, of a model that has not been asked before."""
    marks = [time.process_time()]
    for some in (test[:1], test[1:2], test[:rows]):
        answer = model.predict(some, reasons=3)
        marks.append(time.process_time())
    first, one, many = np.diff(marks)
    found = {"first row, s": first, "one row, ms": 1000 * one, "10,000 rows, s": many * 10_000 / rows}
    if terms is not None:
        true = terms.reindex(columns=test.columns, fill_value=0.0)
        told = [
            (effect, true.at[row, name])
            for rank in (1, 2, 3)
            for row, name, effect in answer[[f"reason_{rank}", f"reason_{rank}_effect"]].itertuples()
        ]
        found["correlation"] = np.corrcoef(np.transpose(told))[0, 1]
    return found


def measure(seed: int, trials: int, explained: int) -> dict[str, object]:
    frame, mean, terms = table(seed, ROWS + TEST_ROWS)
    train, test, kind = frame[:ROWS], frame[ROWS:], KINDS[seed % len(KINDS)]
    free, bound = searched(train, trials).model, searched(train, trials, monotone=SIGNS).model
    answers = [model.predict(test)["prediction"] for model in (bound, free)] + [boosted(train, test), mean[ROWS:]]
    own, unbound, rival, truth = (np.mean(np.square(test["y"] - answer)) for answer in answers)
    rows, X = math.ceil(PAIRS / len(SIGNS) / PAIRS_OF_A_ROW), bound.schema.matrix(test)
    return {
        "table": f"{seed}, {kind}",
        "violations": sum(violations(bound, X, name, sign, rows, seed) for name, sign in SIGNS.items()),
        "MSE / free": own / unbound,
        "MSE / LightGBM": own / rival,
        "truth / LightGBM": truth / rival,
        "CRPS / free": crps(bound, test) / crps(free, test),
    } | reasons(free, test, terms if kind == "sum" else None, explained)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--tables", type=int, nargs="+", default=range(10), metavar="SEED")
    parser.add_argument("--trials", type=int, default=12)
    parser.add_argument("--explained", type=int, default=500, help="the rows whose time is scaled to 10,000")
    parser.add_argument("--keep", type=Path, metavar="FILE")
    given = parser.parse_args()
    with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=TailwiseWarning):
        found = pd.DataFrame([measure(seed, given.trials, given.explained) for seed in given.tables])
    if given.keep:
        found = pd.concat([*([pd.read_csv(given.keep)] if given.keep.exists() else []), found])
        found.to_csv(given.keep, index=False)
    found = found.set_index("table")
    found.loc["geometric mean"] = found.drop(columns="violations").apply(geometric_mean)
    print_table("Constraints and reasons", found)


if __name__ == "__main__":
    main()

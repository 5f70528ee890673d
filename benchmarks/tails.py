"""Far quantiles, layers, caps and totals on generated tables, against the laws that made them."""

import argparse
import time
from typing import Any

import numpy as np
import pandas as pd
from scipy import stats

from tailwise.data.loading import load_dataset
from tailwise.evaluation.totals import totals
from tailwise.jobs.options import fit_options
from tailwise.runtime.model import RegressionModel
from tailwise.search.finishing import build_model
from tailwise.search.running import run_search
from tailwise.search.setup import set_up, workers

KINDS = ("lognormal", "pareto", "tweedie", "count", "share")
SPACE = {"regressor": ["tweedie_glm", "lightgbm_tweedie"], "max_bins": [1], "focus": [0]}
QUICK = SPACE | {"regressor": [{"name": "booster", "base": "lightgbm_tweedie", "params": {"rate": 0.15}}]}
LEVELS = (0.999, 0.9999)


class Tweedie:
    """A Poisson count of gamma sizes."""

    def __init__(self, events: np.ndarray, size: np.ndarray) -> None:
        self.events, self.size, self.counts = events, size, np.arange(1, 25)[:, None]

    def rvs(self, random_state: np.random.Generator) -> np.ndarray:
        return random_state.gamma(2 * random_state.poisson(self.events), self.size / 2)

    def mean(self) -> np.ndarray:
        return self.events * self.size

    def sf(self, value: Any) -> np.ndarray:
        chances = stats.poisson.pmf(self.counts, self.events)
        return (chances * stats.gamma.sf(value, 2 * self.counts, scale=self.size / 2)).sum(axis=0)

    def ppf(self, level: float) -> np.ndarray:
        low, high = np.zeros(len(self.size)), 100 * self.size
        for _ in range(16):
            under = self.sf(middle := (low + high) / 2) > 1 - level
            low, high = np.where(under, middle, low), np.where(under, high, middle)
        return high


def table(kind: str, rows: int, rng: np.random.Generator) -> tuple[pd.DataFrame, Any]:
    X = pd.DataFrame(rng.normal(size=(rows, 5)), columns=list("abcde"))
    level = np.exp(0.5 * X["a"] + 0.3 * (X["b"] > 0) + 0.2 * X["c"].abs()).to_numpy()
    law = {
        "lognormal": stats.lognorm(1, scale=100 * level),
        "pareto": stats.genpareto(0.4, scale=100 * level),
        "tweedie": Tweedie(0.2 * level, 1000 * np.exp(0.3 * X["d"].to_numpy())),
        "count": stats.nbinom(3, 3 / (3 + level)),
        "share": stats.beta(level, 4),
    }[kind]
    return X.assign(y=1.0 * law.rvs(random_state=rng)), law


def fit(rows: pd.DataFrame, space: dict[str, Any], **more: Any) -> RegressionModel:
    trials = 3 if len(space["regressor"]) > 1 else 1
    settings = {"target": "y", "task": "regression", "trials": trials, "cv": 3, "jobs": 1, "literal": True}
    options = fit_options(settings | {"space": space} | more)
    task, designs, budget = set_up(load_dataset(rows, "y", options), options, time.monotonic())
    with workers(task, designs, options) as runner:
        model = build_model(task, runner, budget, run_search(task, designs, runner, budget, options), None).model
    assert isinstance(model, RegressionModel)
    return model


def tail_errors(kind: str, seed: int) -> dict[str, Any]:
    rng = np.random.default_rng(seed)
    (train, _), (new, law) = table(kind, 5000, rng), table(kind, 1000, rng)
    low, high, cap = np.quantile(train["y"], [0.99, 0.999, 0.95], method="lower")
    answer = fit(train, SPACE).predict(new, quantiles=LEVELS, layers=[f"{low}:{high}"])
    errors = {f"quantile {at}": np.median(np.abs(answer[f"quantile_{at}"] / law.ppf(at) - 1)) for at in LEVELS}
    steps = np.linspace(low, high, 41)[1::2]
    errors["layer"] = answer.iloc[:, -1].sum() / ((high - low) * np.mean([law.sf(at).sum() for at in steps])) - 1
    uncapped = fit(train.assign(y=train["y"].clip(upper=cap)), SPACE, cap=cap).predict(new)["prediction"].sum()
    errors["total with --cap"] = uncapped / law.mean().sum() - 1
    errors["total as recorded"] = train["y"].clip(upper=cap).sum() / train["y"].sum() - 1
    return {"kind": kind} | errors


def covered(kind: str, seed: int) -> dict[str, Any]:
    """One book, under a model of its own, so that the models' errors count too."""
    rng = np.random.default_rng(1000 + seed)
    (train, _), (book, _) = table(kind, 2000, rng), table(kind, (500, 2000, 8000)[seed % 3], rng)
    model, groups = fit(train, QUICK), [np.arange(len(book)), np.flatnonzero(book["a"] > 0.84)]
    found = totals(model, model.schema.matrix(book), groups, [0.05, 0.95])
    ends = [(*at["quantiles"].values(), book["y"].iloc[rows].sum()) for at, rows in zip(found, groups, strict=True)]
    whole, fifth = (low <= actual <= high for low, high, actual in ends)
    return {"kind": kind, "books": 1, "whole book": whole, "its riskiest fifth": fifth}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--seeds", type=int, default=5)
    parser.add_argument("--books", type=int, default=100)
    arguments = parser.parse_args()
    if arguments.seeds:
        errors = pd.DataFrame([tail_errors(kind, seed) for kind in KINDS for seed in range(arguments.seeds)])
        by_kind = errors.set_index("kind").abs().groupby("kind", sort=False)
        print("Median relative error", by_kind.median().round(3).to_string(), sep="\n")
        print("Worst", by_kind.max().round(3).to_string(), sep="\n", flush=True)
    if arguments.books:
        books = pd.DataFrame([covered(KINDS[seed % len(KINDS)], seed) for seed in range(arguments.books)])
        held = books.groupby("kind", sort=False).sum()
        print("Totals inside their 90 % interval", held.to_string(), held.sum().to_string(), sep="\n")


if __name__ == "__main__":
    main()

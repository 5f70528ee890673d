"""Reproduce Orhobor et al. (2023): plain, federated, best-layer and weighted ensembles, against resampling.

    python benchmarks/paper_regression.py DATA_FOLDER

It uses the `paper` preset on one 70/30 split a set. To stay well within an hour on two cores, forests have
`--trees` trees, XGBoost has one learning rate, and all sets but the paper's three all-numeric Branco sets
are cut to `--rows` rows and `--columns` evenly spaced columns.
"""

import itertools
import time
from collections.abc import Iterator
from typing import Any

import pandas as pd
from common import DataSet, data_sets, geometric_mean, parser, print_table

from tailwise.components.learners import CLASSIFIERS, REGRESSORS
from tailwise.data.arrays import dataset_from_arrays
from tailwise.data.splits import make_folds
from tailwise.ensembles.binned.layers import Cutter, Layer
from tailwise.ensembles.columns import Ensemble, fitted, leaves, refit
from tailwise.ensembles.task import regression_task
from tailwise.parts.encoded import NamedResampler
from tailwise.parts.problem import SEARCHED, Problem
from tailwise.parts.resources import Resources, running
from tailwise.parts.runner import Runner, Steps
from tailwise.resampling import RandomUnderSampler, SmoteR
from tailwise.runtime.graph import Node
from tailwise.runtime.model import RegressionModel
from tailwise.search.presets import REGRESSION

ALL_NUMERIC = ["branco_boston", "branco_bank8FM", "branco_cpuSm"]
OTHERS = ["a1", "a2", "a3", "a4", "a6", "a7", "Abalone", "Accel", "availPwr", "fuelCons", "heat", "maxTorque"]
SETS = [*ALL_NUMERIC, *(f"branco_{name}" for name in OTHERS), "qsar_thrombin", "yeast_4nqo"]
PAPER = {axis: next(iter(choices)) for axis, choices in REGRESSION.spaces["paper"].items()}
FEDERATED_BINS = 5
RESAMPLERS = {
    "SmoteR": [
        NamedResampler(f"{under}/{over}", SmoteR(threshold=0.7, over_percent=over, under_percent=under))
        for under, over in itertools.product((50, 100, 200, 300), (200, 500))
    ],
    "under-sampling": [NamedResampler("balance", RandomUnderSampler(threshold=0.7))],
}


def learners(trees: int) -> tuple[dict[str, Any], dict[str, Any]]:
    regressors = {
        "lasso": REGRESSORS["paper_lasso"].variant("lasso", penalties=20),
        "ridge": REGRESSORS["paper_ridge"],
        "forest": REGRESSORS["paper_random_forest"].variant("forest", trees=trees),
        "XGBoost": REGRESSORS["paper_xgboost"].variant("xgboost", rate=0.1, max_bin=64),
    }
    gates = {
        "forest": CLASSIFIERS["paper_random_forest"].variant("forest", trees=trees),
        "k-NN": CLASSIFIERS["paper_knn"],
        "tree": CLASSIFIERS["tree"],
        "naive Bayes": CLASSIFIERS["naive_bayes"],
    }
    return regressors, gates


class Study:
    """One data set and one part cache, over which every pairing is scored."""

    def __init__(self, data: DataSet, rows: int, columns: int) -> None:
        frame = data.frame(None if data.name in ALL_NUMERIC else rows)
        features = frame.drop(columns=data.target)
        features = features.iloc[:, :: -(-features.shape[1] // columns)]
        self.dataset = dataset_from_arrays(features, frame[data.target], task="regression")
        train, test = (part.index.to_numpy() for part in data.split(frame, seed=0))
        self.test = self.dataset.take(test)
        self.problem = Problem.of(self.dataset, make_folds(self.dataset.take(train), 5, 0), 0, train)
        self.task = regression_task(self.dataset, self.problem, "r2")

    def tested(self, root: Node) -> dict[str, float]:
        model = RegressionModel(self.dataset.schema, root, {})
        scores = self.task.models.test(model, self.test, self.task.models.answers(model, self.test.X))
        return {"r2": scores["r2"], "sera": scores["sera"]}

    def scored(self, runner: Runner, ensemble: Ensemble) -> dict[str, float]:
        nodes = runner.drive(refit(runner, ensemble.used, SEARCHED)).nodes
        return {"validation": ensemble.scores["r2"], **self.tested(ensemble.root(nodes))}

    def ensembles(self, runner: Runner, choices: dict[str, Any], weightings: dict[str, str]) -> Iterator[dict]:
        columns = runner.drive(self.task.columns.grow(runner, self.task.columns.design(PAPER | choices))).columns
        for method, weighting in weightings.items():
            ensemble = self.task.weights.weigh(
                columns, self.task.columns.design(PAPER | choices | {"weighting": weighting})
            )
            yield {"method": method, **self.scored(runner, ensemble)}

    def federated(self, runner: Runner, choices: dict[str, Any]) -> Steps[dict[str, float]]:
        design = self.task.columns.design(PAPER | choices | {"gate": "federated"})
        cutter, count = Cutter(lenient_refit=False), FEDERATED_BINS
        while (plan := (yield from Layer(design, count, cutter).plan(runner, SEARCHED))) is None:
            count -= 1
        yield list(leaves(plan))
        return self.tested(fitted(runner, plan))

    def results(self, runner: Runner, trees: int) -> Iterator[dict]:
        regressors, gates = learners(trees)
        both = {"weighted": "convex", "best layer": "best_layer"}
        for name, regressor in regressors.items():
            alone = {"regressor": regressor, "max_bins": 1}
            for row in self.ensembles(runner, alone, {"plain": "convex"}):
                yield row | {"regressor": name}
            scores = runner.drive(self.federated(runner, {"regressor": regressor, "classifier": gates["forest"]}))
            yield {"method": "federated", "regressor": name, "validation": 0.0, **scores}
            for bins, gate in itertools.product(("frequency", "kmeans"), gates):
                pairing = {"regressor": regressor, "classifier": gates[gate], "discretizer": bins}
                for row in self.ensembles(runner, pairing, both):
                    yield row | {"regressor": name, "variant": f"{bins} bins, {gate} gate"}
            for method, resamplers in RESAMPLERS.items():
                for resampler in resamplers:
                    for row in self.ensembles(runner, alone | {"resampler": resampler}, {method: "convex"}):
                        yield row | {"regressor": name, "variant": resampler.name}


def report(results: pd.DataFrame) -> None:
    def table(rows: pd.DataFrame, index: str, value: str, how: Any) -> pd.DataFrame:
        return rows.pivot_table(value, index, "regressor", how, sort=False)

    binned = results.method.isin(["weighted", "best layer"])
    three = results[results.set.isin(ALL_NUMERIC) & (binned | (results.method == "plain"))].fillna({"variant": "plain"})
    by = ["set", "regressor", "variant"]
    better = three.groupby(by, sort=False).r2.max().reset_index()
    print_table("All-numeric sets: mean test R², the better of the two answers", table(better, "variant", "r2", "mean"))
    weighted = three[three.method != "best layer"]
    print_table("All-numeric sets: mean test R², the weighted answer", table(weighted, "variant", "r2", "mean"))

    plain = results[results.method == "plain"].set_index(["set", "regressor"])
    results = results.join(plain[["r2", "sera"]].add_suffix("_plain"), on=["set", "regressor"])
    results = results.assign(gain=results.r2 - results.r2_plain, sera_ratio=results.sera / results.sera_plain)
    results["worse"] = results.gain < -0.001
    for how, column in (("validation", "validation"), ("the test rows", "r2")):
        chosen = results.loc[results.groupby(["set", "regressor", "method"], sort=False)[column].idxmax()]
        chosen = chosen[chosen.method != "plain"]
        title = f"Pairing or sampling rate chosen on {how}"
        print_table(f"{title}: mean gain in test R² over plain", table(chosen, "method", "gain", "mean"))
        print_table(f"{title}: median gain", table(chosen, "method", "gain", "median"))
        print_table(f"{title}: SERA against plain", table(chosen, "method", "sera_ratio", geometric_mean))
        print_table(f"{title}: sets worse than plain by over 0.001", table(chosen, "method", "worse", "sum"))
        if column == "validation":
            shown = pd.concat([plain.reset_index(), chosen[chosen.method == "weighted"]])
            by_set = shown.pivot_table("r2", "set", ["regressor", "method"], sort=False).sort_index(axis=1)
            print_table(f"{title}: test R² by set", by_set)


def main() -> None:
    arguments = parser(__doc__, SETS)
    arguments.add_argument("--trees", type=int, default=50)
    arguments.add_argument("--rows", type=int, default=1200)
    arguments.add_argument("--columns", type=int, default=256)
    arguments.add_argument("--save", help="a CSV file for every single result")
    options = arguments.parse_args()
    rows, start = [], time.monotonic()
    for data in data_sets(options.data, options.sets):
        study = Study(data, options.rows, options.columns)
        with running(study.problem, Resources()) as runner:
            rows += [row | {"set": data.name} for row in study.results(runner, options.trees)]
        print(f"{data.name}: done at {time.monotonic() - start:.0f} s", flush=True)
    results = pd.DataFrame(rows)
    if options.save:
        results.to_csv(options.save, index=False)
    report(results)


if __name__ == "__main__":
    main()

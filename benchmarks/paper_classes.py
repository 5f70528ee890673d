"""Reproduce Chawla and Sylvester's table: evolved weights against every baseline, on both pools.

    python benchmarks/paper_classes.py DATA_FOLDER

Each of ten stratified splits gives half of the rows to the members, a quarter to the weights and a quarter
to the test. Votes are hard, the class with the most weight wins, and 250 individuals evolve for 1000
generations. `--train` gives the members another share. Sets of more than `--rows` rows are
subsampled.
"""

import argparse
import time
from collections.abc import Iterator
from dataclasses import replace

import numpy as np
import pandas as pd
from common import DataSet, data_sets, parser, print_table
from sklearn.model_selection import train_test_split

from tailwise.data.arrays import dataset_from_arrays
from tailwise.ensembles.columns import stack
from tailwise.ensembles.evolved.voting import Vote, fit_vote
from tailwise.ensembles.task import Task, classification_task
from tailwise.parts.problem import Problem
from tailwise.parts.resources import Resources, running
from tailwise.search.presets import CLASSIFICATION

SETS = ["pima", "phoneme", "satimage", "covertype", "mammography"]
PAPER = {axis: next(iter(choices)) for axis, choices in CLASSIFICATION.spaces["paper"].items()}
POOLS = {"bootstrap": {"bootstraps": 10}, "SMOTE": {"balancing": "smote"}}
WEIGHTINGS = {
    "EVEN": "genetic",
    "F-weighted": "f_measure",
    "accuracy-weighted": "accuracy",
    "uniform": "uniform",
    "best member": "best_member",
    "ROC hull": "roc_hull",
}
THINNING = 0.8


def three_ways(y: np.ndarray, share: float, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """The members' rows, and then the others: the weights' half of them first, the test's half second."""
    train, others = train_test_split(np.arange(len(y)), train_size=share, random_state=seed, stratify=y)
    halves = train_test_split(others, train_size=len(others) // 2, random_state=seed, stratify=y[others])
    return train, np.concatenate(halves)


def score_split(task: Task, pool: str, columns: np.ndarray, y: np.ndarray, seed: int) -> Iterator[dict]:
    half = len(y) // 2
    seen = (columns[:, :half], y[:half], task.objective)

    def tested(method: str, vote: Vote) -> dict:
        f1 = task.objective.score(y[half:], *vote.predict(columns[:, half:]))
        return {"pool": pool, "method": method, "f1": f1, "kept": float(np.mean(vote.weights > 0))}

    for method, weighting in WEIGHTINGS.items():
        vote = fit_vote(*seen, task.columns.design(PAPER | {"weighting": weighting}).voting, seed=seed)
        yield tested(method, vote)
        if method == "EVEN":
            kept = vote.weights * (vote.weights >= THINNING * vote.weights.max())
            yield tested("thinned", replace(vote, weights=kept / kept.sum()))  # the paper's vote has nothing to retune


def results(data: DataSet, options: argparse.Namespace) -> Iterator[dict]:
    frame = data.frame(options.rows)
    dataset = dataset_from_arrays(frame.drop(columns=data.target), frame[data.target], task="classification")
    problem = Problem.of(dataset, [three_ways(dataset.y, options.train, seed) for seed in range(options.splits)], 0)
    task = classification_task(dataset, problem, "f1", data.positive)
    with running(problem, Resources()) as runner:
        for pool in options.pools:
            columns = stack(runner.drive(task.columns.grow(runner, task.columns.design(PAPER | POOLS[pool]))).columns)
            for split in range(options.splits):
                inside = task.rows.folds == split
                yield from score_split(task, pool, columns[:, inside], task.rows.y[inside], split)


def main() -> None:
    arguments = parser(__doc__, SETS)
    arguments.add_argument("--rows", type=int, default=12_000)
    arguments.add_argument("--splits", type=int, default=10)
    arguments.add_argument("--train", type=float, default=0.5, help="the share of the rows that fits the members")
    arguments.add_argument("--pools", nargs="+", choices=POOLS, default=list(POOLS))
    options = arguments.parse_args()
    rows, start = [], time.monotonic()
    for data in data_sets(options.data, options.sets):
        rows += [row | {"set": data.name} for row in results(data, options)]
        print(f"{data.name}: done at {time.monotonic() - start:.0f} s", flush=True)
    for pool, scores in pd.DataFrame(rows).groupby("pool", sort=False):
        for title, how in (("mean", "mean"), ("standard deviation of", "std")):
            print_table(f"{pool} pool: {title} test F1", scores.pivot_table("f1", "set", "method", how, sort=False))
        thinned = scores[scores.method == "thinned"].pivot_table("kept", "method", "set", sort=False)
        print_table(f"{pool} pool: share of members that thinning keeps", thinned)


if __name__ == "__main__":
    main()

"""Time the genetic search against the bare matrix products that it needs.

    python benchmarks/genetic.py

250 individuals evolve for 1000 generations over 120 members and 2,000 generated rows, on one thread. The
first line is the paper's method, whose ratio should be at most 5; the others are for information. No run
in that table stops early. A second table times the default settings, as the search uses them.
"""

import argparse
import time
from collections.abc import Callable
from dataclasses import replace

import numpy as np
from scipy.special import softmax
from threadpoolctl import threadpool_limits

from tailwise.ensembles.evolved.voting import cross_fit_vote, fit_vote
from tailwise.ensembles.evolved.weightings import Voting
from tailwise.metrics.class_objectives import class_objective

POPULATION, MEMBERS, ROWS = 250, 120, 2000
TARGET_RATIO = 5


def generate(members: int, rows: int, n_classes: int) -> tuple[np.ndarray, np.ndarray]:
    """Members of mixed skill whose errors are partly shared. Class 0 holds 90 % of the rows."""
    rng = np.random.default_rng(0)
    shares = np.array([0.9, *np.full(n_classes - 1, 0.1 / (n_classes - 1))])
    y = rng.choice(n_classes, size=rows, p=shares)
    signal = 2 * np.eye(n_classes)[y] + rng.normal(size=(rows, n_classes))
    columns = np.empty((members, rows, n_classes), dtype=np.float32)
    for column in columns:
        logits = rng.uniform(0.3, 2) * signal + rng.normal(size=signal.shape) + np.log(shares)
        column[:] = softmax(logits, axis=1)
    return columns, y


def seconds(work: Callable[..., object], *args: object, **kwargs: object) -> float:
    start = time.perf_counter()
    work(*args, **kwargs)
    return time.perf_counter() - start


def bare_products(generations: int) -> None:
    rng = np.random.default_rng(0)
    weights = rng.random((POPULATION, MEMBERS), dtype=np.float32)
    votes = rng.random((MEMBERS, ROWS), dtype=np.float32)
    product = np.empty((POPULATION, ROWS), dtype=np.float32)
    for _ in range(generations):
        np.matmul(weights, votes, out=product)


def time_the_paper(generations: int) -> None:
    columns, y = generate(MEMBERS, ROWS, 2)
    paper = Voting(hard=True, guard=False, tune=False, population=POPULATION, generations=generations)
    bare_products(10)
    bare = seconds(bare_products, generations)
    print(f"{generations} bare products: {bare:.2f} s. The target for the paper's F1 is {TARGET_RATIO}x.")
    cases = [(metric, paper) for metric in ("f1", "mcc", "balanced_accuracy", [[0, 1], [10, 0]])]
    soft = replace(paper, hard=False, tune=True)
    cases += [(metric, soft) for metric in ("f1", "roc_auc", "average_precision", "log_loss")]
    for metric, voting in cases:
        objective = class_objective(metric, 2, 1)
        taken = seconds(fit_vote, columns, y, objective, voting, seed=0)
        method = "the paper's vote" if voting is paper else "soft, tuned vote"
        print(f"{objective.name:<18} {method:<18} {taken:6.2f} s {taken / bare:5.1f}x")


def time_a_trial() -> None:
    print("\nOne trial with the default settings: a fit and five cross-fits over 60 members.")
    for metric, rows, n_classes in [("f1", 10_000, 2), ("macro_f1", 10_000, 5), ("f1", 200_000, 2)]:
        columns, y = generate(60, rows, n_classes)
        objective = class_objective(metric, n_classes, 1)
        taken = seconds(fit_vote, columns, y, objective, Voting(), seed=0)
        taken += seconds(cross_fit_vote, columns, y, np.arange(rows) % 5, objective, Voting(), seed=0)
        print(f"{metric:<9} {rows:>7,} rows, {n_classes} classes {taken:6.2f} s")


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__.splitlines()[0])
    parser.add_argument("--generations", type=int, default=1000, help="fewer make a quick probe")
    with threadpool_limits(1):
        time_the_paper(parser.parse_args().generations)
        time_a_trial()


if __name__ == "__main__":
    main()

"""What the part cache saves on a 4 x 4 grid of pairings, and whether a search ever fits a part twice.

    python benchmarks/part_cache.py

Each expert and each gate is used by four pairings, so 4 is the ceiling. The target is 3.3.
"""

import itertools
import time
from collections import Counter
from collections.abc import Iterable

from tailwise.data.loading import load_dataset
from tailwise.data.options import DataOptions
from tailwise.example import TARGET, synthetic_claims
from tailwise.parts.resources import Resources, running
from tailwise.search.finishing import build_model
from tailwise.search.options import SearchOptions
from tailwise.search.running import run_search
from tailwise.search.setup import set_up, workers

REGRESSORS = ["ridge", "random_forest", "extra_trees", "lightgbm"]
CLASSIFIERS = ["random_forest", "lightgbm", "logistic", "knn"]
DATASET = load_dataset(synthetic_claims(1500), TARGET, DataOptions())


def cpu_seconds(pairings: Iterable[tuple[str, str]]) -> float:
    """From a cold start, with binning, encoding and weighting included."""
    start = time.process_time()
    task, space, _ = set_up(DATASET, SearchOptions(cv=3), 0)
    with running(task.problem, Resources(1)) as runner:
        for regressor, classifier in pairings:
            choices = {"regressor": regressor, "classifier": classifier, "max_bins": 4, "patience": None}
            design = task.columns.design(space.choices(choices))
            task.weights.weigh(runner.drive(task.columns.grow(runner, design)).columns, design)
    return time.process_time() - start


def fits_in_a_search() -> Counter:
    options, fits = SearchOptions(time=15), Counter()
    task, space, budget = set_up(DATASET, options, time.monotonic(), holdout=0.2)
    with workers(task, space, options) as runner:
        collect = runner.executor.collect

        def counting(timeout: float) -> list:
            finished = collect(timeout)
            fits.update(part for part, _ in finished)
            return finished

        runner.executor.collect = counting
        build_model(task, runner, budget, run_search(task, space, runner, budget, options), None)
    return fits


if __name__ == "__main__":
    grid = list(itertools.product(REGRESSORS, CLASSIFIERS))
    cpu_seconds([("lightgbm", "logistic")])  # imports are no part of either figure
    cached, uncached = cpu_seconds(grid), sum(cpu_seconds([pairing]) for pairing in grid)
    print(
        f"16 pairings: {cached:.1f} s with the cache, {uncached:.1f} s without: {uncached / cached:.2f} times cheaper"
    )
    fits = fits_in_a_search()
    print(f"A 15 s search: {fits.total()} fits of {len(fits)} distinct parts")

"""Time SmoteR and SMOGN against the work that any such job must do.

    python benchmarks/resampling.py [--rows 28000] [--repeats 3]

The yardstick is the slower of one nearest-neighbour search over the rare rows and one default LightGBM fit.
Each time is the best of the repeats. The exit status is 1 if a resampler takes over three yardsticks.
Run it on an idle machine: LightGBM's threads slow down badly beside other work, which flatters the ratios.
"""

import argparse
import sys
import timeit
from collections.abc import Iterator
from functools import partial

import numpy as np
import pandas as pd
from lightgbm import LGBMRegressor
from sklearn.neighbors import NearestNeighbors
from sklearn.preprocessing import minmax_scale

from tailwise.metrics import Relevance
from tailwise.resampling import SMOGN, SmoteR

LIMIT = 3.0


def tables(rows: int) -> Iterator[tuple[str, pd.DataFrame, np.ndarray]]:
    rng = np.random.default_rng(0)

    def numbers(columns: int) -> pd.DataFrame:
        return pd.DataFrame(rng.normal(size=(rows, columns))).add_prefix("x")

    def long_tail(X: pd.DataFrame) -> np.ndarray:
        return np.exp(0.6 * X["x0"] + 0.4 * X["x1"] * X["x2"] + rng.normal(0, 0.5, rows)).to_numpy()

    for columns in (4, 20, 100):
        X = numbers(columns)
        yield f"{columns} numbers", X, long_tail(X)

    X = numbers(15)
    y = long_tail(X)
    X = X.mask(rng.random(X.shape) < 0.05)
    for levels in (2, 5, 12, 40, 300):
        X[f"c{levels}"] = pd.Categorical(rng.integers(levels, size=rows))
    yield "mixed, with gaps", X, y

    X = numbers(20)
    yield "mostly zeros", X, long_tail(X) * (rng.random(rows) < 0.24)


def search(points: np.ndarray) -> None:
    NearestNeighbors(n_neighbors=5).fit(points).kneighbors()


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--rows", type=int, default=28_000)
    parser.add_argument("--repeats", type=int, default=3)
    options = parser.parse_args()

    print(f"{'table':<18}{'rare':>6}{'search':>9}{'LightGBM':>10}{'SmoteR':>9}{'ratio':>7}{'SMOGN':>9}{'ratio':>7}")
    worst = 0.0
    for name, X, y in tables(options.rows):
        rare = Relevance().fit(y).is_rare(y)
        points = minmax_scale(pd.get_dummies(X[rare]).fillna(0).to_numpy(dtype=float))
        jobs = (
            partial(search, points),
            partial(LGBMRegressor(verbose=-1).fit, X, y),
            partial(SmoteR(random_state=0).fit_resample, X, y),
            partial(SMOGN(random_state=0).fit_resample, X, y),
        )
        knn, boost, smoter, smogn = (min(timeit.repeat(job, number=1, repeat=options.repeats)) for job in jobs)
        yardstick = max(knn, boost)
        worst = max(worst, smoter / yardstick, smogn / yardstick)
        print(
            f"{name:<18}{rare.sum():>6}{knn:>8.3f}s{boost:>9.3f}s"
            f"{smoter:>8.3f}s{smoter / yardstick:>7.2f}{smogn:>8.3f}s{smogn / yardstick:>7.2f}"
        )
    print(f"Worst ratio on {options.rows:,} rows: {worst:.2f} (limit {LIMIT:g}).")
    return 0 if worst <= LIMIT else 1


if __name__ == "__main__":
    sys.exit(main())

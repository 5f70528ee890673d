"""Ways to run trees, on a generated table: the library's own predictor, plain arrays, and Treelite.

pip install treelite && python benchmarks/trees.py
"""

import timeit
from collections.abc import Callable
from functools import partial

import lightgbm
import numpy as np
import pandas as pd
import treelite
import xgboost
from common import print_table
from sklearn.ensemble import RandomForestRegressor

from tailwise.components.learners.forests import export
from tailwise.runtime.learners.boosters import LightGBM, XGBoost


def main() -> None:
    rng = np.random.default_rng(0)
    Z = rng.normal(size=(10_000, 20)).astype(np.float32)
    X, y = Z[:3000], np.sin(Z[:3000, :6]).sum(axis=1) + rng.normal(size=3000)
    forest = RandomForestRegressor(100, min_samples_leaf=3, max_features=0.35).fit(X, y)
    light = lightgbm.train({"verbosity": -1, "learning_rate": 0.05}, lightgbm.Dataset(X, y), 300)
    extreme = xgboost.train({"eta": 0.08}, xgboost.DMatrix(X, y), 200)

    def lite(model: treelite.Model, dtype: type = np.float32) -> Callable:
        return lambda rows: treelite.gtil.predict(model, rows.astype(dtype), nthread=1 if len(rows) == 1 else -1)

    ways = {
        ("forest", "scikit-learn"): (export(forest.estimators_), forest.predict),
        ("forest", "Treelite"): (export(forest.estimators_), lite(treelite.sklearn.import_model(forest))),
        ("LightGBM", "Treelite"): (
            LightGBM(light.model_to_string().encode(), False),
            lite(treelite.frontend.from_lightgbm(light), np.float64),
        ),
        ("XGBoost", "Treelite"): (
            XGBoost(bytes(extreme.save_raw("ubj")), False),
            lite(treelite.frontend.from_xgboost(extreme)),
        ),
    }
    table = {}
    for name, (member, other) in ways.items():
        np.testing.assert_allclose(member.predict(Z[:200]).ravel(), other(Z[:200]).ravel(), atol=1e-4)
        table[name] = {}
        for label, rows, repeats in (("one row", Z[:1], 30), ("10,000 rows", Z, 2)):
            ours, theirs = (
                min(timeit.repeat(partial(way, rows), number=1, repeat=repeats)) for way in (member.predict, other)
            )
            table[name] |= {f"{label}, ours in ms": 1000 * ours, f"{label}, theirs over ours": theirs / ours}
    print_table("Trees", pd.DataFrame(table).T)


if __name__ == "__main__":
    main()

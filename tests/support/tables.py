"""Small generated tables, and small search spaces, that many tests use."""

import numpy as np
import pandas as pd

BOOSTER = {"name": "booster", "base": "lightgbm", "params": {"rate": 0.3, "rounds": 30}}
QUICK = {
    "regressor": ["ridge", BOOSTER],
    "classifier": ["logistic", "tree"],
    "discretizer": ["frequency", "kmeans"],
    "max_bins": [1, 2, 3],
}
QUICK_CLASSES = {"pool": ["linear", BOOSTER, "tree"], "bootstraps": [0], "population": [12], "generations": [8]}


def skewed(rows=300, seed=0):
    """Numbers alone, under a target with a long upper tail."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 4))
    return X, np.exp(X[:, 0] + 0.5 * X[:, 1] + 0.2 * rng.normal(size=rows))


def mixed(rows=300, seed=0):
    """Numbers, small and large categories, and gaps in all of them."""
    rng = np.random.default_rng(seed)
    X, y = skewed(rows, seed)
    colour = rng.choice(["red", "green", "blue"], rows)
    frame = pd.DataFrame(X, columns=list("abcd")).assign(colour=colour, shop=rng.integers(40, size=rows))
    frame["shop"] = "s" + frame["shop"].astype(str)
    for column in ("b", "colour", "shop"):
        frame[column] = frame[column].mask(rng.random(rows) < 0.1)
    return frame, y * np.where(colour == "red", 2, 1)


def rare_class(rows=400, seed=0, labels=("ok", "fraud")):
    """About one row in seven has the last label."""
    X, y = mixed(rows, seed)
    cuts = np.quantile(y, np.linspace(0, 0.86, len(labels))[1:])
    return X, np.array(labels)[np.searchsorted(cuts, y)]


def labelled(rows=300, seed=0):
    X, y = mixed(rows, seed)
    return X.assign(y=y)

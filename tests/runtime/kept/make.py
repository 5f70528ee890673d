"""Write tiny models that between them hold every stored type: `python make.py FORMAT NAME...`. None is rewritten."""

import json
import sys
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from searches import searched

from tailwise import AutoRegressor, BinnedRegressor, EvolvedClassifier
from tailwise.components.learners import CLASSIFIERS, REGRESSORS, kernel
from tailwise.data.loading import load_dataset
from tailwise.jobs.options import fit_options
from tailwise.runtime import storage
from tailwise.runtime.graph import walk
from tailwise.runtime.layers import Blend, Exposure, Fitted, Product, Weights
from tailwise.runtime.learners.members import Constant, Curve, Widened
from tailwise.runtime.shared import SharedMixture

SMALL = {
    "lightgbm": {"rounds": 3, "num_leaves": 4},
    "catboost": {"rounds": 3, "depth": 2},
    "xgboost": {"rounds": 3, "max_depth": 2},
    "random_forest": {"trees": 2, "leaf": 30},
    "mlp": {"hidden": (4,)},
    "svm": {"landmarks": 8},
    "kernel_ramps_log": {"pieces": 2},
    "logistic_tree": {"leaves": 2},
    "rules": {"most": 2},
}


def small(table, name):
    return table[name].variant(name, **SMALL.get(name, {}))


def generated(rows, seed):
    rng = np.random.default_rng(seed)
    size, days = rng.normal(size=rows).round(3), rng.integers(700, size=rows)
    X = pd.DataFrame(
        {
            "size": np.where(rng.random(rows) < 0.1, np.nan, size),
            "kind": rng.choice(["007", "van", "Zürich"], rows),
            "shop": [f"s{at}" for at in rng.integers(30, size=rows)],
            "day": (np.datetime64("2021-01-01") + days).astype(str),
            "remark": [" ".join(rng.choice(["big", "old", "red", "dent", "new", "rust"], 7)) for _ in range(rows)],
        }
    )
    return X, np.exp(size + days / 700 + (X["kind"] == "van") + 0.3 * rng.normal(size=rows)).round(2)


def evenly(roots):
    return Blend(roots, Weights(np.full(len(roots), 1 / len(roots))))


def regression():
    X, y = generated(420, 0)
    model = AutoRegressor(trials=1, cv=2, n_jobs=1).fit(X, y).model_
    names = ("lightgbm", "xgboost", "random_forest", "mlp", "kernel_ramps_log")
    designs = [{"regressor": small(REGRESSORS, name), "max_bins": 1} for name in names]
    designs += [{"classifier": "logistic", "max_bins": 3, "gate": "federated", "weighting": "dynamic"}]
    kernel._MOST_EXACT_ROWS, kernel._PATCH_ROWS, kernel._LANDMARKS = 20, 250, 5
    roots = [BinnedRegressor(**design, cv=2).fit(X, y).model_.root for design in designs]
    curve = Fitted([model.root], Curve(np.array([0.0, 10.0]), np.array([1.0, 8.0])))
    exposed = Product([curve, Exposure((), int(model.schema.starts[1]), "kind")])
    mean = evenly([model.root, exposed, Fitted((), Constant(np.ones(1))), *roots])
    place = replace(model.dial.place, inputs=[mean, model.dial.place.inputs[1]])
    return replace(model, root=mean, dial=replace(model.dial, place=place))


def classification():
    X, y = generated(90, 0)
    labels = np.where(y > np.quantile(y, 0.75), "large", "small")
    names = ("lightgbm", "xgboost", "naive_bayes", "knn", "svm", "kernel", "logistic_tree", "rules")
    pool = [small(CLASSIFIERS, name) for name in names]
    model = EvolvedClassifier(pool, weighting="uniform", cv=2).fit(X, labels).model_
    hard = EvolvedClassifier("stump", voting="hard", cv=2).fit(X, labels).model_.root
    stump = next(node for node in walk(hard) if isinstance(node, Fitted))
    widened = replace(stump, member=Widened(stump.member, np.arange(2), 2))
    return replace(model, root=evenly([model.root, hard, widened]))


def trend():
    """A line that is followed beyond the training rows, and a gap that one bin's expert never met."""
    X, _ = generated(200, 0)
    y = 10 + (3 * X["size"]).fillna(20)
    return (
        BinnedRegressor(small(REGRESSORS, "xgboost"), "logistic", discretizer=[25], max_bins=2, cv=2)
        .fit(X[["size"]], y)
        .model_
    )


def shared():
    """Shared gates of each kind, and CatBoost's trees."""
    X, y = generated(60, 0)
    trees, settings = small(REGRESSORS, "catboost"), {"balancing": "none", "max_bins": 2, "cv": 2}
    gates = ("grid_forest", "grid_boosted_stacked")
    estimators = [BinnedRegressor(trees, gate, **settings).fit(X, y) for gate in gates]
    layers = [node for at in estimators for node in walk(at.model_.root) if isinstance(node, SharedMixture)]
    assert len(layers) == len(gates)
    return replace(estimators[0].model_, root=evenly(layers))


def tails():
    """The distribution of whole amounts that are often 0, which reads a gate."""
    X, y = generated(400, 0)
    X, y = X[["size"]], (y * (X["size"].fillna(0) % 1 < 0.6) * np.where(np.arange(400) % 2, 1, 10)).round()
    space = {"regressor": ["ridge"], "classifier": ["grid_boosted"], "max_bins": [2], "balancing": ["none"]}
    return AutoRegressor(trials=1, space=space, cv=2, n_jobs=1).fit(X, y).model_


def compound():
    """A count of events and their sizes. The exposure is the column `years`."""
    X, y = generated(200, 0)
    frame = X[["size"]].assign(years=np.linspace(0.1, 1, 200), y=y * (np.arange(200) % 3 == 0))
    space = {"regressor": ["ridge"], "max_bins": [1]}
    options = fit_options({"target": "y", "exposure": "years", "trials": 1, "cv": 2, "jobs": 1, "space": space})
    return searched(load_dataset(frame, "y", options), options)[1].model


def monotone():
    """The same under a constraint, with a ladder of distributions."""
    X, y = generated(200, 0)
    frame = X[["size"]].assign(years=np.linspace(0.5, 1, 200), y=y * (np.arange(200) % 3 == 0))
    given = {"exposure": "years", "monotone": "size=+", "space": {"regressor": ["ridge"], "max_bins": [1]}}
    options = fit_options({"target": "y", "trials": 1, "cv": 2, "jobs": 1} | given)
    return searched(load_dataset(frame, "y", options), options)[1].model


def rates():
    """CatBoost's trees for three classes, and an operating curve."""
    X, y = generated(120, 0)
    labels = np.array(["small", "middling", "large"])[np.searchsorted(np.quantile(y, [0.5, 0.85]), y)]
    return EvolvedClassifier(small(CLASSIFIERS, "catboost"), cv=2).fit(X[["size"]], labels).model_


def sparse():
    """A linear model on the sparse encoding, of a number, a category and the n-grams of a text."""
    X, y = generated(120, 0)
    words = np.array(["hail", "flood", "fire", "theft", "glass"])[np.random.default_rng(0).integers(5, size=(120, 6))]
    X = X.assign(size=X["size"].where(y > np.quantile(y, 0.8), 0), note=list(map(" ".join, words)))
    return BinnedRegressor("ridge_sparse", max_bins=1, cv=2).fit(X, y + (words == "fire").any(axis=1)).model_


if __name__ == "__main__":
    rows = json.loads(generated(12, 1)[0].to_json(orient="records"))
    rows += [dict.fromkeys(rows[0]), rows[0] | {"kind": "unseen", "size": 1e9}]
    rows = [row | {"years": at / 4, "note": "fire and hail theft"[at:]} for at, row in enumerate(rows)]
    summaries = {"focus": 0.5, "quantiles": [0.5, 0.9999], "exceed": [2], "shortfall": [0.9], "layers": ["1:3"]}
    for make, params in (
        (regression, {"focus": 0.5, "quantiles": [0.9], "exceed": [9], "novelty": True}),
        (classification, {}),
        (trend, {}),
        (shared, {}),
        (sparse, {}),
        (tails, summaries),
        (compound, summaries),
        (monotone, summaries | {"reasons": 1}),
        (rates, {"base_rate": 0.05, "recall": 0.5}),
    ):
        if make.__name__ not in sys.argv[2:]:
            continue
        path = Path(__file__).with_name(f"{make.__name__}-{sys.argv[1]}.zip")
        path.touch(exist_ok=False)
        storage.save(model := make(), path)
        case = {"rows": rows, "params": params, "answer": model.predict(rows, **params).to_dict("list")}
        path.with_suffix(".json").write_text(json.dumps(case) + "\n")

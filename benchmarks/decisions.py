"""Thresholds, calibration and `base_rate` with few positives, on generated tables and 40,000 fresh rows.

    python benchmarks/decisions.py

The model is a logistic regression and LightGBM with convex weights. Each figure is a mean over the tables.
"""

import argparse
import contextlib
import warnings

import numpy as np
import pandas as pd
from common import print_table
from scipy.special import expit
from sklearn.metrics import f1_score, precision_recall_curve

from tailwise import EvolvedClassifier, InputError
from tailwise.ensembles.columns import stack

FRESH_ROWS = 40_000
POOL = ["logistic_ramps", "lightgbm"]


def table(rows: int, seed: int) -> tuple[np.ndarray, np.ndarray]:
    """About 4 % of the rows are positive."""
    rng = np.random.default_rng(seed)
    X = rng.normal(size=(rows, 6))
    return X, rng.random(rows) < expit(-6.5 + 2 * X[:, 0] + 1.3 * np.abs(X[:, 1]) + X[:, 2] * X[:, 3])


def peak(y: np.ndarray, chances: np.ndarray) -> float:
    precision, recall, cuts = precision_recall_curve(y, chances)
    return cuts[np.argmax((precision * recall / np.maximum(precision + recall, 1e-12))[:-1])]


def fitted(X: np.ndarray, y: np.ndarray, seed: int, **settings: object) -> EvolvedClassifier:
    return EvolvedClassifier(POOL, weighting="stacked", literal=True, random_state=seed, **settings).fit(X, y)


def measure(positives: int, seed: int, fresh: np.ndarray, truth: np.ndarray) -> dict[str, float]:
    X, y = table(25 * positives, seed)
    model, *repeats = (fitted(X, y, state) for state in range(3))
    chances = model.predict_proba(fresh)[:, 1]
    unseen = model.model_.decision.probabilities(np.tensordot(model.weights_, stack(model._columns), 1))[:, 1]
    cuts = {
        "F1 at the peak of the out-of-fold curve": peak(model._blender.rows.y, unseen),
        "F1 at the model's threshold": model.threshold_,
        "F1 at its mean over three sets of folds": np.mean([at.threshold_ for at in (model, *repeats)]),
        "F1 at the best threshold for the fresh rows": peak(truth, chances),
    }
    found = {name: f1_score(truth, chances >= cut) for name, cut in cuts.items()}
    found["Recall of 0.8 is missed by"] = abs(model.predict(fresh, recall=0.8)[truth].mean() - 0.8)
    with contextlib.suppress(InputError):
        found["Precision of 0.5 is missed by"] = abs(truth[model.predict(fresh, precision=0.5)].mean() - 0.5)
    for name, own in (("", model), (", after SMOTE", fitted(X, y, 0, balancing="smote", level="even"))):
        top = np.argsort(-(chances := own.predict_proba(fresh)[:, 1]))[: FRESH_ROWS // 100]
        found[f"Expected over observed in the top 1 %{name}"] = chances[top].sum() / truth[top].sum()
    kept = y | (np.arange(len(y)) % 20 == 0)
    count = fitted(X[kept], y[kept], 0).predict_proba(fresh, base_rate=truth.mean())[:, 1].sum()
    return found | {"From one negative in twenty, the count is off by a share of": abs(count / truth.sum() - 1)}


if __name__ == "__main__":
    arguments = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    arguments.add_argument("--tables", type=int, default=8)
    tables, new = arguments.parse_args().tables, table(FRESH_ROWS, seed=1000)
    warnings.simplefilter("ignore")
    means = {
        f"About {positives} positives": pd.DataFrame([measure(positives, seed, *new) for seed in range(tables)]).mean()
        for positives in (20, 150)
    }
    print_table("On fresh rows", pd.DataFrame(means))

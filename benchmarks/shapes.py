"""The default fit on ten generated shapes of table, against default LightGBM and cross-validated ridge.

    python benchmarks/shapes.py [--shapes NAME ...] [--time 30]

The error is the RMSE on fresh rows or, for classes, the log loss. Ridge, and for classes a logistic regression, gets
one-hot categories, standardised numbers with medians in their gaps, and tf-idf of words and pairs of words.
"""

import argparse
import time
import warnings
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import print_table, with_categories
from lightgbm import LGBMClassifier, LGBMRegressor
from scipy import sparse
from sklearn.compose import ColumnTransformer
from sklearn.feature_extraction.text import TfidfVectorizer
from sklearn.impute import SimpleImputer
from sklearn.linear_model import LogisticRegression, Ridge
from sklearn.metrics import log_loss, root_mean_squared_error
from sklearn.model_selection import GridSearchCV
from sklearn.pipeline import make_pipeline
from sklearn.preprocessing import OneHotEncoder, StandardScaler

from tailwise import AutoClassifier, AutoRegressor

FRESH = 4000
Rng = np.random.Generator


def numbers(rng: Rng, rows: int, columns: int) -> pd.DataFrame:
    return pd.DataFrame(rng.normal(size=(rows + FRESH, columns))).add_prefix("x")


def curved(X: pd.DataFrame) -> pd.Series:
    return X.x0 + np.sin(2 * X.x1) + X.x2 * (X.x3 > 0)


def sparse_rows(rng: Rng, rows: int = 20_000, columns: int = 3000, filled: float = 0.01) -> tuple[Any, Any]:
    X = sparse.random_array((rows + FRESH, columns), density=filled, format="csr", rng=rng)
    return X, X @ rng.normal(size=columns) + 0.5 * rng.normal(size=X.shape[0])


def many_levels(rng: Rng) -> tuple[Any, Any]:
    codes = {name: rng.integers(size, size=20_000 + FRESH) for name, size in (("shop", 4000), ("item", 1000))}
    X = numbers(rng, 20_000, 2).assign(**{name: np.char.add(name, at.astype(str)) for name, at in codes.items()})
    return X, X.x0 + sum(rng.normal(size=4000)[at] for at in codes.values()) + 0.5 * rng.normal(size=len(X))


def short_text(rng: Rng) -> tuple[Any, Any]:
    chances = 1 / np.arange(5, 2005)
    words = rng.choice(2000, (8000 + FRESH, 10), p=chances / chances.sum())
    effects = rng.normal(size=2000)[words]
    effects[:, 1:] *= np.where(words[:, :-1] == 0, -1, 1)  # the first word negates the next
    X = numbers(rng, 8000, 1).assign(note=[" ".join(f"w{word}" for word in row) for row in words])
    return X, X.x0 + effects.sum(axis=1) + rng.normal(size=len(X))


def very_wide(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 600, 5000)
    factors = rng.normal(size=(len(X), 10))
    X += 0.3 * factors @ rng.normal(size=(10, 5000))
    return X, factors.sum(axis=1) + X.x0 + rng.normal(size=len(X))


def long_and_thin(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 500_000, 4)
    return X, curved(X) + 0.3 * rng.normal(size=len(X))


def mostly_empty(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 10_000, 60)
    y = curved(X) + X.iloc[:, 4:24].sum(axis=1) / 2 + 0.3 * rng.normal(size=len(X))
    return X.mask(rng.random(X.shape) < 0.85), y


def mostly_noise(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 3000, 200)
    return X, 0.2 * curved(X) + rng.normal(size=len(X))


def exactly_linear(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 3000, 20)
    return X, X @ rng.normal(size=20) + 0.01 * rng.normal(size=len(X))


def tiny(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 40, 5)
    return X, X @ rng.normal(size=5) + rng.normal(size=len(X))


def many_classes(rng: Rng) -> tuple[Any, Any]:
    X = numbers(rng, 10_000, 20)
    logits = X.to_numpy() @ rng.normal(size=(20, 40)) + np.abs(X.to_numpy()[:, :3]) @ rng.normal(size=(3, 40))
    return X, np.char.add("class", (logits + rng.gumbel(size=logits.shape)).argmax(axis=1).astype(str))


SHAPES: dict[str, Callable[[Rng], tuple[Any, Any]]] = {
    shape.__name__: shape
    for shape in (
        *(sparse_rows, many_levels, short_text, very_wide, long_and_thin),
        *(mostly_empty, mostly_noise, exactly_linear, tiny, many_classes),
    )
}


def line(X: Any, classifies: bool) -> Any:
    penalties = np.geomspace(1e-3, 1e4, 8)
    model = GridSearchCV(Ridge(), {"alpha": penalties}, scoring="neg_mean_squared_error", cv=3)
    if classifies:
        model = GridSearchCV(LogisticRegression(max_iter=300), {"C": [0.1, 1, 10]}, scoring="neg_log_loss", cv=3)
    if sparse.issparse(X):
        return model
    numeric, texts = list(X.select_dtypes("number")), [name for name in X if name == "note"]
    steps = [("numbers", make_pipeline(SimpleImputer(strategy="median"), StandardScaler()), numeric)]
    steps += [("levels", OneHotEncoder(handle_unknown="ignore"), list(X.columns.difference(numeric + texts)))]
    steps += [(name, TfidfVectorizer(ngram_range=(1, 2), min_df=2), name) for name in texts]
    return make_pipeline(ColumnTransformer(steps), model)


def compare(name: str, seconds: float, seed: int) -> dict[str, float]:
    X, y = SHAPES[name](np.random.default_rng(seed))
    classifies, y = np.asarray(y).dtype.kind == "U", np.asarray(y)

    def error(model: Any, table: Any) -> float:
        model.fit(table[:-FRESH], y[:-FRESH])
        if classifies:
            return log_loss(y[-FRESH:], model.predict_proba(table[-FRESH:]), labels=model.classes_)
        return root_mean_squared_error(y[-FRESH:], model.predict(table[-FRESH:]))

    start = time.monotonic()
    found = {"tailwise": error((AutoClassifier if classifies else AutoRegressor)(time=seconds), X)}
    spent = time.monotonic() - start
    trees = (LGBMClassifier if classifies else LGBMRegressor)(verbose=-1)
    found["LightGBM"] = error(trees, sparse.csr_matrix(X) if sparse.issparse(X) else with_categories(X))
    found["ridge"] = error(line(X, classifies), X)
    return found | {"over the better": found["tailwise"] / min(found["LightGBM"], found["ridge"]), "seconds": spent}


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("--shapes", nargs="+", choices=SHAPES, default=list(SHAPES), metavar="NAME")
    parser.add_argument("--time", type=float, default=30)
    parser.add_argument("--seed", type=int, default=0)
    options = parser.parse_args()
    warnings.simplefilter("ignore")
    rows = {name: compare(name, options.time, options.seed) for name in options.shapes}
    print_table("Error on fresh rows", pd.DataFrame.from_dict(rows, orient="index"))

"""Time saved models in process. `serving.py` runs this, in each tool's own environment."""

import json
import statistics
import sys
import timeit
from collections.abc import Callable
from functools import partial

import pandas as pd


def tailwise(path: str) -> Callable:
    import mlflow

    return mlflow.pyfunc.load_model(path).predict


def autogluon(path: str) -> Callable:
    from autogluon.tabular import TabularPredictor

    predictor = TabularPredictor.load(path)
    predictor.persist(max_memory=None)
    return predictor.predict


def timed(predict: Callable, rows: pd.DataFrame) -> dict[str, float]:
    singles = [timeit.timeit(partial(predict, rows[at : at + 1]), number=1) for at in range(15)]
    batch = timeit.timeit(partial(predict, rows.sample(10_000, replace=True, random_state=0)), number=1)
    return {"one row, ms": 1000 * statistics.median(singles), "10,000 rows, s": batch}


if __name__ == "__main__":
    load = {"tailwise": tailwise, "autogluon": autogluon}[sys.argv[1]]
    cases = json.loads(sys.argv[2]).items()
    print(json.dumps({name: timed(load(model), pd.read_csv(rows)) for name, (model, rows) in cases}))

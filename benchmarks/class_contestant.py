"""Fit one tool for one score of classes, in the working folder and the tool's own environment.

`compare_classes.py` runs this. Classes are numbered from 0, and of two the positive one is 1.
"""

import argparse
import json
import os
import time
from collections.abc import Callable
from typing import Any

import numpy as np
import pandas as pd
from common import with_categories

Fit = Callable[[pd.DataFrame, pd.Series], Any]


def tailwise(job: argparse.Namespace) -> Fit:
    from tailwise import AutoClassifier

    def fit(X: pd.DataFrame, y: pd.Series) -> Any:
        positive = 1 if y.nunique() == 2 else None
        return AutoClassifier(metric=job.metric, positive=positive, time=job.time, random_state=job.seed).fit(X, y)

    return fit


def autogluon(job: argparse.Namespace) -> Fit:
    from autogluon.tabular import TabularPredictor

    def fit(X: pd.DataFrame, y: pd.Series) -> Any:
        kind, metric = "binary" if y.nunique() == 2 else "multiclass", job.metric.replace("macro_f1", "f1_macro")
        # By default it drops the classes that have under ten rows, which would cost it their scores.
        rare = {"label_count_threshold": 2}
        return TabularPredictor(y.name, kind, metric, path="predictor", verbosity=0, learner_kwargs=rare).fit(
            pd.concat([X, y], axis=1),
            time_limit=job.time,
            num_bag_folds=5,
            num_cpus=os.cpu_count(),
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )

    return fit


def lightgbm(job: argparse.Namespace) -> Fit:
    from lightgbm import LGBMClassifier
    from sklearn.pipeline import make_pipeline
    from sklearn.preprocessing import FunctionTransformer

    def fit(X: pd.DataFrame, y: pd.Series) -> Any:
        kinds = dict.fromkeys(with_categories(X).select_dtypes("category"), "category")
        return make_pipeline(FunctionTransformer(lambda rows: rows.astype(kinds)), LGBMClassifier(verbose=-1)).fit(X, y)

    return fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=lambda text: argparse.Namespace(**json.loads(text)))
    job = parser.parse_args().job
    train, test = pd.read_csv("train.csv"), pd.read_csv("test.csv")
    y = train.pop(job.target)
    # Imports come first, since no tool counts them against its budget.
    fit, start = {tool.__name__: tool for tool in (tailwise, autogluon, lightgbm)}[job.tool](job), time.monotonic()
    model = fit(train, y)
    seconds = time.monotonic() - start
    answers = pd.DataFrame(model.predict_proba(test)).reset_index(drop=True)
    answers.assign(prediction=np.asarray(model.predict(test)), seconds=seconds).to_csv("predictions.csv", index=False)


if __name__ == "__main__":
    main()

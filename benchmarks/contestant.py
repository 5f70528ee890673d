"""Fit one tool on one split, and write its test predictions. `compare.py` runs this, in the tool's own environment."""

import argparse
import json
import os
import tempfile
import time
from collections.abc import Callable
from pathlib import Path

import numpy as np
import pandas as pd
from common import with_categories

WEIGHT = "relevance_weight"
LEVELS = [0.01, 0.025, *(step / 20 for step in range(1, 20)), 0.975, 0.99]
TAIL_LEVELS = [0.95, 0.975, 0.99]
CHOICES = ("discretizer", "max_bins", "classifier", "regressor", "balancing")

Predict = Callable[[pd.DataFrame], dict]


def search_counts(trials: list) -> dict[str, float]:
    """The binned trials that the sampler chose, the fewest values that a choice had, and the layers' weight."""
    scored = [trial for trial in trials if trial.value is not None]
    binned = [trial for trial in scored if trial.params.get("max_bins", 1) > 1]
    blend = next((trial.user_attrs["weights"] for trial in scored if "blend" in trial.user_attrs), {})
    return {
        "binned trials": sum(trial.user_attrs["origin"] == "sampler" for trial in binned),
        "fewest values": min(len({trial.params[axis] for trial in binned}) for axis in CHOICES),
        "weight of layers": sum(weight for name, weight in blend.items() if not name.endswith(".layer_1")),
    }


def zero_chances(model: object, rows: pd.DataFrame, truth: pd.DataFrame) -> int:
    """How many rows passed a threshold that they had no chance to pass, of twenty up to the largest target."""
    y = truth.iloc[:, 0].to_numpy()
    thresholds = np.unique(np.nextafter(np.quantile(y, 1 - np.geomspace(0.5, 0.1 / len(y), 20)), -np.inf))
    answers = model.predict(rows, exceed=thresholds.tolist())
    chances = np.column_stack([column for name, column in answers.items() if name.startswith("exceed")])
    return int(((chances == 0) & (y[:, None] > thresholds)).any(axis=1).sum())


def tailwise(job: argparse.Namespace) -> Callable[..., Predict]:
    from tailwise import AutoClassifier, AutoRegressor

    def fit(X: pd.DataFrame, y: pd.Series, weight: pd.Series | None) -> Predict:
        settings = {"time": job.time, "random_state": job.seed, "literal": job.literal}
        settings |= {} if job.layers else {"space": {"max_bins": [1]}}
        if job.classes:
            classifier = AutoClassifier(positive=job.positive, **settings).fit(X, y)
            return lambda rows: {"prediction": classifier.predict(rows)}
        regressor = AutoRegressor(**settings).fit(X, y)

        def predict(rows: pd.DataFrame) -> dict:
            if job.keep:
                from tailwise.mlflow import save_model

                save_model(regressor, job.keep)
            return {
                **regressor.model_.predict(rows, quantiles=LEVELS),
                "zero chances": zero_chances(regressor.model_, rows, pd.read_csv(Path(job.folder, "truth.csv"))),
                "focused": regressor.predict(rows, focus=1),
                **search_counts(regressor.study_.trials),
            }

        return predict

    return fit


def autogluon(job: argparse.Namespace) -> Callable[..., Predict]:
    from autogluon.tabular import TabularPredictor

    def fit(X: pd.DataFrame, y: pd.Series, weight: pd.Series | None) -> Predict:
        kind, metric = {0: ("regression", "mse"), 2: ("binary", "f1")}.get(job.classes, ("multiclass", "f1_macro"))
        more = {} if weight is None else {"sample_weight": WEIGHT, "weight_evaluation": True}
        more |= {"positive_class": next(at for at in y if str(at) == job.positive)} if job.classes == 2 else {}
        if job.quantiles:
            kind, metric, more = "quantile", "pinball_loss", {"quantile_levels": LEVELS}
        predictor = TabularPredictor(y.name, kind, metric, path=job.scratch, verbosity=0, **more)
        predictor.fit(
            pd.concat([X, y, weight], axis=1),
            time_limit=job.time,
            num_bag_folds=5,
            num_cpus=os.cpu_count(),
            # On few cores, starting Ray for each model would take much of the budget.
            ag_args_ensemble={"fold_fitting_strategy": "sequential_local"},
        )

        def predict(rows: pd.DataFrame) -> dict:
            if job.keep:
                predictor.clone_for_deployment(job.keep)
            if job.quantiles:
                return dict(predictor.predict(rows).add_prefix("quantile_"))
            return {"prediction": predictor.predict(rows)}

        return predict

    return fit


def flaml(job: argparse.Namespace) -> Callable[..., Predict]:
    from flaml import AutoML

    def fit(X: pd.DataFrame, y: pd.Series, weight: pd.Series | None) -> Predict:
        model, more = AutoML(), {} if weight is None else {"sample_weight": weight.to_numpy()}
        metric = {0: "mse", 2: "f1"}.get(job.classes, "macro_f1")
        labels = (y.astype(str) == job.positive).astype(int) if job.classes == 2 else y
        task = "classification" if job.classes else "regression"
        model.fit(X, labels, task=task, metric=metric, time_budget=job.time, seed=job.seed, verbose=0, **more)
        names = {1: job.positive, 0: "other"} if job.classes == 2 else {}
        return lambda rows: {"prediction": [names.get(at, at) for at in model.predict(rows)]}

    return fit


def lightgbm(job: argparse.Namespace) -> Callable[..., Predict]:
    from lightgbm import LGBMClassifier, LGBMRegressor

    def fit(X: pd.DataFrame, y: pd.Series, weight: pd.Series | None) -> Predict:
        X = with_categories(X)
        models = {"prediction": (LGBMClassifier if job.classes else LGBMRegressor)(verbose=-1)}
        for level in [] if job.classes else TAIL_LEVELS:
            models[f"quantile_{level}"] = LGBMRegressor(objective="quantile", alpha=level, verbose=-1)
        for model in models.values():
            model.fit(X, y, sample_weight=weight)
        kinds = dict.fromkeys(X.select_dtypes("category"), "category")
        return lambda rows: {name: model.predict(rows.astype(kinds)) for name, model in models.items()}

    return fit


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("job", type=lambda text: argparse.Namespace(**json.loads(text)))
    job = parser.parse_args().job
    folder = Path(job.folder)
    train, test = pd.read_csv(folder / "train.csv"), pd.read_csv(folder / "test.csv")
    y, weight = train.pop(job.target), train.pop(WEIGHT) if WEIGHT in train else None
    # Imports come first, since no tool counts them against its budget.
    fit = {tool.__name__: tool for tool in (tailwise, autogluon, flaml, lightgbm)}[job.tool](job)
    with tempfile.TemporaryDirectory() as job.scratch:
        start = time.monotonic()
        predict = fit(train, y, weight)
        seconds = time.monotonic() - start
        pd.DataFrame(predict(test)).assign(seconds=seconds).to_csv(folder / "predictions.csv", index=False)


if __name__ == "__main__":
    main()

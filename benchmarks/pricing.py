"""Pricing: the main job against a Tweedie GLM and LightGBM's Tweedie objective, on 70/30 splits.

    python benchmarks/pricing.py DATA_FOLDER [--splits 5] [--time 60]

All three fit the rate with the exposure as a weight, where the set has one. The rivals are tuned by cross-validation
on the training rows: the GLM's penalty, and LightGBM's leaves and rounds. Deviance is of power 1.5, on the amounts,
and also in the actuary's form: on the rates, weighted by exposure.
"""

import contextlib
import tempfile

import lightgbm
import mlflow
import numpy as np
import pandas as pd
from common import data_sets, parser, print_table, with_categories
from sklearn.linear_model import TweedieRegressor
from sklearn.model_selection import KFold

import tailwise
from tailwise.metrics import tweedie_deviance

EXPOSURES = {"car_claims": "exposure", "injury_claims": None}
FOLDS = KFold(3, shuffle=True, random_state=0)


def glm(X: pd.DataFrame, rate: np.ndarray, weight: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    numbers = X.select_dtypes("number").columns
    Z, Z_new = (
        pd.get_dummies(at.assign(**(at[numbers] - X[numbers].mean()) / X[numbers].std())).to_numpy(float)
        for at in (X, new)
    )

    def fitted(penalty: float, rows: np.ndarray) -> TweedieRegressor:
        model = TweedieRegressor(power=1.5, alpha=penalty, link="log", solver="newton-cholesky")
        return model.fit(Z[rows], rate[rows], weight[rows])

    def loss(penalty: float) -> float:
        pairs = FOLDS.split(Z)
        return sum(
            tweedie_deviance(rate[b], fitted(penalty, a).predict(Z[b]), sample_weight=weight[b]) for a, b in pairs
        )

    return fitted(min((1e-3, 0.01, 0.1, 1, 10), key=loss), np.arange(len(Z))).predict(Z_new)


def boosted(X: pd.DataFrame, rate: np.ndarray, weight: np.ndarray, new: pd.DataFrame) -> np.ndarray:
    tried, table = [], lightgbm.Dataset(X, rate, weight=weight, free_raw_data=False)
    for leaves in (4, 31):
        settings = {"objective": "tweedie", "learning_rate": 0.05, "num_leaves": leaves, "verbose": -1}
        stop = lightgbm.early_stopping(30, verbose=False)
        losses = lightgbm.cv(settings, table, 1000, list(FOLDS.split(X)), callbacks=[stop])["valid tweedie-mean"]
        tried.append((losses[-1], len(losses), settings))
    _, rounds, settings = min(tried, key=lambda at: at[0])
    return lightgbm.train(settings, table, rounds).predict(new)


def main() -> None:
    arguments = parser(__doc__, ["car_claims"])
    arguments.add_argument("--splits", type=int, default=5)
    arguments.add_argument("--time", type=float, default=60)
    options = arguments.parse_args()
    for data in data_sets(options.data, options.sets):
        frame, exposure, rows = data.frame(), EXPOSURES.get(data.name), []
        units = frame[exposure] if exposure else pd.Series(1.0, frame.index)
        X = frame.drop(columns=[data.target, *filter(None, [exposure])])
        X = with_categories(X.assign(**{at: pd.to_datetime(X[at]).astype("int64") for at in X if at.endswith("Date")}))
        for seed in range(options.splits):
            train, test = data.split(frame, seed)
            y, e = test[data.target].to_numpy(), units[test.index].to_numpy()
            with tempfile.TemporaryDirectory() as folder, contextlib.chdir(folder):
                mlflow.set_tracking_uri(f"sqlite:///{folder}/mlflow.db")
                job = {"exposure": exposure, "metric": "tweedie", "time": options.time, "holdout": 0, "verbose": False}
                ours = mlflow.pyfunc.load_model(tailwise.fit(train, data.target, **job).model_uri).predict(test)
            weight = units[train.index].to_numpy()
            given = X.loc[train.index], train[data.target].to_numpy() / weight, weight, X.loc[test.index]
            answers = {
                "tailwise": ours["prediction"].to_numpy(),
                "GLM": glm(*given) * e,
                "LightGBM": boosted(*given) * e,
            }
            answers["one rate"] = e * train[data.target].sum() / weight.sum()
            for name, answer in answers.items():
                scores = {"deviance": tweedie_deviance(y, answer), "total over actual": answer.sum() / y.sum()}
                scores["deviance of rates"] = tweedie_deviance(y / e, answer / e, sample_weight=e)
                rows.append({"split": seed, "model": name, **scores})
        scores = pd.DataFrame(rows)
        for value in ("deviance", "deviance of rates", "total over actual"):
            table = scores.pivot_table(value, "split", "model", sort=False)
            table.loc["mean"] = table.mean()
            print_table(f"{data.name}: {value}", table)


if __name__ == "__main__":
    main()

"""Users' estimators that go wrong in each way. Workers import them from here."""

import ctypes
import os
import threading
import time
from pathlib import Path

import numpy as np
from sklearn.base import BaseEstimator, RegressorMixin


class Raises(RegressorMixin, BaseEstimator):
    def fit(self, X, y):
        raise ArithmeticError("the matrix is haunted")

    def predict(self, X):
        return np.zeros(len(X))


class Crashes(Raises):
    def fit(self, X, y):
        os._exit(7)


class Hangs(Raises):
    def fit(self, X, y):
        threading.Event().wait()


class PredictsNaN(Raises):
    def fit(self, X, y):
        print("a learner may print what it likes")
        return self

    def predict(self, X):
        return np.full(len(X), np.nan)


class Sluggish(RegressorMixin, BaseEstimator):
    """Right for `tables.skewed`, and slow to answer."""

    def fit(self, X, y):
        return self

    def predict(self, X):
        time.sleep(0.08)
        return np.exp(X[:, 0] + 0.5 * X[:, 1])


class HoldsTheInterpreter(Raises):
    def fit(self, X, y):
        Path(f"holding-{os.getpid()}").touch()
        ctypes.PyDLL(None).sleep(600)


class Devours(Raises):
    def fit(self, X, y):
        hoard = []
        for _ in range(100):
            hoard.append(np.ones(2_500_000))
            time.sleep(0.01)
        return self


class Gated(RegressorMixin, BaseEstimator):
    """Each fit leaves a file in `folder`, and then waits for as long as the folder holds one called `shut`."""

    def __init__(self, folder="."):
        self.folder = folder

    def fit(self, X, y):
        Path(self.folder, f"fit-{os.getppid()}-{time.time_ns()}").touch()
        while Path(self.folder, "shut").exists():
            time.sleep(0.05)
        self.mean_ = float(np.mean(y))
        return self

    def predict(self, X):
        return np.full(len(X), self.mean_)

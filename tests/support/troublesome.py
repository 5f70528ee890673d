"""Users' estimators that go wrong in each way. Workers import them from here."""

import os
import threading
import time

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

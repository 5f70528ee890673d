"""Users' estimators that go wrong in each way. Workers import them from here."""

import os
import threading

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

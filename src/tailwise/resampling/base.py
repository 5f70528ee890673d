"""What every resampler shares: checks at the door, relevance, and the two ways to call it."""

import warnings
from abc import ABC, abstractmethod
from dataclasses import KW_ONLY, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator, clone
from sklearn.utils import Tags

from tailwise.metrics.checks import as_vector
from tailwise.metrics.relevance import Relevance
from tailwise.resampling import columns
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError, TailwiseWarning


@dataclass(frozen=True)
class Sample:
    """The rows to take, by position, and any new rows with their targets and the rows that seeded them."""

    taken: Array
    new: tuple[Array, Array, Array] | None = None

    @property
    def origin(self) -> Array:
        return self.taken if self.new is None else np.r_[self.taken, self.new[2]]


@dataclass(eq=False, repr=False)
class Resampler(BaseEstimator, ABC):
    """Base class of the resamplers. A subclass adds its parameters as fields, and implements `_sample`."""

    relevance: Relevance | None = None
    _: KW_ONLY
    threshold: float | None = None
    random_state: Any = None

    def fit(self, X: Any, y: Any) -> Self:
        """Check the input and fit the relevance, without resampling."""
        self._fit(X, y)
        return self

    def fit_resample(self, X: Any, y: Any) -> tuple[Any, Any]:
        """Fit the relevance on `y` and resample. Use it on training rows only.

        Parameters
        ----------
        X : array-like or DataFrame of shape (n_samples, n_features)
            Numbers, categories, text and dates; cells may be missing.
        y : array-like of shape (n_samples,)
            The numeric target, matched to `X` by position.

        Returns
        -------
        X_new, y_new
            The original rows that stay, in order, and then the added ones, in the containers that were
            given and with a fresh index. Integer columns become floats if new values are not whole.
        """
        X, target = self._fit(X, y)
        matrix, categorical = self._encode(X)
        sample = self._draw(matrix, target, categorical, self.relevance_, _generator(self.random_state))
        self.origin_ = sample.origin
        if sample.new is None:
            return columns.take(X, sample.taken), columns.take(y, sample.taken)
        rows, targets, _ = sample.new
        return (
            columns.extend(X, sample.taken, rows, matrix, categorical),
            columns.extend_target(y, sample.taken, targets),
        )

    def resample_arrays(self, X: Array, y: Array, categorical: Array, seed: int) -> tuple[Array, Array, Array]:
        """Resample rows that are already encoded, leaving this object unchanged.

        Parameters
        ----------
        X : ndarray of shape (n_samples, n_features)
            Floats, with categories as codes and NaN for missing cells.
        y : ndarray of shape (n_samples,)
            The target, on which the relevance is fitted.
        categorical : ndarray of shape (n_features,)
            True for the columns that hold codes.
        seed : int
            Used in place of `random_state`.

        Returns
        -------
        X_new, y_new, origin : ndarray
            `origin` is the index of the row that each output row is, copies or was seeded by.
        """
        X, y = self._check(X, y)
        mask = columns.named_columns(X, categorical)
        sample = self._draw(X, y, mask, self._fit_relevance(y), np.random.default_rng(seed))
        if sample.new is None:
            return X[sample.taken], y[sample.taken], sample.origin
        rows, targets, _ = sample.new
        X_new = np.concatenate([X[sample.taken], rows], dtype=np.result_type(X.dtype, np.float32))
        return X_new, np.r_[y[sample.taken], targets], sample.origin

    def __sklearn_tags__(self) -> Tags:
        tags = super().__sklearn_tags__()
        tags.target_tags.required = True
        tags.input_tags.allow_nan = tags.input_tags.string = True
        return tags

    @abstractmethod
    def _check_parameters(self) -> None:
        """Raise InputError for a bad parameter of the subclass."""

    @abstractmethod
    def _sample(self, X: Array, y: Array, categorical: Array, relevance: Relevance, rng: np.random.Generator) -> Sample:
        """Resample checked rows, of which some are rare and some are not."""

    def _encode(self, X: Any) -> tuple[Array, Array]:
        """The features as `_sample` needs them. Resamplers that only select rows need none."""
        return np.empty((len(X), 0)), np.zeros(0, dtype=bool)

    def _rare(self, relevance: Relevance, y: Array) -> Array:
        """The rows that this resampler favours."""
        return relevance.is_rare(y)

    def _check(self, X: Any, y: Any) -> tuple[Any, Array]:
        self._check_parameters()
        if y is None:
            raise InputError(f"{type(self).__name__} requires y to be passed, but the target y is None.")
        X, target = columns.as_table(X), as_vector(y, "The target")
        if len(X) != len(target):
            raise InputError(f"X has {len(X)} rows but y has {len(target)}. Give one target for each row.")
        return X, target

    def _fit(self, X: Any, y: Any) -> tuple[Any, Array]:
        X, target = self._check(X, y)
        self.relevance_ = self._fit_relevance(target)
        self.n_features_in_ = X.shape[1]
        self.__dict__.pop("feature_names_in_", None)
        if isinstance(X, pd.DataFrame) and all(isinstance(name, str) for name in X.columns):
            self.feature_names_in_ = np.asarray(X.columns, dtype=object)
        return X, target

    def _fit_relevance(self, y: Array) -> Relevance | None:
        """Fit a copy of the relevance. A constant target has none."""
        if not isinstance(self.relevance, Relevance | None):
            raise InputError(f"relevance must be a Relevance or None; got {self.relevance!r}.")
        relevance = Relevance() if self.relevance is None else clone(self.relevance)
        if self.threshold is not None:
            relevance.set_params(threshold=self.threshold)
        return relevance.fit(y) if np.ptp(y) else None

    def _draw(
        self, X: Array, y: Array, categorical: Array, relevance: Relevance | None, rng: np.random.Generator
    ) -> Sample:
        if relevance is None:
            reason = "No rare region was found (the target is constant)."
        elif not (rare := self._rare(relevance, y)).any():
            reason = relevance.describe()
        elif rare.all():
            reason = "Every row is rare; raise the threshold, or give relevance points that leave some common."
        else:
            return self._sample(X, y, categorical, relevance, rng)
        warnings.warn(f"{type(self).__name__} left the data as it is. {reason}", TailwiseWarning, stacklevel=3)
        return Sample(np.arange(len(y)))


def _generator(random_state: Any) -> np.random.Generator:
    """None draws fresh entropy, so NumPy's global generator is never touched."""
    if isinstance(random_state, np.random.RandomState):
        random_state = random_state.randint(2**31 - 1)
    try:
        return np.random.default_rng(random_state)
    except (TypeError, ValueError):
        raise InputError(
            f"random_state must be None, a whole number from 0, or a NumPy generator; got {random_state!r}."
        ) from None

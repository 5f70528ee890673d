"""Fit parts, and turn any failure into that part's error."""

import time
import traceback
import warnings
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import sklearn

from tailwise.parts.encoded import EncodedFolds
from tailwise.parts.part import Part, PartError, Result
from tailwise.parts.problem import Problem
from tailwise.runtime.errors import InputError


class Fitter:
    def __init__(self, problem: Problem, memory: int | None = None, release: Callable[[], None] = lambda: None) -> None:
        self._folds = EncodedFolds(problem, memory, release)

    def __call__(self, part: Part) -> Result | PartError:
        start = time.perf_counter()
        try:
            # Rough fits, such as a capped number of iterations, are deliberate; the scores judge them.
            with warnings.catch_warnings(action="ignore"), sklearn.config_context(assume_finite=True):
                result = part.fit(self._folds)
            if not np.isfinite(result.predictions).all():
                raise InputError("it predicted values that are missing or infinite")
        except Exception as error:  # any learner can fail in any way, and only its own design should suffer
            cause = str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"
            return PartError(f"{part.title} failed: {cause}", traceback.format_exc())
        return replace(result, seconds=(time.perf_counter() - start) * part.pace.threads)

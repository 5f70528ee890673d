"""Fitted learners that another library runs. Each library is imported only by a model that needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ..arrays import Array
from ..sparse import for_library
from ..storage import stored

# Below this many rows, starting threads costs more than they save.
_ROWS_FOR_THREADS = 2000


def as_outputs(predicted: Any, binary: bool) -> Array:
    """A booster's answer as rows x outputs; for two classes it gives only the second one's probability."""
    predicted = np.asarray(predicted, dtype=np.float64)
    if binary:
        return np.column_stack([1 - predicted, predicted])
    return predicted.reshape(len(predicted), -1)


@stored
@dataclass(frozen=True, eq=False)
class LightGBM:
    file: bytes
    binary: bool

    @cached_property
    def _booster(self) -> Any:
        import lightgbm

        return lightgbm.Booster(model_str=self.file.decode())

    def predict(self, Z: Array) -> Array:
        threads = 1 if len(Z) < _ROWS_FOR_THREADS else 0
        return as_outputs(self._booster.predict(for_library(Z), num_threads=threads), self.binary)


@stored
@dataclass(frozen=True, eq=False)
class XGBoost:
    file: bytes
    binary: bool

    @cached_property
    def _booster(self) -> Any:
        import xgboost

        return xgboost.Booster({"nthread": 1}, model_file=bytearray(self.file))

    def predict(self, Z: Array) -> Array:
        return as_outputs(self._booster.inplace_predict(Z), self.binary)

"""Fitted learners that another library runs. Each library is imported only by a model that needs it."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError
from .storage import stored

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
        return as_outputs(self._booster.predict(Z, num_threads=threads), self.binary)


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


@stored
@dataclass(frozen=True, eq=False)
class Foreign:
    """A user's own scikit-learn estimator, saved through skops."""

    estimator: Any
    classifies: bool

    def predict(self, Z: Array) -> Array:
        method = self.estimator.predict_proba if self.classifies else self.estimator.predict
        return as_outputs(method(Z), binary=False)

    def to_dict(self) -> dict[str, Any]:
        import skops.io

        file = skops.io.dumps(self.estimator)
        types = skops.io.get_untrusted_types(data=file)
        return {"file": file, "types": types, "classifies": self.classifies}

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Foreign":
        import skops.io

        try:
            return cls(skops.io.loads(fields["file"], trusted=fields["types"]), fields["classifies"])
        except (ImportError, AttributeError) as error:
            raise InputError(
                f"This model holds a custom estimator that cannot be imported here ({error}). "
                f"Install the package that defines it: {', '.join(fields['types'])}."
            ) from error

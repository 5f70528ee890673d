"""A whole model: raw columns in, a frame of predictions out."""

from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

# The modules that define stored types are imported so that a saved file can name them.
from . import boosters, encoding, layers, trees  # noqa: F401
from .arrays import Array
from .decision import Decision
from .errors import InputError
from .graph import Node, evaluate
from .members import in_chunks
from .schema import Schema
from .storage import stored

stored(Schema)
stored(Decision)


@dataclass(frozen=True, eq=False)
class Model:
    """`about` says what the model was fitted for: at least its `target` and its `task`."""

    schema: Schema
    root: Node
    about: dict[str, Any]

    def outputs(self, X: Array) -> Array:
        """The graph's value on the schema's matrix."""
        # No rows in means no rows out, and the libraries below refuse an empty matrix.
        rows = X if len(X) else np.zeros((1, X.shape[1]))
        chunks = in_chunks(rows, min(100, X.shape[1]) + X.shape[1] // 8)
        return np.concatenate([evaluate(self.root, chunk) for chunk in chunks])[: len(X)]

    def predict(self, data: Any, **params: Any) -> pd.DataFrame:
        """A frame with `prediction` and any other outputs, on the index of `data` if it has one."""
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(self.answer(self.schema.matrix(data), **params), index=index)

    def answer(self, X: Array, **params: Any) -> dict[str, Array]:
        raise NotImplementedError


@stored
@dataclass(frozen=True, eq=False)
class RegressionModel(Model):
    def answer(self, X: Array, **params: Any) -> dict[str, Array]:
        if params:
            raise InputError(f"A regression model takes no {', '.join(params)}; leave it out.")
        return {"prediction": self.outputs(X)[:, 0]}


@stored
@dataclass(frozen=True, eq=False)
class ClassModel(Model):
    classes: list[Any]
    decision: Decision

    def probabilities(self, X: Array) -> Array:
        return self.decision.probabilities(self.outputs(X))

    def answer(self, X: Array, **params: Any) -> dict[str, Array]:
        threshold = params.get("threshold")
        if threshold is not None and not 0 <= threshold <= 1:
            raise InputError(f"threshold is a probability, from 0 to 1; got {threshold}.")
        probabilities = self.probabilities(X)
        answer = {"prediction": np.array(self.classes)[self.decision.choose(probabilities, threshold)]}
        return answer | {f"probability_{label}": probabilities[:, i] for i, label in enumerate(self.classes)}

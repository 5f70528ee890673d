"""A whole model: raw columns in, a frame of predictions out."""

from dataclasses import dataclass, field
from numbers import Real
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array
from .decision import Decision
from .domain import Domain
from .errors import InputError
from .graph import Node, evaluate
from .inputs.schema import Schema
from .layers import Exposure

# The modules that define stored types are imported so that a saved file can name them.
from .learners.members import in_chunks
from .spread import Spread
from .storage import stored

_LEAST_CHANCE = 1e-6

stored(Schema)
stored(Decision)


@dataclass(frozen=True, eq=False)
class Model:
    """`about` says what the model was fitted for: at least its `target` and its `task`."""

    schema: Schema
    root: Node
    about: dict[str, Any]
    domain: Domain | None = field(default=None, kw_only=True)

    @property
    def roots(self) -> list[Node]:
        return [self.root]

    def values(self, X: Array, *nodes: Node) -> list[Array]:
        """The values of `nodes` on the schema's matrix. What they share is computed once."""
        # No rows in means no rows out, and the libraries below refuse an empty matrix.
        rows = X if len(X) else np.zeros((1, X.shape[1]))
        found = []
        for chunk in in_chunks(rows, min(100, X.shape[1]) + X.shape[1] // 8):
            known: dict[Any, Array] = {}
            found.append([evaluate(node, chunk, known) for node in nodes])
        return [np.concatenate(chunks)[: len(X)] for chunks in zip(*found, strict=True)]

    def exposures(self, X: Array) -> Array | None:
        """What the model takes each row's amount to be in proportion to, which is what metrics of order need."""
        if (name := self.about.get("exposure")) is None:
            return None
        at, power = self.schema.sources.index(name), self.about.get("exposure_power", 1.0)
        return Exposure((), at, name, power, "exposure_power" in self.about).compute(X)[:, 0]

    def predict(self, data: Any, **params: Any) -> pd.DataFrame:
        """A frame with `prediction` and any other outputs, on the index of `data` if it has one."""
        if stray := set(params) - set(self.defaults()):
            raise InputError(f"This {self.about['task']} model takes no {', '.join(sorted(stray))}; leave it out.")
        index = data.index if isinstance(data, pd.DataFrame) else None
        return pd.DataFrame(self.answer(self.schema.matrix(data), **params), index=index)

    def defaults(self) -> dict[str, Any]:
        """The params that `predict` takes, each at the value that means "not asked for"."""
        return {} if self.domain is None else {"novelty": False}

    def answer(self, X: Array, **params: Any) -> dict[str, Array]:
        """The columns of `predict`, from the schema's matrix."""
        answer = self._answer(X, **params)
        if _switch("novelty", params) and self.domain is not None:
            answer["novelty"] = self.domain.novelty(X)
            answer["unfamiliar"] = answer["novelty"] > 1
        return answer

    def _answer(self, X: Array, **params: Any) -> dict[str, Array]:
        raise NotImplementedError


@stored
@dataclass(frozen=True, eq=False)
class Dial:
    """`place` gives the mean and scale that `spread` reads. `rare` is the prediction at focus 1.

    `pull` is a row's expected relevance over the average row's. Both are None for a target with no rare region.
    """

    place: Node
    spread: Spread
    rare: Node | None
    pull: Node | None
    default: float


@stored
@dataclass(frozen=True, eq=False)
class RegressionModel(Model):
    dial: Dial | None = None

    @property
    def roots(self) -> list[Node]:
        more = [] if self.dial is None else [self.dial.place, self.dial.rare]
        return [self.root, *(node for node in more if node is not None)]

    def defaults(self) -> dict[str, Any]:
        if self.dial is None:
            return super().defaults()
        return {"focus": self.dial.default, "quantiles": [], "exceed": [], "decompose": False} | super().defaults()

    def _answer(self, X: Array, **params: Any) -> dict[str, Array]:
        dial = self.dial
        if dial is None:
            return {"prediction": self.values(X, self.root)[0][:, 0]}
        focus = dial.default if params.get("focus") is None else params["focus"]
        if not isinstance(focus, Real) or not 0 <= float(focus) <= 1:
            raise InputError(f"focus must be a number from 0 to 1; got {focus!r}.")
        levels, limits = (_numbers(name, params.get(name)) for name in ("quantiles", "exceed"))
        if not all(0 < level < 1 for level in levels):
            raise InputError(f"quantiles must lie between 0 and 1, as 0.9 does; got {levels}.")

        if (decompose := _switch("decompose", params)) and not dial.spread.has_zero_bin:
            raise InputError("decompose needs a target whose least value is 0, in at least 5 % of the training rows.")

        focused = [dial.rare, dial.pull] if focus and dial.rare and dial.pull else []
        place, *others = self.values(X, dial.place if levels or limits or decompose else self.root, *focused)
        mean = place[:, 0]
        answer = {"prediction": lean(mean, *(at[:, 0] for at in others), focus=float(focus)) if others else mean}
        answer |= {f"quantile_{level:.15g}": dial.spread.quantile(place, level) for level in levels}
        answer |= {f"exceed_{limit:.15g}": dial.spread.exceed(place, limit) for limit in limits}
        if decompose:
            chance = np.maximum(dial.spread.exceed(place, 0.0), _LEAST_CHANCE)
            answer |= {"chance": chance, "size": mean / chance}
        if "exposure_power" in self.about and np.any(unexposed := self.exposures(X) == 0):
            certain = {f"exceed_{limit:.15g}": float(limit < 0) for limit in limits}
            answer = {name: np.where(unexposed, certain.get(name, 0.0), values) for name, values in answer.items()}
        return answer


def lean(mean: Array, rare: Array, pull: Array, *, focus: float) -> Array:
    """Under the weight (1 - focus) + focus * w, the best prediction is this mix of those at 0 and 1."""
    return mean + focus * pull / (1 - focus + focus * pull) * (rare - mean)


def _switch(name: str, params: dict[str, Any]) -> bool:
    if (given := params.get(name)) not in (None, True, False):
        raise InputError(f"{name} must be true or false; got {given!r}.")
    return bool(given)


def _numbers(name: str, given: Any) -> list[float]:
    try:
        numbers = np.asarray([] if given is None else given, dtype=float).ravel()
    except (TypeError, ValueError):
        numbers = np.array([np.nan])
    if not np.isfinite(numbers).all():
        raise InputError(f"{name} must be a list of finite numbers; got {given!r}.")
    return numbers.tolist()


@stored
@dataclass(frozen=True, eq=False)
class ClassModel(Model):
    classes: list[Any]
    decision: Decision

    def probabilities(self, X: Array) -> Array:
        return self.decision.probabilities(self.values(X, self.root)[0])

    def verdicts(self, X: Array, threshold: float | None = None) -> tuple[Array, Array]:
        """The probabilities, and the position of each row's class."""
        probabilities = self.probabilities(X)
        return probabilities, self.decision.choose(probabilities, threshold)

    def defaults(self) -> dict[str, Any]:
        return {"threshold": None} | super().defaults()

    def _answer(self, X: Array, **params: Any) -> dict[str, Array]:
        probabilities, chosen = self.verdicts(X, params.get("threshold"))
        answer = {"prediction": np.array(self.classes)[chosen]}
        return answer | {f"probability_{label}": probabilities[:, i] for i, label in enumerate(self.classes)}

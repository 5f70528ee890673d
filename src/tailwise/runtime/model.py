"""A whole model: raw columns in, a frame of predictions out."""

from collections.abc import Iterable
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from . import body, shared, sparse_encoding  # noqa: F401
from .about import About
from .arrays import Array
from .compound import Compound
from .decision import Decision
from .distribution import Distribution, in_parts, layer, shortfall
from .domain import Domain
from .errors import InputError
from .explained import Explained, with_reasons
from .graph import Node, evaluate
from .inputs.ranges import RangeCheck
from .inputs.schema import Schema
from .ladder import Ladder
from .layers import Exposure
from .learners import boosters, foreign, kernels, ordered, trees  # noqa: F401  (a saved file may name their types)
from .learners.members import in_chunks
from .params import (
    DECISION_PARAMS,
    DECOMPOSE,
    EXCEED,
    EXTRAPOLATE,
    FOCUS,
    LAYERS,
    NOVELTY,
    PARAMS,
    QUANTILES,
    REASONS,
    REASONS_FOR,
    SHORTFALL,
    THRESHOLD,
    Param,
    ends,
)
from .reasons import Reasons
from .sparse import SparseRows
from .spread import Spread
from .stakes import read_costs, stakes
from .storage import stored
from .tails import Tailed

_LEAST_CHANCE = 1e-6  # of a model of format 1, whose chance and mean may disagree
_SPARSE_WIDTH = 2000  # about the most that a row takes once it is encoded
_SUMMARIES = (QUANTILES, EXCEED, SHORTFALL, LAYERS, DECOMPOSE)

stored(Schema)
stored(Decision)


@dataclass(frozen=True, eq=False)
class Model:
    schema: Schema
    root: Node
    about: About
    domain: Domain | None = field(default=None, kw_only=True)

    def values(self, X: Array, *nodes: Node) -> list[Array]:
        """The values of `nodes` on the schema's matrix. What they share is computed once."""
        # No rows in means no rows out, and the libraries below refuse an empty matrix.
        rows = X if len(X) else np.zeros((1, X.shape[1]))
        found = []
        width = min(X.shape[1], _SPARSE_WIDTH) if isinstance(X, SparseRows) else X.shape[1]
        for chunk in in_chunks(rows, min(100, width) + width // 8):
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
        self.check_params(params)
        index = data.index if isinstance(data, pd.DataFrame) else None
        X = self.range_check(params.get("extrapolate")).passed(self.schema.matrix(data))
        return pd.DataFrame(self.answer(X, **params), index=index)

    def check_params(self, names: Iterable[str]) -> None:
        if stray := set(names) - set(self.defaults()):
            raise InputError(f"This {self.about['task']} model takes no {', '.join(sorted(stray))}; leave it out.")

    def range_check(self, extrapolate: Any = None) -> RangeCheck:
        """For one batch of new rows. Any exposure can be priced, so that column is not watched."""
        insists = extrapolate is not None and EXTRAPOLATE.read(extrapolate)
        return RangeCheck(self.schema, self.schema.names if insists else [self.about.get("exposure")])

    def defaults(self) -> dict[str, Any]:
        """The params that this model takes, each with its value when a request leaves it out."""
        own = _defaults(EXTRAPOLATE) if self.domain is None else _defaults(NOVELTY, EXTRAPOLATE)
        return own | (_defaults(REASONS, REASONS_FOR) if "background" in self.about else {})

    def answer(self, X: Array, **given: Any) -> dict[str, Array]:
        """The columns of `predict`, from the schema's matrix. A param that is None counts as left out."""
        params = self.defaults()
        params |= {name: PARAMS[name].read(given[name]) for name in params if given.get(name) is not None}
        answer = self._answer(X, params)
        if self.domain is not None and params["novelty"]:
            novelty = self.domain.novelty(X)
            answer |= _named(NOVELTY, params, [novelty, novelty > 1])
        if params.get("reasons") or params.get("reasons_for"):
            answer |= with_reasons(self, X, params, answer)
        return answer

    @cached_property
    def reasons(self) -> dict[str, Reasons]:
        """What earlier requests for reasons have prepared."""
        return {}

    def explained(self, params: dict[str, Any], answer: dict[str, Array]) -> Explained:
        """What the reasons add up to, unless a request names another output."""
        return Explained(["prediction"], np.zeros(len(answer["prediction"]), np.intp), not params.get("focus"))

    def _answer(self, X: Array, params: dict[str, Any]) -> dict[str, Array]:
        raise NotImplementedError


def _defaults(*params: Param) -> dict[str, Any]:
    return {param.name: param.default for param in params}


def _named(param: Param, params: dict[str, Any], columns: Iterable[Any]) -> dict[str, Any]:
    return dict(zip(param.columns(params[param.name]), columns, strict=True))


@stored
@dataclass(frozen=True, eq=False)
class Dial:
    """`place` gives what `spread` reads of each row. `rare` is the prediction at focus 1.

    `pull` is a row's expected relevance over the average row's. Both are None for a target with no rare region.
    """

    place: Node
    spread: Spread | Tailed | Compound | Ladder
    rare: Node | None
    pull: Node | None
    default: float


@stored
@dataclass(frozen=True, eq=False)
class RegressionModel(Model):
    dial: Dial | None = None

    def defaults(self) -> dict[str, Any]:
        if self.dial is None:
            return super().defaults()
        return {FOCUS.name: self.dial.default} | _defaults(*_SUMMARIES) | super().defaults()

    def distribution(self, X: Array, *nodes: Node) -> tuple[Distribution, list[Array]]:
        """The target's distribution for these rows, and from the same pass the values of `nodes`."""
        assert self.dial is not None
        place, *others = self.values(X, self.dial.place, *nodes)
        widens = self.domain is not None and len(X) and not isinstance(self.dial.spread, Spread | Ladder)
        return self.dial.spread.given(place, self.domain.novelty(X) if self.domain and widens else None), others

    def _answer(self, X: Array, params: dict[str, Any]) -> dict[str, Array]:
        dial = self.dial
        if dial is None:
            return {"prediction": self.values(X, self.root)[0][:, 0]}
        if params["decompose"] and not dial.spread.has_zero_bin:
            raise InputError("decompose needs a target whose least value is 0, in at least 5 % of the training rows.")
        focused = [dial.rare, dial.pull] if params["focus"] and dial.rare and dial.pull else []
        if any(params[param.name] for param in _SUMMARIES):
            distribution, (root, *others) = self.distribution(X, self.root, *focused)
            least = _LEAST_CHANCE if isinstance(dial.spread, Spread) else 1e-300
            parts = [_summaries(part, params, least) for _, part in in_parts(distribution, len(X))]
            more = {name: np.concatenate([part[name] for part in parts]) for name in parts[0]}
        else:  # the point alone is quicker
            (root, *others), more = self.values(X, self.root, *focused), {}
        mean = root[:, 0]
        answer = {"prediction": lean(mean, *(at[:, 0] for at in others), focus=params["focus"]) if others else mean}
        answer |= more
        if "exposure_power" in self.about and np.any(unexposed := self.exposures(X) == 0):
            certain = _named(EXCEED, params, (float(limit < 0) for limit in params["exceed"]))
            certain |= _named(LAYERS, params, (np.clip(0, *at) - at[0] for at in map(ends, params["layers"])))
            answer = {name: np.where(unexposed, certain.get(name, 0.0), values) for name, values in answer.items()}
        return answer


def _summaries(distribution: Distribution, params: dict[str, Any], least_chance: float) -> dict[str, Array]:
    columns = _named(QUANTILES, params, map(distribution.quantile, params["quantiles"]))
    columns |= _named(EXCEED, params, map(distribution.exceed, params["exceed"]))
    columns |= _named(SHORTFALL, params, (shortfall(distribution, level) for level in params["shortfall"]))
    columns |= _named(LAYERS, params, (layer(distribution, *ends(text)) for text in params["layers"]))
    if params["decompose"]:
        chance = np.maximum(distribution.exceed(0.0), least_chance)
        columns |= _named(DECOMPOSE, params, [chance, distribution.mean / chance])
    return columns


def lean(mean: Array, rare: Array, pull: Array, *, focus: float) -> Array:
    """Under the weight (1 - focus) + focus * w, the best prediction is this mix of those at 0 and 1."""
    return mean + focus * pull / (1 - focus + focus * pull) * (rare - mean)


@stored
@dataclass(frozen=True, eq=False)
class ClassModel(Model):
    classes: list[Any]
    decision: Decision

    def probabilities(self, X: Array) -> Array:
        return self.decision.probabilities(self.values(X, self.root)[0])

    def classify(self, X: Array, threshold: float | None = None) -> tuple[Array, Array]:
        """The probabilities, and the position of each row's class."""
        probabilities = self.probabilities(X)
        return probabilities, self.decision.choose(probabilities, threshold)

    def defaults(self) -> dict[str, Any]:
        return _defaults(THRESHOLD, *DECISION_PARAMS if self.decision.curve else ()) | super().defaults()

    def predict(self, data: Any, **params: Any) -> pd.DataFrame:
        return super().predict(data, **params | read_costs(data, self.schema, params))

    def at_base_rate(self, base_rate: float | None) -> "ClassModel":
        return self if base_rate is None else replace(self, decision=self.decision.at_base_rate(base_rate))

    def answer(self, X: Array, **given: Any) -> dict[str, Array]:
        moved = self.at_base_rate(given.get("base_rate"))
        vars(moved)["reasons"] = self.reasons  # they are kept by their params, and so by the base rate
        return Model.answer(moved, X, **given)

    def decide(self, X: Array, params: dict[str, Any]) -> tuple[Array, Array, dict[str, Array]]:
        """As `classify`, by whichever rule the `params` give, and the columns that the rule adds to an answer."""
        rules = [name for name in ("threshold", "precision", "recall", "miss_cost") if params.get(name) is not None]
        if len(rules) > 1:
            raise InputError(f"{rules[0]} and {rules[1]} each decide which rows are flagged. Give one of them.")
        if (at_stake := stakes(X, self.schema, params)) is not None:
            probabilities = self.probabilities(X)
            chance = probabilities[:, self.decision.positive]
            saving = chance * at_stake[0] - (1 - chance) * at_stake[1]
            return probabilities, self.decision.flagging(probabilities, saving > 0), {"expected_saving": saving}
        if rules in ([], ["threshold"]):
            return *self.classify(X, params.get("threshold")), {}
        threshold = self.decision.threshold_for(params.get("precision"), params.get("recall"))
        return *self.classify(X, threshold), {"threshold": np.full(len(X), threshold)}

    def explained(self, params: dict[str, Any], answer: dict[str, Array]) -> Explained:
        """The probability of the positive class or, among more than two, of the predicted one."""
        names, chosen = [f"probability_{label}" for label in self.classes], answer["prediction"]
        if len(names) == 2:
            return Explained([names[self.decision.positive]], np.zeros(len(chosen), np.intp))
        return Explained(names, (chosen[:, None] == np.array(self.classes)).argmax(axis=1))

    def _answer(self, X: Array, params: dict[str, Any]) -> dict[str, Array]:
        probabilities, chosen, more = self.decide(X, params)
        answer = {"prediction": np.array(self.classes)[chosen]}
        return answer | {f"probability_{label}": probabilities[:, i] for i, label in enumerate(self.classes)} | more

"""What a learner is given, and what it gives back."""

import math
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from typing import Any, ClassVar

import numpy as np

from tailwise.components.gaps import Gaps
from tailwise.runtime.arrays import Array
from tailwise.runtime.encoding import Encoding
from tailwise.runtime.learners.members import Member

_FEW_CLASSES = 5
_FEWEST_UNITS_TO_SPLIT = 28
_AMPLE_ROWS_TO_STOP_ON = 40_000


@dataclass(frozen=True)
class Sources:
    """The matrix's column behind each encoded feature, and which of its `width` columns are categories.

    The slots of n-grams are not counted.
    """

    columns: Array
    categories: Array

    @property
    def width(self) -> int:
        return len(self.categories)


def signs_of(encoding: Encoding, signs: Array | None) -> Array | None:
    """The matrix's `signs` for the encoded features. An encoding keeps the order of every number."""
    if signs is None:
        return None
    return np.where(np.arange(len(encoding.sources)) < len(encoding.numbers), signs[encoding.sources], 0)


@dataclass(frozen=True)
class Pace:
    """The cores that a booster may use, and the seconds after which it must make do with the trees that it has."""

    threads: int = 1
    seconds: float = math.inf


@dataclass(frozen=True)
class Training:
    """Encoded rows. Classes are 0 to `classes - 1`, all present; `classes` is 0 for a number."""

    STOPPING_FOLDS: ClassVar[int] = 7

    Z: Array
    y: Array
    classes: int
    weight: Array | None
    units: Array  # rows of one unit (a group, or copies of one row) stay on one side of an inner split
    categorical: Array
    codes: Array
    seed: int
    rounds: int | None = None  # given, a booster trains this long on all rows and holds none back
    gaps: Gaps | None = None
    sources: Sources | None = None
    signs: Array | None = None  # for each feature, its monotone constraint on the target or on the last class, or 0
    pace: Pace = field(default_factory=Pace)
    binned: dict[Any, Any] | None = None  # where LightGBM may keep these very rows, once it has binned them

    @property
    def weights(self) -> Array:
        return np.ones(len(self.y)) if self.weight is None else self.weight

    def take(self, rows: Array) -> "Training":
        weight = None if self.weight is None else self.weight[rows]
        return replace(self, Z=self.Z[rows], y=self.y[rows], weight=weight, units=self.units[rows], binned=None)

    def widened(self, feature: Array) -> "Training":
        """With one more feature, last. Under constraints the answer must rise with it."""
        signs = None if self.signs is None else np.r_[self.signs, 1]
        Z = np.column_stack([self.Z, feature]).astype(self.Z.dtype)
        return replace(
            self, Z=Z, categorical=np.r_[self.categorical, False], codes=np.r_[self.codes, False], signs=signs
        )

    def thinned(self, most: int) -> "Training":
        """At most about `most` rows, with every class still among them."""
        if len(self.y) <= most:
            return self
        drawn = np.random.default_rng(self.seed).choice(len(self.y), most, replace=False)
        return self.take(np.union1d(drawn, np.unique(self.y, return_index=True)[1] if self.classes else drawn))

    def inner_folds(self, count: int) -> list[tuple[Array, Array]]:
        """Folds of these rows, stratified on the target, for a learner's own tuning."""
        return list(self._inner_folds(count))

    def _inner_folds(self, count: int) -> Iterator[tuple[Array, Array]]:
        _, first, unit_of_row = np.unique(self.units, return_index=True, return_inverse=True)
        if len(first) < 2:
            first = unit_of_row = np.arange(len(self.y))
        count = min(count, len(first))
        rng = np.random.default_rng(self.seed)
        ranks = np.empty(len(first), int)
        ranks[np.lexsort((rng.random(len(first)), self.y[first]))] = np.arange(len(first))
        folds = ((ranks + rng.integers(count)) % count)[unit_of_row]
        return ((np.flatnonzero(folds != fold), np.flatnonzero(folds == fold)) for fold in range(count))

    def stopping_split(self) -> tuple["Training", "Training"] | None:
        """Rows to fit and rows to stop on, or None where there are too few to spare any."""
        rows = self.stopping_rows()
        return None if rows is None else (self.take(rows[0]), self.take(rows[1]))

    def stopping_rows(self) -> tuple[Array, Array] | None:
        if len(self.y) > _AMPLE_ROWS_TO_STOP_ON * self.STOPPING_FOLDS and not self.classes:
            held = np.random.default_rng(self.seed).random(self.units.max() + 1) < _AMPLE_ROWS_TO_STOP_ON / len(self.y)
            if 0.5 < (held := held[self.units]).sum() / _AMPLE_ROWS_TO_STOP_ON < 2:
                return np.flatnonzero(~held), np.flatnonzero(held)
        if len(np.unique(self.units)) < _FEWEST_UNITS_TO_SPLIT:
            return None
        return next(self._inner_folds(self.STOPPING_FOLDS))


@dataclass(frozen=True)
class Trained:
    """`predict`, where given, agrees with the member's and is quicker while the library's model is at hand."""

    member: Member
    predict: Callable[[Array], Array] | None = None
    rounds: int | None = None
    is_cut_short: bool = False


@dataclass(frozen=True)
class Cost:
    """A rough model of one fit's seconds: `fixed + rate x (rows / 1000)^a x width^b x outputs^c`.

    Beyond a few classes, that is multiplied again by their number over the few, to `many_power`.
    """

    fixed: float
    rate: float
    rows_power: float = 1.0
    width_power: float = 1.0
    outputs_power: float = 0.0
    many_power: float = 0.0
    most_rows: float = math.inf

    def seconds(self, rows: int, width: int, classes: int) -> float:
        size = (min(rows, self.most_rows) / 1000) ** self.rows_power * width**self.width_power
        outputs = (classes if classes > 2 else 1) ** self.outputs_power * max(
            1, classes / _FEW_CLASSES
        ) ** self.many_power
        return (self.fixed + self.rate * size) * outputs


@dataclass(frozen=True)
class Learner:
    """A named preset. Within one search, its name and the `max_rows` that it learns from tell it apart.

    A regressor gets its target standardised or, if `positive`, as a distance from its short end with mean 1.
    With `raw_target`, it gets the target as it is.
    """

    name: str
    fit: Callable[..., Trained] = field(compare=False)
    view: str = field(compare=False)
    cost: Cost = field(compare=False)
    settings: Mapping[str, Any] = field(compare=False, default_factory=dict)
    positive: bool = field(compare=False, default=False)
    raw_target: bool = field(compare=False, default=False)
    max_rows: int | None = None

    @property
    def fits(self) -> list[Callable[..., Trained]]:
        """`fit`, and then the fits that it wraps."""
        return [self.fit, *(self.settings[key] for key in ("inner", "under") if key in self.settings)]

    @property
    def estimator(self) -> Any:
        """The user's own, or None for a built-in learner."""
        return self.settings.get("estimator")

    @property
    def label(self) -> str:
        return self.name if self.max_rows is None else f"{self.name} on {self.max_rows:,} rows"

    def variant(self, name: str, **settings: Any) -> "Learner":
        return replace(self, name=name, settings={**self.settings, **settings})

    def train(self, training: Training) -> Trained:
        trained = self.fit(training, **self.settings)
        filled = None if training.gaps is None else training.gaps.filling(trained.member, training.Z)
        if filled is None:
            return trained
        predict = trained.predict or trained.member.predict
        return replace(trained, member=filled, predict=lambda Z: predict(filled.fill(Z)))

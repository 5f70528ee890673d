"""From an ensemble's weighted vote to calibrated probabilities, and from those to a class."""

from dataclasses import asdict, dataclass
from typing import Any

import numpy as np

from .arrays import Array
from .params import THRESHOLD


@dataclass(frozen=True)
class Calibration:
    """Beta calibration for any number of classes.

    A class with the share `v` of the vote gets the logit
    `support * log(v + floor) - opposition * log(1 - v + floor) + offset`. The floor keeps votes of
    exactly 0 and 1 finite.
    """

    support: tuple[float, ...]
    opposition: tuple[float, ...]
    offset: tuple[float, ...]
    floor: float

    def __call__(self, votes: Array) -> Array:
        logits = np.log(votes + self.floor) * self.support - np.log(1 - votes + self.floor) * self.opposition
        logits += self.offset
        odds = np.exp(logits - logits.max(axis=1, keepdims=True))
        return odds / _row_sums(odds)


@dataclass(frozen=True)
class Decision:
    """How votes become probabilities and classes. Each row's answer is independent of the others.

    With a `threshold`, the `positive` class is chosen when its probability reaches it. With `gains`, the
    class with the highest expected gain is, where `gains[true][predicted]` values each outcome. With
    neither, as in `Decision(positive)`, the likeliest class is.
    """

    positive: int
    threshold: float | None = None
    gains: tuple[tuple[float, ...], ...] | None = None
    calibration: Calibration | None = None

    def probabilities(self, votes: Array) -> Array:
        """Probabilities, rows x classes, from the weighted vote for each class."""
        shares = np.maximum(np.asarray(votes, dtype=np.float64), np.finfo(np.float64).tiny)
        shares /= _row_sums(shares)
        return shares if self.calibration is None else self.calibration(shares)

    def choose(self, probabilities: Array, threshold: float | None = None) -> Array:
        """A class code for each row. A `threshold` given here replaces whatever rule was tuned."""
        threshold = self.threshold if threshold is None else THRESHOLD.read(threshold)
        if threshold is not None:
            reached = probabilities[:, self.positive] >= threshold
            others = np.where(np.arange(probabilities.shape[1]) == self.positive, -np.inf, probabilities)
            return np.where(reached, self.positive, others.argmax(axis=1))
        if self.gains is None:
            return probabilities.argmax(axis=1)
        # Not a matrix product, whose rounding depends on the size of the batch.
        expected = np.zeros(probabilities.shape)
        for true, gains in enumerate(self.gains):
            expected += probabilities[:, [true]] * gains
        return expected.argmax(axis=1)

    def to_dict(self) -> dict[str, Any]:
        return asdict(self)

    @classmethod
    def from_dict(cls, saved: dict[str, Any]) -> "Decision":
        gains, calibration = saved["gains"], saved["calibration"]
        if gains is not None:
            gains = tuple(tuple(row) for row in gains)
        if calibration is not None:
            per_class = {name: tuple(calibration[name]) for name in ("support", "opposition", "offset")}
            calibration = Calibration(**per_class, floor=calibration["floor"])
        return cls(saved["positive"], saved["threshold"], gains, calibration)


def _row_sums(values: Array) -> Array:
    """Sums taken class by class, so that their rounding does not depend on the array's shape or layout."""
    return sum(values.T[1:], start=values.T[0])[:, None]

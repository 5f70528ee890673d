"""From an ensemble's weighted vote to calibrated probabilities, and from those to a class."""

from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np

from .arrays import Array
from .errors import InputError
from .operating import OperatingCurve, from_log_odds, log_odds
from .params import BASE_RATE, PRECISION, RECALL, THRESHOLD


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
    neither, as in `Decision(positive)`, the likeliest class is. A finished model that is calibrated has a `curve`.
    """

    positive: int
    threshold: float | None = None
    gains: tuple[tuple[float, ...], ...] | None = None
    calibration: Calibration | None = None
    curve: OperatingCurve | None = None

    def probabilities(self, votes: Array) -> Array:
        """Probabilities, rows x classes, from the weighted vote for each class."""
        shares = np.maximum(np.asarray(votes, dtype=np.float64), np.finfo(np.float64).tiny)
        shares /= _row_sums(shares)
        return shares if self.calibration is None else self.calibration(shares)

    def choose(self, probabilities: Array, threshold: float | None = None) -> Array:
        """A class code for each row. A `threshold` given here replaces whatever rule was tuned."""
        threshold = self.threshold if threshold is None else THRESHOLD.read(threshold)
        if threshold is not None:
            return self.flagging(probabilities, probabilities[:, self.positive] >= threshold)
        if self.gains is None:
            return probabilities.argmax(axis=1)
        # Not a matrix product, whose rounding depends on the size of the batch.
        expected = np.zeros(probabilities.shape)
        for true, gains in enumerate(self.gains):
            expected += probabilities[:, [true]] * gains
        return expected.argmax(axis=1)

    def flagging(self, probabilities: Array, flagged: Array) -> Array:
        """The positive class for the `flagged` rows, and the likeliest other one for the rest."""
        others = np.where(np.arange(probabilities.shape[1]) == self.positive, -np.inf, probabilities)
        return np.where(flagged, self.positive, others.argmax(axis=1))

    def at_base_rate(self, base_rate: float) -> "Decision":
        """For rows of which this share is positive, and whose classes each look as they did in training."""
        curve, calibration = self._known_curve(), self.calibration
        assert calibration is not None
        moved = replace(curve, base_rate=BASE_RATE.read(base_rate))
        shift = log_odds(moved.base_rate) - log_odds(curve.base_rate)
        offset = tuple(value + shift * (at == self.positive) for at, value in enumerate(calibration.offset))
        stricter, threshold, gains = moved.demand - curve.demand + shift, self.threshold, self.gains
        if threshold is not None:
            threshold = from_log_odds(log_odds(threshold) + stricter)
        if gains is not None:
            own = tuple(float(gain * np.exp(-stricter)) for gain in gains[self.positive])
            gains = tuple(own if at == self.positive else row for at, row in enumerate(gains))
        return Decision(self.positive, threshold, gains, replace(calibration, offset=offset), moved)

    def threshold_for(self, precision: float | None, recall: float | None) -> float:
        if (precision is None) == (recall is None):
            raise InputError("A threshold follows from either precision or recall. Give one of them.")
        if precision is not None:
            return self._known_curve().for_precision(PRECISION.read(precision))
        return self._known_curve().for_recall(RECALL.read(recall))

    def _known_curve(self) -> OperatingCurve:
        if self.curve is None:
            raise InputError(
                "base_rate, precision and recall need a calibrated model, fitted by this release or a later "
                "one on rows of both kinds. Fit it again, with calibrate left on."
            )
        return self.curve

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
        if (curve := saved.get("curve")) is not None:
            points = {name: tuple(at) for name, at in curve.items() if name != "base_rate"}
            curve = OperatingCurve(curve["base_rate"], **points)
        return cls(saved["positive"], saved["threshold"], gains, calibration, curve)


def _row_sums(values: Array) -> Array:
    """Sums taken class by class, so that their rounding does not depend on the array's shape or layout."""
    return sum(values.T[1:], start=values.T[0])[:, None]

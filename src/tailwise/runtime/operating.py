"""What a classifier finds and raises falsely at each threshold, whatever the share of positives."""

from dataclasses import dataclass

import numpy as np

from .arrays import Array
from .errors import InputError

_LEAST_RECALL = 0.02  # The precision above this rests on too few rows to promise.


def log_odds(probability: float) -> float:
    inside = min(max(probability, 1e-300), 1 - 1e-16)
    return float(np.log(inside) - np.log1p(-inside))


def from_log_odds(logit: float) -> float:
    return float(np.exp(-np.logaddexp(0.0, -logit)))


@dataclass(frozen=True)
class OperatingCurve:
    """The probabilities hold where positives are `base_rate` of the rows.

    A row's evidence is its log odds less those of the base rate, and stays the same under any other. Flagging the rows
    whose evidence reaches each of the ascending `cuts` gives a `recall` and a rate of `false_alarms`. Where the base
    rate has the log odds `priors`, the model's metric is best at the evidence `demands`, give or take a constant.
    """

    base_rate: float
    cuts: tuple[float, ...]
    recall: tuple[float, ...]
    false_alarms: tuple[float, ...]
    priors: tuple[float, ...]
    demands: tuple[float, ...]

    @property
    def demand(self) -> float:
        return float(np.interp(log_odds(self.base_rate), self.priors, self.demands))

    @property
    def precision(self) -> Array:
        hits = self.base_rate * np.array(self.recall)
        return hits / np.maximum(hits + (1 - self.base_rate) * np.array(self.false_alarms), 1e-300)

    def for_recall(self, recall: float) -> float:
        """The highest threshold that finds this share of the positives."""
        return self._threshold(max(0, sum(found >= recall for found in self.recall) - 1))

    def for_precision(self, precision: float) -> float:
        """The lowest threshold at which this share of the flagged rows is positive."""
        known = self.precision[np.array(self.recall) >= _LEAST_RECALL]
        if not (known >= precision).any():
            raise InputError(
                f"No threshold gives a precision of {precision:g} at a base rate of {self.base_rate:.3g}. The most "
                f"that this model reaches is {known.max():.1%}, so ask for less."
            )
        return self._threshold(int((known >= precision).argmax()))

    def _threshold(self, cut: int) -> float:
        return from_log_odds(self.cuts[cut] + log_odds(self.base_rate)) if cut else 0.0

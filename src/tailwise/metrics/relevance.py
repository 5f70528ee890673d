"""How much each value of the target matters."""

from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator
from sklearn.utils.validation import check_is_fitted

from tailwise.metrics.boxplot import boxplot_points
from tailwise.metrics.checks import as_numbers, as_vector
from tailwise.metrics.curve import ROUNDING, interpolate, regions_above, user_points
from tailwise.metrics.density import SMALLEST_WEIGHT, density_points
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of, real_number
from tailwise.utils.wording import spoken

METHODS = ("boxplot", "adjusted", "density")
TAILS = ("both", "high", "low")
_SUMMARIES = ("has_rare", "rare_share", "mean_weight", "lowest", "median", "highest", "tolerance")


class Relevance(BaseEstimator):
    """A function phi from target values to [0, 1]: 0 for common values, 1 for the rare ones that matter.

    Fit it on training targets, then call it on any targets or predictions. Scores are comparable only
    under the same fitted relevance.

    Parameters
    ----------
    method : {"boxplot", "adjusted", "density"}, default="boxplot"
        "boxplot" rises from the median to the whisker on each side that has outliers. "adjusted" rises to
        the fences of a box plot corrected for skew. "density" is DenseWeight, scaled to at most 1.
    tail : {"both", "high", "low"}, default="both"
        The sides that may be relevant.
    points : sequence of (y, phi) or of (y, phi, slope), default=None
        Your own control points, by increasing y, in place of `method` and `tail`.
    threshold : float, default=0.8
        A value is rare when its phi reaches this.

    Attributes
    ----------
    control_points_ : ndarray of shape (n_points, 3)
        Rows of (y, phi, slope), which cubic Hermite segments join.
    has_rare_ : bool
        False when phi is 0 for every training target.
    rare_share_ : float
        The share of training targets that are rare.
    rare_regions_ : list of (float, float)
        The intervals of rare values. A tail's interval ends at infinity.
    rare_bounds_ : (float or None, float or None)
        Where the low rare region ends and the high one starts; None for a side without one.
    lowest_, median_, highest_ : float
        Of the training targets. The median parts the low side from the high.
    mean_weight_ : float
        The divisor that gives `weights` a training mean of 1.
    tolerance_ : float
        The largest useful error for utility-based metrics, where the curve's shape gives none.

    Examples
    --------
    >>> phi = Relevance().fit([1, 2, 3, 4, 5, 6, 7, 9, 12, 15, 22, 60])
    >>> phi([5, 15, 60]).round(2).tolist()
    [0.0, 0.57, 1.0]
    """

    def __init__(self, method: str = "boxplot", tail: str = "both", points: Any = None, threshold: float = 0.8) -> None:
        self.method = method
        self.tail = tail
        self.points = points
        self.threshold = threshold

    def fit(self, y: Any) -> Self:
        """Place the control points for the training targets `y`, each row counting once."""
        self._check_parameters()
        y = as_vector(y, "The target")
        span = np.ptp(y)
        if span == 0:
            raise InputError(
                f"The target is constant (every row is {y[0]:g}), so no value is rarer than another. "
                "Check that the right column is the target."
            )
        if self.points is not None:
            self.control_points_ = user_points(self.points)
        elif self.method == "density":
            self.control_points_ = density_points(y, self.tail)
        else:
            self.control_points_ = boxplot_points(y, self.tail, adjusted=self.method == "adjusted")

        phi = interpolate(self.control_points_, y)
        self.has_rare_ = bool(phi.any())
        self.rare_share_ = float(np.mean(phi >= self.threshold - ROUNDING))
        self.mean_weight_ = float(np.maximum(phi, SMALLEST_WEIGHT).mean())
        self.lowest_, self.median_, self.highest_ = float(y.min()), float(np.median(y)), float(y.max())
        spread = span * np.std(np.abs(y - y.mean()) / span, ddof=1)
        self.tolerance_ = float(3 * spread * np.sqrt(np.log(len(y)) / len(y)))
        self._locate_regions()
        return self

    def __call__(self, y: Any) -> Array:
        """Return phi for values of any shape. A missing value gives NaN."""
        check_is_fitted(self)
        return interpolate(self.control_points_, as_numbers(y, "y"))

    def is_rare(self, y: Any) -> Array:
        """Return whether each value's phi reaches the threshold."""
        return self(y) >= self.threshold - ROUNDING

    def weights(self, y: Any) -> Array:
        """Return positive sample weights in proportion to phi, with mean 1 on the training targets."""
        return np.maximum(self(y), SMALLEST_WEIGHT) / self.mean_weight_

    def describe(self) -> str:
        """Say where the rare region lies and what share of the training rows it holds."""
        check_is_fitted(self)
        if self.rare_share_ and self.rare_regions_:
            seen = [(a, b) for a, b in self.rare_regions_ if b >= self.lowest_ and a <= self.highest_]
            places = " and ".join(_in_words(*region) for region in seen or self.rare_regions_)
            return f"Rare targets are {places}: {100 * self.rare_share_:.3g}% of rows."
        if self.has_rare_ or self.points is not None:
            reason = f"no row's relevance reaches {self.threshold:g}"
        else:
            reason = "the target has no outliers" if self.tail == "both" else f"no {self.tail} outliers"
        return f"No rare region was found ({reason}); --relevance-points or points= sets one by hand."

    def to_dict(self) -> dict[str, Any]:
        """Return the settings and the fitted curve as plain JSON types."""
        check_is_fitted(self)
        return {
            "method": self.method,
            "tail": self.tail,
            "points": None if self.points is None else np.asarray(self.points, dtype=float).tolist(),
            "threshold": float(self.threshold),
            "control_points": self.control_points_.tolist(),
            **{name: getattr(self, f"{name}_") for name in _SUMMARIES},
        }

    @classmethod
    def from_dict(cls, state: dict[str, Any]) -> Self:
        """Rebuild a fitted relevance from the output of `to_dict`."""
        settings = ("method", "tail", "points", "threshold")
        if missing := [key for key in (*settings, "control_points", *_SUMMARIES) if key not in state]:
            raise InputError(f"The saved relevance lacks {', '.join(missing)}. Pass what to_dict returned.")
        relevance = cls(**{name: state[name] for name in settings})
        relevance._check_parameters()
        relevance.control_points_ = user_points(state["control_points"])
        for name in _SUMMARIES:
            setattr(relevance, f"{name}_", state[name])
        relevance._locate_regions()
        return relevance

    def _check_parameters(self) -> None:
        one_of(METHODS, self.method, "relevance method")
        one_of(TAILS, self.tail, "tail")
        real_number(self.threshold, "The relevance threshold", 0, 1, above=True)
        if self.points is not None and (self.method, self.tail) != ("boxplot", "both"):
            raise InputError(
                f"Relevance points set the whole curve, so method={self.method!r} with tail={self.tail!r} "
                "would have no effect. Give either points, or a method and a tail."
            )

    def _locate_regions(self) -> None:
        """Each side's bound comes from its outermost rare region."""
        self.rare_regions_ = regions_above(self.control_points_, self.threshold)
        regions = [region for region in self.rare_regions_ if region != (-np.inf, np.inf)]
        lows = [end for start, end in regions if start == -np.inf or end <= self.median_]
        highs = [start for start, end in regions if end == np.inf or start >= self.median_]
        self.rare_bounds_ = (lows[0] if lows else None, highs[-1] if highs else None)


def as_relevance(choice: Any) -> Relevance:
    """From a `Relevance`, a method's name, or None for the default."""
    if isinstance(choice, Relevance):
        return choice
    return Relevance() if choice is None else Relevance(one_of(METHODS, choice, "relevance method"))


def check_relevance(relevance: Any) -> None:
    if not (isinstance(relevance, Relevance) and hasattr(relevance, "control_points_")):
        raise InputError(f"relevance must be fitted, as in Relevance().fit(y_train); got {relevance!r}.")


def _in_words(low: float, high: float) -> str:
    if low == -np.inf:
        return "everywhere" if high == np.inf else f"at or below {spoken(high, 6)}"
    return f"at or above {spoken(low, 6)}" if high == np.inf else f"from {spoken(low, 6)} to {spoken(high, 6)}"

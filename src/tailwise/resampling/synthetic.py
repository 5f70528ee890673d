"""Resamplers that make new rows."""

from abc import abstractmethod
from dataclasses import dataclass
from typing import Any

import numpy as np

from tailwise.metrics.relevance import Relevance
from tailwise.resampling import columns
from tailwise.resampling.base import Resampler, Sample
from tailwise.resampling.neighbours import Neighbourhood
from tailwise.resampling.partitions import Partitions, check_sizes
from tailwise.resampling.smote import blend, spread_seeds
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import real_number, whole_number


@dataclass(eq=False, repr=False, kw_only=True)
class Synthesizer(Resampler):
    """Samples large partitions down, and fills small ones with the rows that `_make` returns."""

    sizes: str = "balance"
    over_percent: float | None = None
    under_percent: float | None = None
    categorical: Any = None

    @abstractmethod
    def _make(
        self, X: Array, y: Array, categorical: Array, seeds: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        """Return a new row and target for each seed, given the rows of one partition."""

    def _check_parameters(self) -> None:
        check_sizes(self.sizes, over_percent=self.over_percent, under_percent=self.under_percent)

    def _encode(self, X: Any) -> tuple[Array, Array]:
        return columns.encode(X, columns.named_columns(X, self.categorical))

    def _sample(self, X: Array, y: Array, categorical: Array, relevance: Relevance, rng: np.random.Generator) -> Sample:
        if (infinite := np.flatnonzero(np.isinf(X).any(axis=0))).size:
            raise InputError(
                f"X has infinite values in the columns at positions {infinite.tolist()}. "
                "Replace them with NaN or with finite numbers."
            )
        parts = Partitions(y, relevance.is_rare(y))
        if self.over_percent is None and self.under_percent is None:
            sizes = parts.evened(self.sizes)
        else:
            sizes = parts.by_percent(self.over_percent, self.under_percent)
        kept, made = parts.keep(sizes, rng), []
        for rows, size in zip(parts.rows, sizes, strict=True):
            if size > len(rows):
                seeds = spread_seeds(len(rows), size - len(rows), rng)
                made.append((*self._make(X[rows], y[rows], categorical, seeds, rng), rows[seeds]))
        if not made:
            return Sample(kept)
        new, targets, origin = (np.concatenate(blocks) for blocks in zip(*made, strict=True))
        # Noise must not turn a count or an amount negative: Poisson and Tweedie learners would refuse it.
        return Sample(kept, (new, np.abs(targets) if y.min() >= 0 else targets, origin))


@dataclass(eq=False, repr=False, kw_only=True)
class SmoteR(Synthesizer):
    """Add rows between rare rows and their neighbours, and remove common ones (Torgo et al. 2013).

    Parameters
    ----------
    relevance : Relevance, default=None
        Cloned, and fitted on the targets being resampled. None is `Relevance()`.
    threshold : float, default=None
        The phi from which a row is rare. None is the relevance's own, 0.8 by default.
    sizes : {"balance", "extreme"}, default="balance"
        "balance" gives the common rows and each rare tail the same size; "extreme" inverts their sizes.
    over_percent : float, default=None
        In place of `sizes`: the rows to add, as a percentage of the rare rows.
    under_percent : float, default=None
        In place of `sizes`: the common rows to keep, as a percentage of the added rows (of the rare rows,
        without `over_percent`).
    k : int, default=5
        Neighbours to choose from; fewer in a small partition.
    categorical : list of names or positions, or a mask, default=None
        Numeric columns that hold category codes. Text, boolean and category columns need no listing.
    random_state : int, Generator or RandomState, default=None
        Seeds the random draws.

    Attributes
    ----------
    relevance_ : Relevance or None
        The fitted relevance; None for a constant target.
    origin_ : ndarray of shape (n_resampled,)
        The position of the input row that each output row is, copies or was seeded by.
    n_features_in_ : int
        The number of columns.
    feature_names_in_ : ndarray of shape (n_features_in_,)
        The columns' names, when all are strings.
    """

    k: int = 5

    def _check_parameters(self) -> None:
        super()._check_parameters()
        whole_number(self.k, "k", 1)

    def _make(
        self, X: Array, y: Array, categorical: Array, seeds: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        space = Neighbourhood(X, categorical)
        return _between(space, y, seeds, space.pick_neighbours(seeds, self.k, rng), rng)


@dataclass(eq=False, repr=False, kw_only=True)
class GaussianNoise(Synthesizer):
    """Add noisy copies of rare rows, and remove common ones (Branco, Torgo and Ribeiro 2019).

    Parameters
    ----------
    relevance, threshold, sizes, over_percent, under_percent, categorical, random_state
        As for `SmoteR`, whose fitted attributes this shares.
    noise : float, default=0.1
        The noise on each number and on the target, in standard deviations within the partition.
    """

    noise: float = 0.1

    def _check_parameters(self) -> None:
        super()._check_parameters()
        real_number(self.noise, "noise", 0)

    def _make(
        self, X: Array, y: Array, categorical: Array, seeds: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        return _perturb(X, y, categorical, seeds, np.full(len(seeds), self.noise), rng)


@dataclass(eq=False, repr=False, kw_only=True)
class SMOGN(Synthesizer):
    """SmoteR where the neighbour is near, and Gaussian noise where it is not (Branco et al. 2017).

    A neighbour is near within half the seed's median distance to the rows of its partition. In a partition
    of over 512 rows, that median is taken over a random 512 of them.

    Parameters
    ----------
    relevance, threshold, sizes, over_percent, under_percent, k, categorical, random_state
        As for `SmoteR`, whose fitted attributes this shares.
    noise : float, default=0.02
        The most noise, in standard deviations within the partition.
    """

    k: int = 5
    noise: float = 0.02

    def _check_parameters(self) -> None:
        super()._check_parameters()
        whole_number(self.k, "k", 1)
        real_number(self.noise, "noise", 0)

    def _make(
        self, X: Array, y: Array, categorical: Array, seeds: Array, rng: np.random.Generator
    ) -> tuple[Array, Array]:
        space = Neighbourhood(X, categorical)
        partners = space.pick_neighbours(seeds, self.k, rng)
        safe = space.median_distances(seeds, rng) / 2
        near = space.distances(seeds, partners) < safe
        new, targets = np.empty((len(seeds), X.shape[1])), np.empty(len(seeds))
        new[near], targets[near] = _between(space, y, seeds[near], partners[near], rng)
        scale = np.minimum(safe[~near], self.noise)
        new[~near], targets[~near] = _perturb(X, y, categorical, seeds[~near], scale, rng)
        return new, targets


def _between(
    space: Neighbourhood, y: Array, seeds: Array, partners: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    new, along = blend(space, seeds, partners, rng)
    return new, y[seeds] + along * (y[partners] - y[seeds])


def _perturb(
    X: Array, y: Array, categorical: Array, seeds: Array, scale: Array, rng: np.random.Generator
) -> tuple[Array, Array]:
    """Copy each seed, adding noise of `scale` standard deviations to its numbers and its target.

    Categories are drawn by their frequency among the rows. A missing cell stays missing.
    """
    new = X[seeds].astype(np.float64)
    numbers = np.column_stack([X[:, ~categorical], y])
    noise = rng.standard_normal((len(seeds), numbers.shape[1]))
    noise *= scale[:, None]
    noise *= _deviations(numbers)
    new[:, ~categorical] += noise[:, :-1]
    for column in np.flatnonzero(categorical):
        known, filled = X[~np.isnan(X[:, column]), column], ~np.isnan(new[:, column])
        new[filled, column] = rng.choice(known, np.count_nonzero(filled))
    return new, y[seeds] + noise[:, -1]


def _deviations(numbers: Array) -> Array:
    """Each column's sample standard deviation over its known cells; exactly 0 unless two of them differ."""
    varies = np.fmax.reduce(numbers, axis=0) > np.fmin.reduce(numbers, axis=0)
    deviations = np.zeros(numbers.shape[1])
    deviations[varies] = np.nanstd(numbers[:, varies], axis=0, ddof=1)
    return deviations

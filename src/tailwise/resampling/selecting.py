"""Resamplers that only remove and copy rows."""

from dataclasses import dataclass

import numpy as np

from tailwise.metrics.relevance import Relevance
from tailwise.resampling.base import Resampler, Sample
from tailwise.resampling.partitions import Partitions, check_sizes
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import real_number


@dataclass(eq=False, repr=False, kw_only=True)
class RandomUnderSampler(Resampler):
    """Keep every rare row and a random part of the common ones (Torgo et al. 2013).

    Parameters
    ----------
    relevance, threshold, random_state
        As for `SmoteR`, whose fitted attributes this shares.
    sizes : {"balance", "extreme"}, default="balance"
        "balance" keeps as many common rows as there are rare ones; "extreme" inverts their ratio.
    under_percent : float, default=None
        In place of `sizes`: the common rows to keep, as a percentage of the rare rows.
    """

    sizes: str = "balance"
    under_percent: float | None = None

    def _check_parameters(self) -> None:
        check_sizes(self.sizes, under_percent=self.under_percent)

    def _sample(self, X: Array, y: Array, categorical: Array, relevance: Relevance, rng: np.random.Generator) -> Sample:
        parts = Partitions(y, relevance.is_rare(y))
        if self.under_percent is not None:
            return Sample(parts.keep(parts.by_percent(None, self.under_percent), rng))
        common = np.maximum(parts.against_the_rest(~parts.rare, self.sizes), 1)
        return Sample(parts.keep(np.where(parts.rare, parts.sizes, common), rng))


@dataclass(eq=False, repr=False, kw_only=True)
class RandomOverSampler(Resampler):
    """Keep every row and add random copies of the rare ones (Branco, Torgo and Ribeiro 2019).

    Parameters
    ----------
    relevance, threshold, random_state
        As for `SmoteR`, whose fitted attributes this shares.
    sizes : {"balance", "extreme"}, default="balance"
        "balance" adds as many copies as there are common rows; "extreme" adds enough to invert the ratio.
    over_percent : float, default=None
        In place of `sizes`: the copies to add, as a percentage of the rare rows.
    """

    sizes: str = "balance"
    over_percent: float | None = None

    def _check_parameters(self) -> None:
        check_sizes(self.sizes, over_percent=self.over_percent)

    def _sample(self, X: Array, y: Array, categorical: Array, relevance: Relevance, rng: np.random.Generator) -> Sample:
        parts = Partitions(y, relevance.is_rare(y))
        if self.over_percent is not None:
            added = parts.by_percent(self.over_percent, None) - parts.sizes
        else:
            added = parts.against_the_rest(parts.rare, self.sizes) * parts.rare
        if self.sizes == "extreme" and added.sum() > max(1000 * len(y), 10**6):
            raise InputError(
                f"sizes='extreme' would add {added.sum():,} copies to {len(y):,} rows, because a rare "
                "partition is tiny. Use sizes='balance' or over_percent."
            )
        copies = [rng.choice(rows, count) for rows, count in zip(parts.rows, added, strict=True)]
        return Sample(np.concatenate([np.arange(len(y)), *copies]))


@dataclass(eq=False, repr=False, kw_only=True)
class WERCS(Resampler):
    """Copy rows in proportion to phi, and remove rows in proportion to 1 - phi (Branco et al. 2019).

    Parameters
    ----------
    relevance, random_state
        As for `SmoteR`, whose fitted attributes this shares.
    threshold : float, default=None
        The published method has none. With one, only rows that reach it are copied, and only others removed.
    over_percent : float, default=50
        The copies to add, as a percentage of all rows.
    under_percent : float, default=50
        The original rows to remove, as a percentage of all rows. A row whose phi is 1 always stays.
    """

    over_percent: float = 50
    under_percent: float = 50

    def _check_parameters(self) -> None:
        real_number(self.over_percent, "over_percent", 0)
        real_number(self.under_percent, "under_percent", 0, 100)

    def _rare(self, relevance: Relevance, y: Array) -> Array:
        if self.threshold is not None:
            return relevance.is_rare(y)
        phi = relevance(y)
        return phi > phi.min() if np.ptp(phi) else relevance.is_rare(y)

    def _sample(self, X: Array, y: Array, categorical: Array, relevance: Relevance, rng: np.random.Generator) -> Sample:
        n, copying = len(y), relevance(y)
        removing = 1 - copying
        if self.threshold is not None:
            rare = relevance.is_rare(y)
            copying, removing = copying * rare, removing * ~rare
        copies = rng.choice(n, int(self.over_percent * n // 100), p=copying / copying.sum())
        count = min(int(self.under_percent * n // 100), int(np.count_nonzero(removing)))
        removed = rng.choice(n, count, replace=False, p=removing / removing.sum())
        return Sample(np.r_[np.delete(np.arange(n), removed), copies])

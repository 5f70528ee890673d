"""Runs of rare and of common targets, and the sizes to which they are resampled."""

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.utils.checks import one_of, real_number


class Partitions:
    """The sorted target, cut wherever it turns from common to rare or back."""

    def __init__(self, y: Array, rare: Array) -> None:
        order = np.argsort(y)
        cuts = np.flatnonzero(np.diff(rare[order])) + 1
        self.rows = [np.sort(run) for run in np.split(order, cuts)]
        self.rare = rare[[run[0] for run in self.rows]]
        self.sizes = np.array([len(run) for run in self.rows])

    def evened(self, rule: str) -> Array:
        """Sizes that keep the total: equal for "balance", inverse to the present ones for "extreme"."""
        shares = np.ones(len(self.sizes)) if rule == "balance" else 1 / self.sizes
        return np.maximum(np.rint(self.sizes.sum() * shares / shares.sum()), 1).astype(int)

    def against_the_rest(self, chosen: Array, rule: str) -> Array:
        """For each partition, the count that sets the chosen ones against the others."""
        rest = self.sizes[~chosen]
        if rule == "balance":
            return np.full(len(self.sizes), rest.sum() // chosen.sum())
        return (rest.mean() ** 2 / self.sizes).astype(int)

    def by_percent(self, over: float | None, under: float | None) -> Array:
        """Sizes from percentages, as Torgo et al. (2013) give them.

        Rare partitions grow by `over` percent. The common rows kept number `under` percent of the rows
        added, or of the rare rows when `over` is not used.
        """
        added = np.where(self.rare, self.sizes * (over or 0) // 100, 0).astype(int)
        if under is None:
            return self.sizes + added
        kept = under / 100 * (added.sum() if over else self.sizes[self.rare].sum())
        shared = np.rint(kept * self.sizes / self.sizes[~self.rare].sum()).astype(int)
        return np.where(self.rare, self.sizes + added, np.clip(shared, 1, self.sizes))

    def keep(self, sizes: Array, rng: np.random.Generator) -> Array:
        """The original rows that stay, in order, when partitions above their size are sampled down."""
        kept = [
            rng.choice(rows, size, replace=False) if size < len(rows) else rows
            for rows, size in zip(self.rows, sizes, strict=True)
        ]
        return np.sort(np.concatenate(kept))


def check_sizes(sizes: str, **percentages: float | None) -> None:
    """Refuse an unknown rule, a bad percentage, or a rule that percentages would override."""
    one_of(("balance", "extreme"), sizes, "sizes")
    for name, value in percentages.items():
        if value is not None:
            real_number(value, name, 0, above=name == "under_percent")
            if sizes != "balance":
                raise InputError(f"sizes={sizes!r} and {name} both set the sizes. Give only one of them.")

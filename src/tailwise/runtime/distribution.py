"""What a model knows of the target beyond one number."""

from typing import Protocol

from .arrays import Array


class Distribution(Protocol):
    """The predictive distribution of the target for each of some rows."""

    @property
    def mean(self) -> Array: ...

    def quantile(self, level: float) -> Array: ...

    def exceed(self, value: float) -> Array:
        """The chance of a target strictly above `value`."""

    def atoms(self) -> tuple[Array, Array]:
        """Values and their chances, both rows x atoms, over which an expectation can be taken."""

    def take(self, rows: Array) -> "Distribution": ...

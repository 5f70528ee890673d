"""What every kind of column has in common."""

from abc import ABC, abstractmethod
from collections.abc import Callable
from dataclasses import dataclass, field
from typing import Any, ClassVar

from ...arrays import Array
from ...errors import InputError
from ..cells import Cells, fold, spell

FEWEST_TO_JUDGE = 5  # cells, before a whole column is taken to be in another unit


class Refusal(Exception):
    """The rest of a sentence that cites a cell."""


def for_new_rows(default: Any) -> Any:
    """A field that says how to read new rows. The digest of the training rows leaves it out."""
    return field(default=default, compare=False)


@dataclass(frozen=True)
class Feature(ABC):
    """A feature column. `missing` holds further markers of a missing cell, folded."""

    name: str
    missing: tuple[str, ...] = ()
    kind: ClassVar[str]

    @property
    def width(self) -> int:
        """How many matrix columns this one becomes."""
        return 1

    @abstractmethod
    def encode(self, values: Any) -> Array:
        """The float matrix (rows x width) for `Cells`, or for a NumPy or pandas array."""

    def read(self, values: Any) -> Array:
        """`encode`, for rows that may hold what the training rows did not."""
        return self.encode(values)

    @abstractmethod
    def example(self, row: int) -> Any:
        """A made-up cell."""

    def _each(self, cells: Cells, parse: Callable[[Any], float]) -> Array:
        parsed = []
        try:
            for cell in cells.values:
                parsed.append(parse(cell))
        except Refusal as refusal:
            raise InputError(f"Column {self.name!r} holds {cells.cite(len(parsed))}, {refusal}") from None
        return cells.spread(parsed)

    def _is_marker(self, cell: Any) -> bool:
        return bool(self.missing) and fold(spell(cell)) in self.missing

    def _unreadable(self, like: str) -> Refusal:
        return Refusal(
            f"which is not a {self.kind} as the model knows them. Write it like {like}, or leave the cell empty."
        )

"""A column of numbers, in whatever dress, or of durations."""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
import pandas as pd

from ...arrays import Array
from ...errors import InputError
from ..cells import distinct, fold, spell, truth
from ..durations import parse_duration
from ..numerals import currencies, is_bound, parse_number, side_of
from .feature import FEWEST_TO_JUDGE, Feature, Refusal, for_new_rows


@dataclass(frozen=True)
class Number(Feature):
    """Numbers. Infinities count as missing.

    `grouped` says whether cells with a decimal comma parted their thousands, and `mark` is the decimal mark of the
    file in hand. `duration` is the form of a column of durations, which are in seconds. `span` holds the lowest and the
    highest training value, and the least and the median size of those that are not 0; if they were `rare`, new
    values are not held to it. `ends` are the values of cells like "<LOD" and ">ULOQ", if training had any.
    An `omissible` column came from a sparse source and had zeros but no gaps, so a gap in it is 0. A `thin` one came
    from such a source and is mostly zeros.
    """

    decimal: str = "."
    unit: str = ""
    grouped: bool | None = for_new_rows(None)
    mark: str = for_new_rows("")
    currency: str = for_new_rows("")
    duration: str = for_new_rows("")
    span: tuple[float, ...] = for_new_rows(())
    rare: bool = for_new_rows(False)
    ends: tuple[float, ...] = for_new_rows(())
    omissible: bool = for_new_rows(False)
    thin: bool = for_new_rows(False)
    kind = "number"

    @property
    def is_plain(self) -> bool:
        """Whether a bare number can mean only itself."""
        return not self.duration and self.unit != "%"

    def parse(self, values: Any) -> Array:
        """A new float array of the cells' numbers, infinities included."""
        if isinstance(values, np.ndarray) and values.dtype.kind in "biuf":
            numbers = values.astype(np.float64)
        else:
            numbers = self._each(distinct(values), self._duration if self.duration else self._number)
        if self.missing_codes:
            numbers[np.isin(numbers, self.missing_codes)] = np.nan
        return numbers

    @cached_property
    def missing_codes(self) -> tuple[float, ...]:
        """The numbers, such as -200, that stand for a missing cell."""
        codes = (self._either(marker) for marker in self.missing if not is_bound(marker))
        return tuple(code for code in codes if code is not None and code == code)

    def encode(self, values: Any) -> Array:
        numbers = self.parse(values)
        numbers[np.isinf(numbers)] = np.nan
        return numbers[:, None]

    def read(self, values: Any) -> Array:
        numbers = self.encode(distinct(values) if self.duration else values)
        if self.unit == "%" and self.span and self._are_fractions(numbers[:, 0]):
            cells = distinct(values)
            if not any(isinstance(cell, str) and "%" in cell for cell in cells.values):
                raise InputError(
                    f"Column {self.name!r} holds {cells.cite(cells.codes[np.nanargmax(abs(numbers))])}, which looks "
                    "like a fraction, but the model was fitted on percentages, where 45% is 45. Multiply by 100, or "
                    "write each cell with its percent sign."
                )
        return numbers

    def example(self, row: int) -> Any:
        number = float(f"{np.interp(row + 1, [0, 4], self.span[:2]):.3g}") if self.span else row + 0.5
        return str(pd.Timedelta(seconds=round(number))) if self.duration else number

    def _are_fractions(self, numbers: Array) -> bool:
        """Whether all would fit if multiplied by 100, and are too small to be percentages like those in training."""
        low, high, least, usual = self.span
        sizes = abs(numbers[abs(numbers) > 0])
        if not (sizes % 1).any() or 100 * (most := sizes.max()) > 2 * max(-low, high):
            return False
        return bool(most < least or (len(sizes) >= FEWEST_TO_JUDGE and 5 * most < usual))

    def _either(self, cell: Any) -> float | None:
        """Programs write a point, whatever the training file did."""
        number = parse_number(cell, self.decimal, self.unit)
        return parse_number(cell, ".", self.unit) if number is None and self.decimal == "," else number

    def _number(self, cell: Any) -> float:
        if self._is_marker(cell):
            return np.nan
        number = parse_number(cell, self.mark, self.unit) if self.mark else self._either(cell)
        if number is None and self.ends and (side := side_of(cell)) is not None:
            return self.ends[side]
        if number is None and self.span[:2] == (0, 1):
            number = truth(fold(spell(cell)))
        if number is None and not self.unit and parse_number(cell, self.mark or self.decimal, "%") is not None:
            raise Refusal("but the training cells had no percent sign. Write it as they did, such as 0.45 for 45%.")
        if number is None:
            like = f"1234{self.mark or self.decimal}5"
            raise self._unreadable(f"{like} {self.unit}" if self.unit else like)
        if isinstance(cell, str) and number == number:
            self._check_dress(cell, number)
        return number

    def _check_dress(self, cell: str, number: float) -> None:
        if (own := self.currency or self.unit) and currencies(cell, self.unit) - {own}:
            raise Refusal(f"but the model was fitted on amounts in {own!r}. Convert the column.")
        doubtful = self.grouped is False and not self.mark and "." in cell
        if doubtful and parse_number(cell, ".", self.unit) not in (None, number):
            raise Refusal(
                "in which the point may part thousands or decimals. Send it as a number, or with a decimal comma and "
                "no point."
            )

    def _duration(self, cell: Any) -> float:
        seconds = np.nan if self._is_marker(cell) else parse_duration(cell, self.duration)
        if seconds is None:
            raise Refusal(
                "which could be a duration in more than one unit, or is none. Write it like 0 days 02:08:51, or like "
                "PT2H8M51S as pandas does under date_format='iso'."
            )
        return seconds

"""A column of levels, each of which may arrive in several spellings."""

from collections.abc import Callable
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array
from ..cells import MISSING, TRUTHS, Cells, distinct, fold, spell, truth
from .feature import Feature, Refusal

_EXACT_INTEGERS = 2**53


@dataclass(frozen=True)
class Category(Feature):
    """Levels, coded by position. Any level that is new has the code after the last.

    `null_level` is a level such as "NA" that pandas may have turned into a null on its way here.
    """

    levels: tuple[str, ...] = ()
    null_level: str | None = None
    kind = "category"

    def encode(self, values: Any) -> Array:
        """Only the known levels get a code."""
        return self._coded(values, self.code)

    def read(self, values: Any) -> Array:
        return self._coded(values, self._code_or_new)

    def _coded(self, values: Any, code: Callable[[Any], float]) -> Array:
        if len(values) == 1 and not isinstance(values, Cells) and type(values[0]) is str:  # a served row
            return np.array([[code(values[0])]], dtype=np.float64)
        cells = distinct(values)
        out = self._each(cells, code)
        if self.null_level is not None:
            out[cells.codes < 0] = self.code(self.null_level)
        return out[:, None]

    def code(self, cell: Any) -> float:
        """The position of the cell's level, or NaN."""
        text = spell(cell).strip() or self.null_level or ""
        code = self._exact.get(text)
        if code is None:
            code = self._folded.get(fold(text))
        if code is None and fold(text) not in self.missing:
            number = _as_number(text)
            code = self._numeric.get(number)
            if code is None and isinstance(number, int) and abs(number) < 1e300 and not self._has_long_codes:
                code = self._numeric.get(float(number))  # the training rows came as floats
            if code is None:
                code = self._singles.get(_as_single(number))
            if code is None:
                code = self._truths.get(truth(fold(text if number is None else spell(number))))
        return np.nan if code is None else code

    def is_new(self, cell: Any) -> bool:
        """Whether the cell is neither a known level nor a marker of a missing one."""
        if not np.isnan(self.code(cell)):
            return False
        text = fold(spell(cell))
        # pandas turns "None" into a null, so it is missing by every route.
        return not (text in MISSING or text == "none" or text in self.missing or _as_number(text) in self._gap_numbers)

    def _code_or_new(self, cell: Any) -> float:
        if isinstance(cell, int | float | np.number) and not isinstance(cell, bool):
            if cell in self._numeric and self._numeric[cell] is None:
                alike = " and ".join([repr(level) for level in self.levels if _as_number(level) == cell][:2])
                raise Refusal(f"a number that cannot tell the levels {alike} apart. Send the column as text.")
            if (
                isinstance(cell, float | np.floating)
                and _EXACT_INTEGERS <= abs(float(cell)) < np.inf
                and self._has_long_codes
            ):
                raise Refusal("a float that has lost the last digits of its code. Send the column as text.")
        code = self.code(cell)
        return len(self.levels) if code != code and self.levels and self.is_new(cell) else code

    @cached_property
    def _has_long_codes(self) -> bool:
        return any(isinstance(at, int) and (abs(at) > 1e300 or float(at) != at) for at in self._numeric)

    @cached_property
    def _singles(self) -> dict[Any, int | None]:
        """Levels like 0.1 by their value in single precision, which one side may have had."""
        return _unambiguous([_as_single(_as_number(level)) for level in self.levels]) | {None: None}

    @cached_property
    def _truths(self) -> dict[bool | None, int | None]:
        """The levels that mean yes and no. A letter or a digit means that only where there is nothing else."""
        words = [fold(level) for level in self.levels]
        alone = len(words) <= 2 and {truth(word) for word in words} == {True, False}
        alone |= len(words) == 1 and words[0] in TRUTHS
        meant = [truth(word) if alone or word in ("yes", "no", "true", "false") else None for word in words]
        return _unambiguous(meant) | {None: None}

    @cached_property
    def _gap_numbers(self) -> set[float]:
        return {number for number in map(_as_number, self.missing) if number is not None} | {np.inf, -np.inf}

    def example(self, row: int) -> str:
        return self.levels[row % len(self.levels)] if self.levels else "example"

    @cached_property
    def _exact(self) -> dict[str, int]:
        return {level.strip(): code for code, level in enumerate(self.levels)}

    @cached_property
    def _folded(self) -> dict[Any, int | None]:
        return _unambiguous([fold(level) for level in self.levels])

    @cached_property
    def _numeric(self) -> dict[Any, int | None]:
        """Levels by their value, since "007" may arrive as 7 and "true" as 1."""
        return _unambiguous([_as_number(level) for level in self.levels]) | {None: None}


def _as_number(text: str) -> float | None:
    try:
        return int(text) if text.removeprefix("-").isdecimal() else float(text)  # A float would round long codes.
    except ValueError:
        return {"true": 1.0, "false": 0.0}.get(fold(text))


def _as_single(number: float | None) -> float | None:
    return float(np.float32(number)) if isinstance(number, float) and abs(number) < 1000 and number % 1 else None


def _unambiguous(keys: list[Any]) -> dict[Any, int | None]:
    """Each key's position, or None for a key that repeats."""
    codes: dict[Any, int | None] = {}
    for code, key in enumerate(keys):
        codes[key] = None if key in codes else code
    return codes

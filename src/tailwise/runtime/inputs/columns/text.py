"""A column of free text."""

import re
from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np

from ...arrays import Array
from ..cells import MISSING, distinct, fold, spell
from .feature import Feature

WORD = re.compile(r"\w+")


@dataclass(frozen=True)
class Text(Feature):
    """Free text, as its length, its count of words, and which of `words` it holds."""

    words: tuple[str, ...] = ()
    kind = "text"

    @property
    def width(self) -> int:
        return 2 + len(self.words)

    def encode(self, values: Any) -> Array:
        cells = distinct(values)
        out = np.zeros((len(cells.values) + 1, self.width))
        out[-1] = np.nan
        for row, cell in zip(out, cells.values, strict=False):
            text = fold(spell(cell))
            if text in MISSING or text == "none" or text in self.missing:
                row[:] = np.nan
                continue
            words = WORD.findall(text)
            row[:2] = len(text), len(words)
            for word in self._places.keys() & words:
                row[self._places[word]] = 1
        return out[cells.codes]

    def example(self, row: int) -> str:
        return f"example text {row + 1}"

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words, 2)}

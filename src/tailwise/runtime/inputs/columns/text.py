"""A column of free text."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise
from typing import Any

import numpy as np

from ...arrays import Array
from ..cells import MISSING, distinct, fold, spell
from .feature import Feature, for_new_rows

WORD = re.compile(r"\w+")


def ngrams_of(words: Sequence[str]) -> set[str]:
    """The words, and each pair of neighbours."""
    return {*words, *map(" ".join, pairwise(words))}


@dataclass(frozen=True)
class Text(Feature):
    """Free text, as its length, its count of words, and which of `words` it holds.

    Then come `slots`, with the positions among `ngrams` of the first that it holds, and gaps in those left over.
    """

    words: tuple[str, ...] = ()
    ngrams: tuple[str, ...] = for_new_rows(())
    slots: int = for_new_rows(0)
    kind = "text"

    @property
    def width(self) -> int:
        return 2 + len(self.words) + self.slots

    def encode(self, values: Any) -> Array:
        cells = distinct(values)
        out = np.zeros((len(cells.values) + 1, self.width))
        first = self.width - self.slots
        out[-1] = out[:, first:] = np.nan
        for row, cell in zip(out, cells.values, strict=False):
            text = fold(spell(cell))
            if text in MISSING or text == "none" or text in self.missing:
                row[:] = np.nan
                continue
            words = WORD.findall(text)
            row[:2] = len(text), len(words)
            for word in self._places.keys() & words:
                row[self._places[word]] = 1
            held = sorted(map(self._codes.__getitem__, self._codes.keys() & ngrams_of(words)))[: self.slots]
            row[first : first + len(held)] = held
        return out[cells.codes]

    def example(self, row: int) -> str:
        return f"example text {row + 1}"

    @cached_property
    def _codes(self) -> dict[str, int]:
        return {ngram: code for code, ngram in enumerate(self.ngrams)}

    @cached_property
    def _places(self) -> dict[str, int]:
        return {word: place for place, word in enumerate(self.words, 2)}

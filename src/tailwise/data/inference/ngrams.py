"""The n-grams that a column of text is read by."""

from collections import Counter
from dataclasses import replace

import numpy as np

from tailwise.runtime.inputs.cells import Cells, fold, spell
from tailwise.runtime.inputs.columns import WORD, Text
from tailwise.runtime.inputs.columns.text import ngrams_of

_SAMPLE = 20_000
_MOST_NGRAMS = 30_000
_SLOTS = (16, 128)
_CELLS = 20_000_000  # for all slots of a column


def with_ngrams(column: Text, cells: Cells) -> Text:
    """Words come before pairs, since a text that has too few slots keeps the first."""
    sample = [ngrams_of(WORD.findall(fold(spell(cell)))) for cell in cells.values[:: len(cells.values) // _SAMPLE + 1]]
    counts = Counter(ngram for own in sample for ngram in own)
    common = sorted((ngram for ngram, count in counts.items() if count > 1), key=lambda at: (-counts[at], at))
    kept = set(common[:_MOST_NGRAMS])
    longest = max((len(own & kept) for own in sample), default=0)
    slots = min(longest + longest // 4, int(np.clip(_CELLS // max(1, len(cells)), *_SLOTS)))
    return replace(column, ngrams=tuple(sorted(common[:_MOST_NGRAMS], key=lambda at: " " in at)), slots=slots)

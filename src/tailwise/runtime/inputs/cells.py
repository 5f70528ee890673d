"""Single cells: which are missing, and which spell the same thing."""

import datetime as dt
import unicodedata
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..arrays import Array

# Compared after `fold`. No word of a language is here: "None" and "unknown" are often real levels.
MISSING = frozenset(
    {"", "?", "-", "--", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "nat", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among numbers or dates these cannot be values either.
NOT_A_VALUE = MISSING | {"none", "nil", "missing", "unknown", ".", "..", "...", "---", "n.a", "n/d"}


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct `values` and each row's position among them, -1 for a null."""

    codes: Array
    values: list[Any]
    dtype = np.dtype(object)

    def __len__(self) -> int:
        return len(self.codes)

    def __getitem__(self, rows: Any) -> "Cells":
        codes = self.codes[rows]
        used = np.flatnonzero(np.bincount(codes + 1, minlength=1)[1:])
        renumber = np.full(len(self.values) + 1, -1)
        renumber[used] = np.arange(len(used))
        return Cells(renumber[codes], [self.values[code] for code in used.tolist()])

    def counts(self) -> Array:
        """How many rows hold each value."""
        return np.bincount(self.codes + 1, minlength=len(self.values) + 1)[1:]

    def spread(self, numbers: Any) -> Array:
        """Each row's number, given each value's. A null gets NaN."""
        return np.append(np.asarray(numbers, dtype=np.float64), np.nan)[self.codes]

    def cite(self, code: int) -> str:
        """A value and its first row, for a message."""
        return f"{quote(self.values[code])} in row {np.argmax(self.codes == code) + 1}"


def tidy(text: str) -> str:
    """The text with one Unicode form, single spaces, and none at its ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.replace("\0", "").split())


def fold(text: str) -> str:
    """The text without regard to stray spaces or letter case."""
    return tidy(text).casefold()


def spell(cell: Any) -> str:
    """A cell as text, the same whichever type carried it: 7 and 7.0 are both "7"."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    if isinstance(cell, float | np.floating) and float(cell).is_integer() and abs(float(cell)) < 1e18:
        return str(int(cell))
    if isinstance(cell, dt.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell)


def distinct(values: Any) -> Cells:
    """A NumPy or pandas array by its distinct cells, so that each is parsed once."""
    if isinstance(values, Cells):
        return values
    try:
        codes, cells = pd.factorize(values)
    except TypeError:  # Lists and dictionaries cannot be hashed.
        texts = [str(cell) if isinstance(cell, list | dict | set | np.ndarray) else cell for cell in values]
        codes, cells = pd.factorize(np.array(texts, dtype=object))
    return Cells(codes, list(pd.Index(cells)) if cells.dtype.kind in "mM" else cells.tolist())


def quote(cell: Any) -> str:
    """A cell as a message shows it."""
    text = spell(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")

"""Single cells: which are missing, and which spell the same thing."""

import datetime as dt
import re
import unicodedata
from dataclasses import dataclass
from decimal import Decimal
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
TRUTHS = {"true": "false", "yes": "no", "t": "f", "y": "n", "on": "off", "1": "0"}
CONTAINERS = (list, tuple, dict, np.ndarray)
_HALF_CHARACTER = re.compile("[\ud800-\udfff]")


@dataclass(frozen=True, eq=False)
class Cells:
    """A column as its distinct `values` and each row's position among them, -1 for a null.

    Lists and dictionaries are not compared, so each counts as distinct.
    """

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


def truth(text: str) -> bool | None:
    """What a folded word such as "yes" or "f" means, or None for any other."""
    return True if text in TRUTHS else False if text in TRUTHS.values() else None


def spell(cell: Any) -> str:
    """A cell as text, the same whichever type carried it: 7 and 7.0 are both "7".

    Half an emoji, which JSON can carry and no encoding can write, becomes the replacement character.
    """
    if isinstance(cell, str):
        return cell if cell.isascii() else _HALF_CHARACTER.sub("\ufffd", cell)
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    if isinstance(cell, float | np.floating) and float(cell).is_integer() and abs(float(cell)) < 1e18:
        return str(int(cell))
    if isinstance(cell, dt.datetime):
        return cell.isoformat(" ").removesuffix(" 00:00:00")
    return str(cell.tolist() if isinstance(cell, np.ndarray) else cell)


def plain_number(cell: Any) -> Any:
    """A decimal as the integer or float that other sources would hold. Any other cell stays as it is."""
    if not isinstance(cell, Decimal):
        return cell
    return int(cell) if cell.is_finite() and cell == cell.to_integral_value() else float(cell)


def distinct(values: Any) -> Cells:
    """A NumPy or pandas array by its distinct cells, so that each is parsed once."""
    if isinstance(values, Cells):
        return values
    try:
        codes, cells = pd.factorize(values)
    except (TypeError, NotImplementedError, UnicodeError):
        return _one_by_one(values)
    if cells.dtype.kind in "mM":
        return Cells(codes, list(pd.Index(cells)))
    found = cells.tolist()
    return Cells(codes, list(map(plain_number, found)) if Decimal in set(map(type, found)) else found)


def _one_by_one(values: Any) -> Cells:
    """For what pandas cannot hash."""
    seen: dict[Any, int] = {}
    codes = np.full(len(values), -1)
    found: list[Any] = []
    for row, cell in enumerate(values):
        cell = sorted(cell, key=str) if isinstance(cell, set) else cell
        if isinstance(cell, CONTAINERS):
            codes[row] = len(found)
            found.append(cell)
        elif not pd.isna(cell):
            if seen.setdefault(cell, len(found)) == len(found):
                found.append(plain_number(cell))
            codes[row] = seen[cell]
    return Cells(codes, found)


def quote(cell: Any) -> str:
    """A cell as a message shows it."""
    text = spell(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")

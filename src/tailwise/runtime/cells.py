"""Single cells: which are missing, and which spell the same thing."""

import unicodedata
from typing import Any

import numpy as np
import pandas as pd

from .arrays import Array

# Compared after `fold`. No word of a language is here: "None" and "unknown" are often real levels.
MISSING = frozenset(
    {"", "?", "-", "--", "\u2013", "\u2014", "na", "n/a", "n.a.", "nan", "-nan", "null", "<na>", "nat", "\\n"}
    | {"#n/a", "#na", "#div/0!", "#value!", "#ref!", "#name?", "#num!", "#null!"}
)
# Among numbers or dates these cannot be values either.
NOT_A_VALUE = MISSING | {"none", "nil", "missing", "unknown", ".", "..", "...", "---", "n.a", "n/d"}


def tidy(text: str) -> str:
    """The text with one Unicode form, single spaces, and none at its ends."""
    if not text.isascii():
        text = unicodedata.normalize("NFKC", text).replace("\ufeff", "").replace("\u200b", "")
    return " ".join(text.split())


def fold(text: str) -> str:
    """The text without regard to stray spaces or letter case."""
    return tidy(text).casefold()


def spell(cell: Any) -> str:
    """A cell as text, the same whichever type carried it: 7 and 7.0 are both "7"."""
    if isinstance(cell, str):
        return cell
    if isinstance(cell, bytes):
        return cell.decode("utf-8", "replace")
    if isinstance(cell, float | np.floating) and float(cell).is_integer() and abs(cell) < 1e18:
        return str(int(cell))
    return str(cell)


def distinct(values: Any) -> tuple[Array, list[Any]]:
    """Each cell's position (-1 for a null) in a list of the distinct cells, so that each is parsed once."""
    try:
        codes, cells = pd.factorize(values)
    except TypeError:  # Lists and dictionaries cannot be hashed.
        texts = [str(cell) if isinstance(cell, list | dict | set | np.ndarray) else cell for cell in values]
        codes, cells = pd.factorize(np.array(texts, dtype=object))
    if cells.dtype.kind in "mM":
        return codes, list(pd.Index(cells))
    return codes, cells.tolist()


def spread(codes: Array, values: Any) -> Array:
    """Undo `distinct`: each row gets the number of its cell, and a null gets NaN."""
    return np.append(np.asarray(values, dtype=np.float64), np.nan)[codes]


def quote(cell: Any) -> str:
    """A cell as a message shows it."""
    text = spell(cell)
    return repr(text if len(text) <= 60 else text[:57] + "...")

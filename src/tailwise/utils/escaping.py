"""Keep users' text as text: in a CSV file that a spreadsheet opens, and in Markdown."""

from collections.abc import Iterable

import pandas as pd

_FORMULA = r"\s*[=+\-@]|[\t\r]"
_NUMBER = r"[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)?"


def inert(frame: pd.DataFrame) -> tuple[pd.DataFrame, bool]:
    """The frame with an apostrophe before each such cell or column name, and whether there was any."""
    columns = [_guarded(pd.Series(frame.columns.map(str), dtype=object))]
    columns += [_guarded(frame.iloc[:, at]) for at in range(frame.shape[1])]
    names, *cells = (column for column, _ in columns)
    return pd.concat(cells, axis=1).set_axis(names.tolist(), axis=1), any(changed for _, changed in columns)


def _guarded(cells: pd.Series) -> tuple[pd.Series, bool]:
    if cells.dtype.kind in "biufmM":
        return cells, False
    text = cells.astype("string")
    risky = (text.str.match(f"(?:{_FORMULA})") & ~text.str.fullmatch(_NUMBER)).fillna(False).astype(bool)
    return (text.mask(risky, "'" + text), True) if risky.any() else (cells, False)


def as_code(lines: Iterable[str]) -> str:
    """An indented block of Markdown code, in which anything stays text. It must follow an empty line."""
    return "\n".join(f"    {part}" for line in lines for part in line.splitlines() or [""])

"""Cells that hold structs or lists of numbers become several columns: `size.width`, `embedding[0]`, `prices.mean`."""

import ast
import contextlib
import json
import re
from collections.abc import Callable, Collection, Mapping, Sequence
from decimal import Decimal
from typing import Any

import numpy as np

from ..arrays import Array
from ..errors import InputError
from .cells import CONTAINERS, NOT_A_VALUE, Cells, distinct, fold, spell
from .frames import locate
from .numerals import BARE

_DEEPEST = 8
_SUMMARIES: dict[str, Callable[[Array], Any]] = {"mean": np.mean, "min": np.min, "max": np.max}
_NUMBERS = (int, float, Decimal, np.number, type(None))


def parts(name: str, values: Any, layout: Collection[str] | None = None, depth: int = 0) -> dict[str, Array] | None:
    """The columns that a column's cells hold, or None if they are not all structs, or all lists of other than words.

    Lists of numbers give a column for each place if they are equally long, and else their count, mean, least and
    greatest. The `layout` of the training table, if given, says which it was.
    """
    cells = distinct(values)
    unpacked = []
    for cell in cells.values:
        if (cell := _unpacked(cell)) is not None and not isinstance(cell, CONTAINERS):
            return None
        unpacked.append(cell)
    present = [cell for cell in unpacked if cell is not None and len(cell)]
    if depth == _DEEPEST or (layout is None and not present):
        return None
    if all(isinstance(cell, dict) for cell in present) and present:
        found = _of_structs(name, [cell if isinstance(cell, dict) else {} for cell in unpacked], layout, depth)
    elif any(isinstance(cell, dict) for cell in present) or (layout is None and _are_words(present)):
        return None
    else:
        found = _of_lists(name, cells, unpacked, layout)
    return {part: np.append(own, [None if own.dtype == object else np.nan])[cells.codes] for part, own in found.items()}


def needed_parts(columns: Mapping[str, Any], needed: Sequence[str], layout: Sequence[str]) -> dict[str, Array]:
    """Those of the `needed` columns that are not among `columns` themselves, but inside their cells."""
    absent = [name for name, at in zip(needed, locate(needed, list(columns)), strict=True) if at is None]
    found: dict[str, Array] = {}
    for name in columns.keys() - set(needed) if absent else ():
        inside = [part for part in absent if part.startswith((f"{name}.", f"{name}["))]
        if inside and (own := parts(name, columns[name], set(layout))) is not None:
            found |= {part: own.get(part, np.full(len(columns[name]), np.nan)) for part in inside}
    return found


def _unpacked(cell: Any) -> Any:
    """None for a gap. Text is read as JSON, or as Python, NumPy or PostgreSQL print a container."""
    if isinstance(cell, str):
        text = cell.strip()
        if not (text.startswith(("[", "{")) and text.endswith(("]", "}"))):
            return None if fold(text) in NOT_A_VALUE else cell
        text = re.sub(r"np\.(?:float|u?int)\d+\(([^()]*)\)", r"\1", text)
        items = re.findall(r"[^\s,]+", text[1:-1].lower())
        if all(BARE.fullmatch(item) or item in ("nan", "null", "none") for item in items):
            return [float(item) if BARE.fullmatch(item) else None for item in items]
        for parse in (json.loads, ast.literal_eval):
            with contextlib.suppress(ValueError, TypeError, SyntaxError, RecursionError, MemoryError):
                return _unpacked(parse(text))
    if isinstance(cell, list) and cell and all(isinstance(item, tuple) and len(item) == 2 for item in cell):
        return dict(cell) if all(isinstance(key, str) for key, _ in cell) else cell  # as Arrow gives a map
    return cell


def _are_words(lists: list[Any]) -> bool:
    return any(isinstance(item, str) for cell in lists for item in cell[:1])


def _of_structs(
    name: str, structs: list[dict[Any, Any]], layout: Collection[str] | None, depth: int
) -> dict[str, Array]:
    found: dict[str, Array] = {}
    for key in dict.fromkeys(key for struct in structs for key in struct):
        part = f"{name}.{spell(key)}"
        cells = np.fromiter((struct.get(key) for struct in structs), dtype=object, count=len(structs))
        nests = any(isinstance(cell, CONTAINERS) for cell in cells)
        found |= {part: cells} if layout is not None else {}
        found |= (nests and parts(part, cells, layout, depth + 1)) or {part: cells}
    return found


def _of_lists(name: str, cells: Cells, lists: list[Any], layout: Collection[str] | None) -> dict[str, Array]:
    counts = np.array([np.nan if cell is None else len(cell) for cell in lists], dtype=np.float64)
    filled = np.flatnonzero(counts > 0).tolist()
    rows = {at: _floats(lists[at]) for at in filled}
    if layout is None:
        numeric = all(row is not None for row in rows.values())
        length = int(counts[filled[0]]) if numeric and np.ptp(counts[filled]) == 0 else 0
    else:
        numeric, length = f"{name}.mean" in layout, sum(part.startswith(f"{name}[") for part in layout)
    if not numeric and not length:
        return {f"{name}.count": counts}
    table = np.full((len(lists), length or len(_SUMMARIES)), np.nan)
    for at, row in rows.items():
        if row is None or (length and len(row) != length):
            raise InputError(
                f"Column {name!r} holds {cells.cite(at)}, but the model was fitted on lists of "
                f"{f'{length} ' if length else ''}numbers. Correct the cell, or leave it empty."
            )
        if length:
            table[at] = row
        elif len(row := row[np.isfinite(row)]):
            table[at] = [summary(row) for summary in _SUMMARIES.values()]
    names = [f"{name}[{at}]" for at in range(length)] or [f"{name}.{summary}" for summary in _SUMMARIES]
    return ({} if length else {f"{name}.count": counts}) | dict(zip(names, table.T, strict=True))


def _floats(items: Any) -> Array | None:
    if isinstance(items, np.ndarray) and items.dtype != object:
        return items.astype(np.float64) if items.ndim == 1 and items.dtype.kind in "biuf" else None
    return np.array(items, dtype=np.float64) if all(isinstance(item, _NUMBERS) for item in items) else None

"""The quick way through regular CSV. Only cells that can mean one thing are converted here."""

import contextlib
import re

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tailwise.files.table import EXACT_INTEGERS, Values
from tailwise.runtime.inputs.cells import Cells
from tailwise.runtime.inputs.dates import with_zone

_NULLS = ["", "NA", "N/A", "n/a", "?", "-", "NaN", "nan", "null", "NULL", "#N/A"]
_NULL = "|".join(map(re.escape, _NULLS))
_STAMP = r"\d{4}-\d\d-\d\d[T ]\d\d:\d\d(?::\d\d(?:\.\d{1,6})?)?"
_INTEGERS, _DECIMALS, _STAMPS, _ZONED_STAMPS = (
    re.compile(rf"(?>(?:{cell}|{_NULL})\n)*+")
    for cell in (
        r"-?(?:0|[1-9]\d{0,14})",
        r" ?[-+]?(?:\d+\.?\d*|\.\d+)(?:[eE][-+]?\d+)? ?",
        _STAMP,
        _STAMP + r"(?:Z|[-+]\d\d:\d\d)",
    )
)


def split_regular(lines: list[bytes], separator: str, width: int) -> list[pa.Array] | None:
    """The columns as text, or None unless each line is one row of `width` cells."""
    data, names = b"".join(lines), list(map(str, range(width)))
    if width < 2 or len(separator.encode()) > 1 or 0 in data or f'{separator} "'.encode() in data:
        return None
    try:
        table = csv.read_csv(
            pa.BufferReader(data),
            csv.ReadOptions(column_names=names, block_size=min(len(data) + 1, 2**30)),
            csv.ParseOptions(delimiter=separator),
            csv.ConvertOptions(column_types=dict.fromkeys(names, pa.string()), check_utf8=False),
        )
    except pa.ArrowInvalid:
        return None
    if len(table) != len(lines) or table.column(-1)[-1].as_py().endswith(("\n", "\r")):
        return None
    return [column.combine_chunks() for column in table.columns]


def plain_values(column: pa.ChunkedArray, points: bool, judged: int) -> Values:
    """Numbers or times if every cell is plainly one. The first `judged` cells say which to try.

    `points` says that a point is known to be the decimal mark.
    """
    sample = "\n".join({*column[:judged].to_numpy()}) + "\n"
    with contextlib.suppress(pa.ArrowInvalid):
        if _INTEGERS.fullmatch(sample):
            numbers = _cast(column, pa.float64())
            if pc.any(pc.match_substring(column, ".")).as_py():
                plain = points
            else:  # 007 and very long numbers are codes
                padded = pc.and_(pc.starts_with(column, "0"), pc.not_equal(column, "0"))
                plain = not pc.any(padded).as_py() and not (np.abs(numbers) >= EXACT_INTEGERS).any()
            if plain and not np.isnan(numbers).all():
                return numbers
        elif points and re.search("[.eE]", sample) and _DECIMALS.fullmatch(sample):
            return _cast(column, pa.float64())
        elif _STAMPS.fullmatch(sample):
            return _cast(column, pa.timestamp("us"))
        elif _ZONED_STAMPS.fullmatch(sample):
            local = pc.any(pc.match_substring_regex(column, r"[-+](?:\d[1-9]:\d\d|[1-9]0:\d\d|00:[1-9]\d) *$")).as_py()
            return with_zone(_cast(column, pa.timestamp("us", "UTC")), "local" if local else "utc")
    return as_cells(column)


def as_cells(column: pa.ChunkedArray) -> Cells:
    array = column.dictionary_encode().combine_chunks()
    return Cells(array.indices.to_numpy(), array.dictionary.to_numpy(zero_copy_only=False).tolist())


def _cast(column: pa.ChunkedArray, kind: pa.DataType) -> np.ndarray:
    with contextlib.suppress(pa.ArrowInvalid):
        return column.cast(kind).to_numpy()
    column = pc.ascii_trim(column, " ")
    return pc.if_else(pc.is_in(column, pa.array(_NULLS)), None, column).cast(kind).to_numpy()

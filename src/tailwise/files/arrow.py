"""The quick way through a regular CSV. Only cells that can mean one thing are converted here."""

import re
from collections.abc import Container, Sequence

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from pyarrow import csv

from tailwise.files.table import EXACT_INTEGERS, Values
from tailwise.runtime.inputs.cells import Cells
from tailwise.utils.threads import map_long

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
_LEVELS = pa.dictionary(pa.int32(), pa.string())


def read_regular(
    data: bytes, offset: int, separator: str, sample: list[list[str]], points: bool, verbatim: Container[int | None]
) -> list[Values] | None:
    """The columns of the UTF-8 text after `offset`, or None if rows differ in length or cells span lines.

    `sample` holds the first rows, and `points` says whether a point is known to be the decimal mark.
    """
    columns = enumerate(zip(*sample, strict=True))
    hoped = [_LEVELS if at in verbatim else _likely_type(cells, points) for at, cells in columns]
    cautious = [kind if kind == _LEVELS else pa.string() for kind in hoped]
    for types in (hoped, cautious):
        names = list(map(str, range(len(types))))
        try:
            table = csv.read_csv(
                pa.BufferReader(pa.py_buffer(data).slice(offset)),
                # Each block costs an array per column.
                csv.ReadOptions(column_names=names, block_size=max(2**20, 2**11 * len(names))),
                csv.ParseOptions(delimiter=separator, quote_char='"' if b'"' in data else False),
                csv.ConvertOptions(
                    column_types=dict(zip(names, types, strict=True)), null_values=_NULLS, check_utf8=False
                ),
            )
        except pa.ArrowInvalid as error:
            if "conversion error" in str(error):
                continue
            return None
        values = map_long(lambda column: _convert(column, points), table.columns, len(table))
        return None if any(map(_spans_lines, values)) else values
    return None


def from_texts(cells: Sequence[str], points: bool) -> Values:
    """A column of text as numbers if they are all plain, or else as it is."""
    plain = _likely_type(cells[:200], points) in (pa.string(), pa.float64())
    column = pa.array(cells, pa.string())
    return _convert(pa.chunked_array([column if plain else column.dictionary_encode()]), points)


def _likely_type(cells: Sequence[str], points: bool) -> pa.DataType:
    """Whole numbers are read as strings first, since 007 may come further down."""
    text = "\n".join({*cells}) + "\n"
    if _INTEGERS.fullmatch(text):
        return pa.string()
    if points and re.search("[.eE]", text) and _DECIMALS.fullmatch(text):
        return pa.float64()
    if _STAMPS.fullmatch(text):
        return pa.timestamp("us")
    return pa.timestamp("us", "UTC") if _ZONED_STAMPS.fullmatch(text) else _LEVELS


def _convert(column: pa.ChunkedArray, points: bool) -> Values:
    if pa.types.is_floating(column.type) or pa.types.is_timestamp(column.type):
        return column.to_numpy()
    array = column.chunk(0) if column.num_chunks == 1 else column.combine_chunks()
    if pa.types.is_string(array.type):
        numbers = _plain_numbers(array, points)
        if numbers is not None:
            return numbers
        array = array.dictionary_encode()
    return Cells(array.indices.to_numpy(), array.dictionary.to_numpy(zero_copy_only=False).tolist())


def _plain_numbers(array: pa.StringArray, points: bool) -> np.ndarray | None:
    """The numbers, unless some cell is a word, a code like 007, or has a point of unknown meaning."""
    if not len(array) or array.buffers()[2] is None:
        return None
    ends = np.frombuffer(array.buffers()[1], np.int32, len(array) + 1)
    text = np.frombuffer(array.buffers()[2], np.uint8, ends[-1])
    lengths = ends[1:] - ends[:-1]
    if len(text) == len(array) and lengths.all() and (digits := text - np.uint8(ord("0"))).max() <= 9:
        return digits.astype(np.float64)
    starts = ends[:-1][lengths > 1]
    has_points = bool((text == ord(".")).any())
    if not points if has_points else (text[starts] == ord("0")).any():
        return None
    if not lengths.all() or text.max() > ord("9") or (text[ends[:-1][lengths == 1]] == ord("-")).any():
        array = pc.if_else(pc.is_in(array, pa.array(_NULLS)), None, array)
    try:
        numbers = array.cast(pa.float64()).to_numpy(zero_copy_only=False)
    except pa.ArrowInvalid:
        return None
    exact = has_points or not (np.abs(numbers) >= EXACT_INTEGERS).any()
    return numbers if exact and array.null_count < len(array) else None


def _spans_lines(column: Values) -> bool:
    text = "".join(column.values) if isinstance(column, Cells) else ""
    return "\n" in text or "\r" in text or "\0" in text

"""Values such as -999 or 9999-12-31 that stand for a missing cell."""

from collections.abc import Collection, Sequence
from dataclasses import replace

import numpy as np

from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.columns import Date, Feature, Number
from tailwise.runtime.inputs.numerals import parse_number
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.sparse import ends
from tailwise.utils.notes import Notes, count

_NINES = [10.0**digits - 1 for digits in range(2, 13)] + [99.9, 999.9, 9999.9, 99999.9, 99.99, 999.99, 9999.99]
_SURVEY = [98.0, 97.0, 88.0, 77.0, 998.0, 997.0, 888.0, 777.0, 9998.0, 9997.0, 8888.0, 7777.0, 99998.0, 99997.0]
_WORD_ENDS = [32767.0, 32768.0, 65535.0, 2.0**31 - 1, 2.0**31, 2.0**32 - 1]
_USUAL = frozenset([*(sign * code for code in _NINES + _SURVEY + _WORD_ENDS for sign in (1, -1)), -999.25, -9.0, -9.99])
_ROUND = frozenset([-1.0, -7.0, -8.0, *(-digit * 10.0**power for digit in range(1, 10) for power in (2, 3, 4))])
_FILLS = (1e20, 1e30, 1e35, 1e36, 9.96921e36, 1e38, 3.402823e38, 1.797693e308)  # of netCDF and its kin
_CODES = np.array(sorted(_USUAL | _ROUND))
_MOST_CODES = 4  # at one end of a column
_DAYS = (
    *("0001-01-01", "1753-01-01", "1800-01-01", "1899-12-30", "1899-12-31", "1900-01-01", "1970-01-01"),
    *("2099-12-31", "2999-12-31", "9999-01-01", "9999-12-31"),
)
_DATE_CODES = {float(np.datetime64(day).astype(int)): day for day in _DAYS}


def is_usual_code(value: float) -> bool:
    return value in _USUAL or bool(_are_fills(np.array([value]))[0])


def real_values(not_missing: Sequence[str]) -> set[float]:
    """The numbers among the markers that the user says are values."""
    return {number for number in map(parse_number, not_missing) if number is not None}


def blank_feature_codes(schema: Schema, X: Array, not_missing: Sequence[str], notes: Notes) -> Schema:
    """Empty the coded cells of `X`, and give the schema that reads new rows alike.

    A code that one column shows is expected in every other column whose values lie far from it.
    """
    lows, highs = ends(X)
    suspect = _look_like_codes(lows) | _look_like_codes(highs) | (lows <= -999)
    real, columns, found = real_values(not_missing), list(schema.columns), {}
    numbers = [(at, schema.starts[at]) for at, own in enumerate(columns) if isinstance(own, Number) and not own.thin]
    for at, start in numbers:
        if suspect[start]:
            found[at] = [code for code in _find(X[:, start])[0] if code not in real]
    shared = sorted({code for codes in found.values() for code in codes if abs(code) >= 99})
    for at, start in numbers if any(found.values()) else []:
        column, cells = columns[at], X[:, start]
        rest = cells[~np.isin(cells, [*shared, *found.get(at, [])]) & ~np.isnan(cells)]
        codes = sorted({*found.get(at, []), *(code for code in shared if len(rest) and _is_foreign(code, rest))})
        for code in codes:
            if (hits := cells == code).any():
                X[:, start] = cells = np.where(hits, np.nan, cells)
                notes.about(
                    column.name,
                    f"Read {code:.15g} as a code for missing in {{}}, far from whose values it lies. "
                    f"--not-missing={code:.15g} keeps it.",
                )
        assert isinstance(column, Number)
        spelled = (f"{code:.17g}" if abs(code) >= _FILLS[0] else f"{code:.15g}" for code in codes)
        columns[at] = replace(column, missing=(*column.missing, *(at.replace(".", column.decimal) for at in spelled)))
    for at, column in enumerate(columns):
        if isinstance(column, Date) and column.parts[0] == "days":
            parts = X[:, schema.starts[at] : schema.starts[at + 1]]
            columns[at] = _blank_dates(column, parts, not_missing, notes)
            for place, cells in enumerate(parts.T if columns[at] != column else (), schema.starts[at]):
                X[:, place] = cells
    return schema.with_columns(columns)


def codes_of(schema: Schema) -> set[float]:
    return {code for column in schema.columns if isinstance(column, Number) for code in column.missing_codes}


def coded_targets(name: str, y: Array, known: Collection[float], not_missing: Sequence[str], notes: Notes) -> Array:
    """Which targets are codes. `known` are the codes of the table's other columns.

    A rare loss of a fixed size looks like a code too, so a value that could be either stops the work.
    """
    real, (found, beyond_doubt) = real_values(not_missing), _find(y)
    rest = y[~np.isin(y, [*found, *known]) & ~np.isnan(y)]
    beyond_doubt += [code for code in known if len(rest) and (code in found or _is_foreign(code, rest))]
    coded = np.zeros(len(y), bool)
    for code in sorted({*found, *beyond_doubt} - real):
        hits = y == code
        rows = count(int(hits.sum()), "row")
        if code in beyond_doubt and hits.any():
            coded |= hits
            notes.add(
                f"Read the target {code:.15g} as a code for missing in {rows}. --not-missing={code:.15g} keeps it."
            )
        elif hits.sum() >= max(3, 0.005 * len(y)):
            raise InputError(
                f"The target {name!r} is {code:.15g} in {rows}, apart from all its other values. Give "
                f"--missing={code:.15g} if that means missing, or --not-missing={code:.15g} if it is an outcome."
            )
    return coded


def _are_fills(values: Array) -> Array:
    return np.abs(np.abs(values)[:, None] / _FILLS - 1).min(axis=1) < 1e-5


def _look_like_codes(values: Array) -> Array:
    return np.isin(values, _CODES) | _are_fills(values)


def _is_foreign(code: float, rest: Array) -> bool:
    low, high = rest.min(), rest.max()
    return bool(max(low - code, code - high) > 3 * (high - low) or (code < 0 <= low and len(rest) >= 100))


def _find(cells: Array) -> tuple[list[float], list[float]]:
    """The codes of one column, and those of them that can hardly be anything else."""
    values, sizes = np.unique(cells[np.isfinite(cells)], return_counts=True)
    coded = _look_like_codes(values)
    ends = [min(int(np.argmin(np.r_[side, False])), _MOST_CODES) for side in (coded, coded[::-1])]
    found: list[float] = []
    for sign, own, other in ((1, *ends), (-1, *ends[::-1])):
        ordered, counts = values[::sign], sizes[::sign]
        for taken in range(own, 0, -1):
            rest = slice(taken, max(len(values) - other, taken + 2))
            if _stand_apart(ordered[:taken], counts[:taken], ordered[rest], counts[rest]):
                found += ordered[:taken].tolist()
                break
    for at in np.flatnonzero(np.isin(-values, _NINES) & (values <= -999)).tolist():  # a pile amid values of both signs
        near = np.delete(sizes[max(0, at - 5) : at + 6], min(at, 5))
        if values[at] not in found and len(near) >= 5 and sizes[at] >= 10 * near.max():
            found.append(float(values[at]))
    rest_values = values[~np.isin(values, found)]
    beyond_doubt = [
        code
        for code in found
        if is_usual_code(code) and (code < 0 or code > 99 or code - rest_values.max() > np.ptp(rest_values))
    ]
    return found, beyond_doubt


def _stand_apart(codes: Array, hits: Array, rest: Array, sizes: Array) -> bool:
    """Both run from the column's end inward."""
    if len(rest) < 2 or sizes.sum() < 10:
        return False
    code, rows = codes[-1], hits.sum()
    gap, span = abs(rest[0] - code), np.ptp(rest)
    if abs(code) >= _FILLS[0]:
        return bool(np.abs(rest).max() < abs(code) / 1e8)
    if (code < 0) != (code < rest[0]) or (rows < 2 and (abs(code) < 999 or code in _ROUND)):
        return False
    if code > 0 and np.average(np.floor(rest) % 10 == 9, weights=sizes) > 0.4:  # prices such as 499 and 999
        return False
    if code == -1:  # only a pile, below measurements that are never negative
        return bool(rest[0] >= 0 and rest[-1] > 10 and rows > max(0.01 * sizes.sum(), 3 * sizes[0]))
    if gap > span:
        return True
    return bool(rows > 2 and gap > abs(code) / 4 and len(rest) >= 10 and (code >= 999 or rest[0] >= 0 > code))


def _blank_dates(column: Date, parts: Array, not_missing: Sequence[str], notes: Notes) -> Feature:
    days = parts[:, 0]
    coded = np.isin(days, list(_DATE_CODES))
    rest = days[~coded & ~np.isnan(days)]
    if len(rest) < 10:
        return column
    for code in np.unique(days[coded]).tolist():
        day = _DATE_CODES[code]
        if max(rest.min() - code, code - rest.max()) > max(3650, np.ptp(rest) / 4) and day not in not_missing:
            parts[days == code] = np.nan
            column = replace(column, missing=(*column.missing, day))
            notes.about(column.name, f"Read {day} as a code for missing in {{}}. --not-missing={day} keeps it.")
    return column

"""Numbers as people write them: no unit prefixes, and powers of ten only where digits would be unreadable."""

import math
from collections.abc import Sequence

import numpy as np

_SCALES = ((1e18, "quintillion"), (1e15, "quadrillion"), (1e12, "trillion"), (1e9, "billion"), (1e6, "million"))
_PLAIN = (1e-7, 1e21)
_EXACT = 1e15  # a float has no more digits


def figure(value: float, digits: int = 3) -> str:
    """For a table: 0.000003, 12.3, 45,678 or 7,380,123,456. From a quadrillion, as `spoken`."""
    value = float(value)
    if value == 0:
        return "0"
    if not math.isfinite(value) or not _PLAIN[0] <= abs(value) < _PLAIN[1]:
        return f"{value:.{digits}g}"
    if abs(value) >= _EXACT:
        return spoken(value, digits)
    if abs(float(f"{value:.{digits}g}")) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    whole, point, fraction = np.format_float_positional(value, digits, fractional=False, trim="-").partition(".")
    return f"{float(whole):,.0f}{point}{fraction}"


def spoken(value: float, digits: int = 3) -> str:
    """For a sentence or an axis: as `figure`, but 7.38 billion."""
    rounded = float(f"{value:.{digits}g}")
    for size, word in _SCALES:
        if size <= abs(rounded) and abs(value) < _PLAIN[1]:
            return f"{figure(rounded / size, digits)} {word}"
    return figure(value, digits)


def told_apart(values: Sequence[float]) -> list[str]:
    """As `spoken`, with as many digits as keep different values different."""
    for digits in range(3, 16):
        words = [spoken(value, digits) for value in values]
        if len(set(words)) == len(set(values)):
            break
    return words

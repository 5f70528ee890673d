"""Numbers as people write them: no unit prefixes, and powers of ten only where digits would be unreadable."""

import math

import numpy as np

_SCALES = ((1e12, "trillion"), (1e9, "billion"), (1e6, "million"))
_PLAIN = (1e-7, 1e15)


def figure(value: float, digits: int = 3) -> str:
    """For a table: 0.000003, 12.3, 45,678 or 7,380,123,456. No digit before the point is rounded away."""
    value = float(value)
    if value == 0:
        return "0"
    if not math.isfinite(value) or not _PLAIN[0] <= abs(value) < _PLAIN[1]:
        return f"{value:.{digits}g}"
    if abs(float(f"{value:.{digits}g}")) >= 10 ** (digits - 1):
        return f"{value:,.0f}"
    whole, point, fraction = np.format_float_positional(value, digits, fractional=False, trim="-").partition(".")
    return f"{float(whole):,.0f}{point}{fraction}"


def spoken(value: float, digits: int = 3) -> str:
    """For a sentence or an axis: as `figure`, but 7.38 billion."""
    rounded = float(f"{value:.{digits}g}")
    for size, word in _SCALES:
        if size <= abs(rounded) < _PLAIN[1]:
            return f"{figure(rounded / size, digits)} {word}"
    return figure(value, digits)

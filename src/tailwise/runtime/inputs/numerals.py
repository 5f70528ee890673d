"""Numbers as people write them: "$1,200", "1.234,5", "(12)", "45 %", "<0.2"."""

import math
import re
from datetime import timedelta
from typing import Any

from .cells import NOT_A_VALUE, spell, tidy

CURRENCY = (
    r"(?:(?:US|AU|CA|NZ|HK|[ACRS])?\$|[\u00a2-\u00a5\u20a0-\u20bf]"
    r"|USD|EUR|GBP|JPY|CHF|CAD|AUD|CNY|INR|SEK|NOK|DKK|PLN|BRL|kr\.?|z\u0142)"
)
_SYMBOLS = {"$": "USD", "US$": "USD", "A$": "AUD", "AU$": "AUD", "C$": "CAD", "CA$": "CAD", "R$": "BRL", "kr.": "kr"}
_SYMBOLS |= {"\u20ac": "EUR", "\u00a3": "GBP", "\u00a5": "JPY", "\u20b9": "INR", "z\u0142": "PLN"}
_CURRENCY = re.compile(CURRENCY)
BARE = re.compile(r"[-+]?(?:\d+(?:\.\d*)?|\.\d+)(?:[eE][-+]?\d+)?", re.ASCII)
_BOUND = re.compile(r"(?P<sign>[<>]=?|[\u2264\u2265]) ?(?P<limit>[^<>\u2264\u2265]+)|(?P<least>[^+<>]*[\d%])\+")
_BEYOND = 1e-4  # of a limit. Single precision still tells the two apart.
_DRESSED = re.compile(
    rf"(?P<before>[-+]?) ?{CURRENCY}? ?(?P<open>\(?) ?{CURRENCY}? ?(?P<sign>[-+]?)"
    r"(?P<digits>[.,]?\d(?:[\d.,' ]*\d)?[.,]?)(?P<exponent>[eE][-+]?\d+)?"
    rf" ?{CURRENCY}? ?(?P<close>\)?)(?P<after>-?)"
)
# A group of two digits before the last group is the Indian way: 12,34,567.
_DIGITS = {
    decimal: re.compile(
        rf"(?:\d*|[1-9]\d{{0,2}}([{group}' ])(?:(?:\d{{3}}\1)*|(?:\d{{2}}\1)*)\d{{3}})(?:[{decimal}]\d*)?"
    )
    for decimal, group in (".,", ",.")
}
_PLAIN = {
    ".": str.maketrans("", "", ",' "),
    ",": str.maketrans(",", ".", ".' "),
}
_SIGNS = str.maketrans({"\u2212": "-", "\u2013": "-", "\u2019": "'"})
_WORDS = {"true": 1.0, "false": 0.0, "\u221e": math.inf, "-\u221e": -math.inf} | {
    sign + word: float(sign + word) for sign in ("", "+", "-") for word in ("inf", "infinity")
}


def parse_number(cell: Any, decimal: str = ".", unit: str = "") -> float | None:
    """The cell's number, NaN if it is missing, or None if it is something else.

    A currency is only dress. So is the column's `unit`, such as "%" or "kg": "45 %" is 45. A percent
    sign that the column does not have is refused, because it could mean 45 or 0.45. "<0.2" is just under 0.2.
    """
    if isinstance(cell, str) and decimal == "." and BARE.fullmatch(cell):
        return float(cell)
    if isinstance(cell, timedelta):
        return None if unit else cell.total_seconds()
    if isinstance(cell, float) or (isinstance(cell, int) and cell.bit_length() < 1024):
        return float(cell)
    if not isinstance(cell, str):  # Decimal and NumPy types print with a point.
        decimal = "."
    text = tidy(spell(cell)).translate(_SIGNS).removeprefix("'")
    lower = text.lower()
    if lower in NOT_A_VALUE:
        return math.nan
    if lower in _WORDS:
        return _WORDS[lower]
    if not (bound := _BOUND.fullmatch(text)):
        return _undressed(text, decimal, unit)
    limit = _undressed(bound["limit"] or bound["least"], decimal, unit)
    return None if limit is None else beyond(limit, {"<": -1, ">": 1}.get(bound["sign"], 0))


def is_bound(cell: Any) -> bool:
    """Whether a cell gives only a limit, as "<0.2" and "90+" do."""
    return isinstance(cell, str) and _BOUND.fullmatch(cell.strip()) is not None


def side_of(cell: Any) -> int | None:
    """0 for a cell that is under a limit which it does not state, as "<LOD" is, and 1 for one that is over."""
    found = re.fullmatch(r"([<>]) ?[a-z][a-z. ]*", cell.strip().lower()) if isinstance(cell, str) else None
    return None if found is None else "<>".index(found[1])


def beyond(limit: float, sign: int) -> float:
    return limit + sign * _BEYOND * (abs(limit) or 1)


def currencies(text: str, unit: str = "") -> set[str]:
    """The currencies that numbers are dressed in, with one name for each: $ and USD are both "USD"."""
    return {_SYMBOLS.get(found, found) for found in _CURRENCY.findall(text.replace(unit, "") if unit else text)}


def _undressed(text: str, decimal: str, unit: str) -> float | None:
    match = _DRESSED.fullmatch("".join(text.rsplit(unit, 1)).rstrip() if unit else text)
    if not match or not _DIGITS[decimal].fullmatch(match["digits"]):
        return None
    signs = match["before"] + match["sign"] + match["open"] + match["after"]
    if len(signs) > 1 or bool(match["open"]) != bool(match["close"]):
        return None
    value = float(match["digits"].translate(_PLAIN[decimal]) + (match["exponent"] or ""))
    return value if signs in ("", "+") else -value

"""Tell a table's rows from the titles and notes around them."""

import re
import statistics
from collections import Counter
from collections.abc import Sequence
from dataclasses import dataclass
from enum import Enum, auto
from functools import lru_cache

import numpy as np

from tailwise.files.spelling import is_value
from tailwise.runtime.inputs.cells import NOT_A_VALUE, fold

Row = list[str]
MOST_NOTES = 5000
SAMPLE_ROWS = 200
COLUMNS_JUDGED = 60
RULE = re.compile(r"[-_=*~#]{3,}")
_CELLS_WEIGHED = 24
_LONG_WORDS = 4
_FIGURE = re.compile(r"[-+(<>$\u00a3\u20ac]*\.?\d[-\d.,:/% )]*\S?")
# What statistics offices write for no figure, and beside an estimate: ":", "***", "[x]", "12.3 p", "8.9*".
_NO_FIGURE = re.compile(r"[:*./\u2026-]+(?: [a-z]{1,2})?|x|\[[a-z]\]")
_FLAGGED = re.compile(r"(?:[<>]=? ?)?[-+]?\d[\d.,]*(?: [a-z]{1,2}|[*#]+| ?\[\w\]| ?\(\w\))?")
_DATE = re.compile(r"\d[-/.]\d+[-/.]\d{4}|\d{4}-\d\d-|[a-zA-Z]{3}\W+\d{4}")
_COMMENT = re.compile(r"#(?!\w)|//|[%!]\s|/\*")
_NOTE = re.compile(
    r"(?:data )?(?:sources?|(?:foot)?notes?|quellen?|fuente|fonte|copyright|caveats?)(?: ?\d+)? ?(?::|\.|$)"
    r"|\(\d+ rows?(?: affected)?\)$|\d+ rows? (?:selected|in set)"
    r"|```|\u00a9|[-_=*~#]{3,}|(?:\*+|\u2020|\(\w{1,2}\)|\[[\w ]{1,8}\]|\d{1,2}\)) ?\w+ ",
    re.IGNORECASE,
)
_LABELLED = re.compile(r"[^\W\d][^:]{0,40}:(?: |$)|https?://")


class Kind(Enum):
    """What a row is. A `PLAIN` one has nothing for or against it, and an `ODD` one could be a row with a bad cell."""

    EMPTY = auto()
    DATA = auto()
    PLAIN = auto()
    ODD = auto()
    NOTE = auto()


def filled(row: Row) -> int:
    return sum(map(bool, map(str.strip, row)))


@lru_cache(maxsize=4096)
def is_absent(cell: str) -> bool:
    text = fold(cell)
    return text in NOT_A_VALUE or bool(_NO_FIGURE.fullmatch(text))


def is_comment(row: Row) -> bool:
    return bool(row and _COMMENT.match(row[0]))


def weigh(row: Row, spaced: bool) -> tuple[float, bool]:
    """How much the row looks like data, and whether it has a figure. If `spaced`, each word of a note is a cell."""
    cells = [text for cell in row[:_CELLS_WEIGHED] if (text := cell.strip())]
    words = [cell for cell in cells if not _FIGURE.fullmatch(cell)]
    long = [cell for cell in words if cell.count(" ") + 1 >= _LONG_WORDS]
    figures = len(cells) - len(words)
    weight = figures + 0.5 * (len(words) - len(long)) + 0.01 * len(long)
    if spaced and 2 * figures < len(cells):
        weight = 1e-5 if row[-1].endswith(".") or not figures else 1e-3
    if long:
        runs_on = len(cells) > 1 and cells[0][0].isupper() and cells[-1][0].islower() and " " in cells[-1]
        weight /= 100 if figures < 2 and (runs_on or (cells[-1] in long and cells[-1].endswith("."))) else 5
    if is_comment(row) or (cells and figures < 2 and _NOTE.match(cells[0])):
        weight /= 100
    elif cells and figures < 2 and _LABELLED.match(cells[0]):
        weight /= 20
    return weight, figures > 0


def find_body(rows: Sequence[Row], spaced: bool = False) -> tuple[list[int], float]:
    """The positions of the longest stretch of rows that are alike and look like data, and its weight.

    Where none stands out, as among free texts, these are all the rows but comments.
    """
    used = [at for at, row in enumerate(rows) if filled(row)]
    if not used:
        return [], 0.0
    weights, figured = (np.array(side) for side in zip(*(weigh(rows[at], spaced) for at in used), strict=True))
    sizes = np.array([len(rows[at]) for at in used])
    fills = np.array([filled(rows[at][:_CELLS_WEIGHED]) for at in used])
    forms = 4 * sizes + 2 * figured + (fills > 1)
    peers = np.flatnonzero(forms == np.bincount(forms, weights).argmax())
    heft = np.cumsum(weights[peers])
    typical = peers[np.searchsorted(heft, heft[-1] / 2)]
    alike = (forms == forms[typical]) & (weights >= weights[typical] / 6) & (2 * fills >= fills[typical])
    lead = np.r_[0, np.cumsum(np.where(alike, 1, -1))]
    end = int((lead - np.minimum.accumulate(lead)).argmax())
    start = end - int(lead[end::-1].argmin())
    if 3 * alike[start:end].sum() < 2 * alike.sum():  # They are scattered, as in a table of many gaps.
        start, end = np.flatnonzero(alike)[[0, -1]] + [0, 1]
    if end - start >= (8 if fills[typical] == 1 else 3) or (figured[typical] and end - start >= min(2, len(used) - 4)):
        return used[start:end], float(weights[start:end].sum())
    return [at for at in used if not is_comment(rows[at])] or used, 0.0


@dataclass(frozen=True)
class _Column:
    """What a column holds: numbers, values that may be dates too, or else text, of which the `levels` repeat.

    `plain` numbers have no dress and no comma, and `marks` are those marks of a note that its own cells have.
    """

    numbers: bool
    values: bool
    plain: bool
    levels: frozenset[str]
    most_words: int
    sentences: bool
    marks: tuple[re.Pattern[str], ...]

    @classmethod
    def of(cls, cells: Row) -> "_Column":
        cells = [cell.strip() for cell in cells if not is_absent(cell)]
        latest = cells[-40:]
        values = [cell for cell in latest if is_value(cell)]
        counts = Counter(cells)
        return cls(
            numbers=bool(values) and all(map(_is_number, values)),
            values=bool(values)
            and len(values) >= 0.5 * len(latest)
            and sum(map(_is_figure, latest)) >= 0.7 * len(latest),
            plain=all(re.fullmatch(r"-?[\d.]+(?:e[-+]?\d+)?", cell) for cell in values),
            levels=frozenset(cell for cell, times in counts.items() if times > 1),
            most_words=max((len(cell.split()) for cell in counts), default=0),
            sentences=any(cell.endswith(".") for cell in counts),
            marks=tuple(mark for mark in (_COMMENT, _NOTE, _LABELLED) if any(map(mark.match, counts))),
        )

    def knows(self, cell: str) -> bool:
        if not self.values:
            return cell.strip() in self.levels
        return _is_figure(cell) and not (self.numbers and _DATE.search(cell))

    def rejects(self, cell: str) -> bool:
        if self.values:
            return not self.knows(cell) and not is_absent(cell)
        words = len(cell.split())
        if self.most_words >= 2 * _LONG_WORDS or cell.strip() in self.levels:
            return False
        return words > max(_LONG_WORDS, 2 * self.most_words) or (
            words > 2 and cell.endswith(".") and not self.sentences
        )

    def is_marked(self, cell: str, mark: re.Pattern[str]) -> bool:
        """Whether the cell begins as a note does, and none of the column's own."""
        return mark not in self.marks and bool(mark.match(cell)) and not (self.values and is_value(cell))


def _is_figure(cell: str) -> bool:
    return is_value(cell) or bool(_FLAGGED.fullmatch(cell.strip()))


def _is_number(cell: str) -> bool:
    return not re.search(r"\d[-/:]\d|\d\.\d+\.\d\d(?:\d\d)?\b|[a-zA-Z]{3}", cell)


class Body:
    """What the rows of a table are like, to judge other rows by."""

    def __init__(self, rows: Sequence[Row], spaced: bool = False) -> None:
        self.spaced, self.places = spaced, find_body(rows, spaced)[0][:SAMPLE_ROWS]
        # A header may lead the stretch, and a total or a note may end it.
        cut = len(self.places) // 5
        sample = [rows[at] for at in (self.places[cut:-cut] if cut else self.places[len(self.places) // 2 :])]
        self.width = statistics.median_high(map(len, sample)) if sample else 0
        self.fill = statistics.median_high(map(filled, sample)) if sample else 0
        judged = range(self.width) if self.width <= COLUMNS_JUDGED else [*range(COLUMNS_JUDGED), self.width - 1]
        self.columns = {at: _Column.of([row[at] for row in sample if at < len(row)]) for at in judged}
        self.value_columns = [at for at, column in self.columns.items() if column.values]
        self.edge = next((at for at, column in self.columns.items() if column.most_words), 0)  # where notes begin

    def values(self, row: Row) -> int:
        """How many columns of numbers or dates hold one in this row."""
        return sum(self.columns[at].knows(row[at]) for at in self.value_columns if at < len(row))

    def words(self, row: Row) -> int:
        """How many columns of numbers or dates hold something else in this row."""
        return sum(self.columns[at].rejects(row[at]) for at in self.value_columns if at < len(row))

    def levels(self, row: Row) -> int:
        """How many columns of text hold one of their levels in this row."""
        return sum(column.knows(row[at]) for at, column in self.columns.items() if at < len(row) and not column.values)

    def judge(self, row: Row) -> Kind:
        if not (size := filled(row)):
            return Kind.EMPTY
        first = next(at for at, cell in enumerate(row) if cell.strip())
        if (column := self.columns.get(first)) is None:
            return Kind.ODD
        lead, ragged, lone = row[first].strip(), len(row) != self.width, size == 1
        known = self.values(row) + self.levels(row)
        alien = filled(row[self.width :]) + sum(
            other.rejects(row[at].strip()) for at, other in self.columns.items() if at < len(row)
        )
        words = sum(len(cell.split()) for cell in row[:COLUMNS_JUDGED])
        if lone and self.width == 1 and is_absent(lead):
            return Kind.PLAIN
        if first > self.edge and not ragged:
            if column.values and not known and len(lead.split()) > _LONG_WORDS:
                return Kind.NOTE
            return Kind.DATA if known > alien else Kind.ODD if alien else Kind.PLAIN
        is_text, is_short = column.most_words >= _LONG_WORDS, ragged or lone or alien > 0 or size < self.fill
        if column.is_marked(lead, _COMMENT) and not first and (ragged or not known):
            return Kind.NOTE
        if column.is_marked(lead, _NOTE) and not known and (is_short or not is_text) and (lone or not is_absent(lead)):
            return Kind.NOTE
        if column.is_marked(lead, _LABELLED) and known <= (lead.endswith(":") and size == 2):
            is_apart = ragged or ((lone or alien or lead.endswith(":")) and not is_text)
            return Kind.NOTE if is_apart else Kind.DATA if known else Kind.PLAIN
        if known > alien:
            return Kind.DATA
        if self.spaced and alien >= 2 * known + 2:
            return Kind.NOTE
        if not known and column.rejects(lead):
            is_caption = lone and not first and self.width > 1 and not re.search(r"\d", lead)
            return Kind.NOTE if is_caption or (words > 2 and (lone or ragged or alien > 1)) else Kind.ODD
        least = max(2, min(column.most_words, _LONG_WORDS)) if lone else max(2 * _LONG_WORDS, column.most_words)
        if not known and ragged and words > least:
            return Kind.NOTE
        return Kind.ODD if alien or (lone and ragged and not known and not re.search(r"\d", lead)) else Kind.PLAIN

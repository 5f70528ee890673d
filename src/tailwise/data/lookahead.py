"""Read further into a long file for what its first rows leave open, so that it is read as a short one would be."""

import contextlib
import re
from collections.abc import Callable, Generator, Sequence
from itertools import islice

import numpy as np

from tailwise.files.options import ReadOptions
from tailwise.files.spelling import date_readings, number_readings
from tailwise.files.table import Table, Values
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells
from tailwise.runtime.inputs.columns import Date, Feature, Number
from tailwise.runtime.inputs.dates import parse_date
from tailwise.runtime.inputs.frames import locate
from tailwise.runtime.inputs.numerals import parse_number
from tailwise.runtime.inputs.schema import Schema

_PROBE = 200
_SHORT_DATE = re.compile(r"(?<![\d/-])\d\d?[-/] ?\d\d?[-/]")
_MARK = re.compile(r"\d[.,]\d")
_RIVALS = {"dmy": "mdy", "mdy": "dmy", "ymd": "iso", ".": ",", ",": "."}


class Lookahead:
    """`reopen` gives the file's blocks from its start. Each question is put to the file once."""

    def __init__(self, reopen: Callable[[], Generator[Table]], schema: Schema, options: ReadOptions) -> None:
        self._reopen, self._schema, self._options = reopen, schema, options
        self._spellings: dict[str, str] = {}
        self._asked: set[str] = set()
        self._keys: list[str] | None = None
        self._pointed: set[str] = set()  # columns that came with their points taken as decimal already

    def add_late_keys(self, table: Table, carry: Sequence[str]) -> None:
        """Give a block of JSON Lines an empty column for each key that only later records have."""
        wanted = [*self._schema.names, *carry]
        if table.read_as.get("format") != "json" or None not in locate(wanted, table.names):
            return
        if self._keys is None:
            with contextlib.closing(self._reopen()) as blocks:
                for block in blocks:
                    self._keys = block.names
                    if None not in locate(wanted, block.names):
                        break
        for name in [name for name in self._keys or () if name not in table.names]:
            table.names.append(name)
            table.columns.append(Cells(np.full(len(table), -1), []))

    def spellings(self, table: Table) -> dict[str, str]:
        """The decimal marks and orders of dates that the file shows, in this block or in any other."""
        if unsettled := self._learn(table, _PROBE) - self._asked:
            self._asked |= unsettled
            with contextlib.closing(self._reopen()) as blocks:
                for block in blocks:
                    self._learn(block, None)
                    if unsettled <= self._spellings.keys():
                        break
        if mixed := sorted(name for name in self._pointed if self._spellings.get(name) == ","):
            raise InputError(
                f"Column {mixed[0]!r} has decimal commas in some rows, and only points in many others. Correct the "
                "cells, or give --decimal."
            )
        dates = [column.name for column in self._schema.columns if isinstance(column, Date)]
        orders = {self._spellings[name] for name in dates if name in self._spellings}
        shared = dict.fromkeys(self._asked.intersection(dates), *orders) if len(orders) == 1 else {}
        return shared | self._spellings

    def _learn(self, table: Table, most: int | None) -> set[str]:
        """Keep what at `most` so many cells of each column show, and give the columns that they leave open."""
        unsettled = set()
        names = self._schema.name_columns(table.names if table.named else None, len(table.names), table.numbered)
        for column, at in zip(self._schema.columns, locate(self._schema.names, names), strict=True):
            if at is not None and table.read_as.get("format") == "csv" and _has_fractions(table.columns[at]):
                self._pointed.add(column.name)
            form = self._open_form(column)
            if form is None or at is None or not isinstance(cells := table.columns[at], Cells):
                continue
            if texts := list(islice((c for c in cells.values if isinstance(c, str) and form.search(c)), most)):
                if spelling := _shown(column, texts):
                    self._spellings[column.name] = spelling
                else:
                    unsettled.add(column.name)
        return unsettled

    def _open_form(self, column: Feature) -> re.Pattern[str] | None:
        if column.name in self._spellings:
            return None
        if isinstance(column, Date) and column.order != "time" and not self._options.date_order:
            return _SHORT_DATE
        return _MARK if isinstance(column, Number) and not column.duration and not self._options.decimal_mark else None


def _has_fractions(column: Values) -> bool:
    return not isinstance(column, Cells) and column.dtype.kind == "f" and bool((np.floor(column) < column).any())


def _shown(column: Feature, texts: list[str]) -> str | None:
    """The one spelling that fits, if some cell does not fit its rival."""
    readings = number_readings(texts, column.unit) if isinstance(column, Number) else date_readings(texts)
    if len(readings) != 1 or (rival := _RIVALS.get(readings[0].spelling)) is None:
        return None
    good = (text for text, bad in zip(texts, readings[0].bad, strict=True) if not bad)
    if isinstance(column, Number):
        return readings[0].spelling if any(parse_number(text, rival, column.unit) is None for text in good) else None
    return readings[0].spelling if any(parse_date(text, rival) is None for text in good) else None

"""The columns that tell the time, and so move on by their nature."""

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.vetting import names
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.columns import Date
from tailwise.runtime.inputs.schema import Schema

_LEAST_CORRELATION = 0.7
_RANGES = ((1900, 2200), (0, 4), (0, 12), (0, 53), (0, 366), (0, 24))  # of the units in `names.CALENDAR`
_CYCLES = {"weekday", "dayofweek", "dow", "dayofyear", "weekend", "season"}


def times_of(dataset: Dataset) -> Array | None:
    """Those that validation followed, or else the first date that says when a row came about."""
    if dataset.times is not None:
        return dataset.times
    for column, start in zip(dataset.schema.columns, dataset.schema.starts, strict=False):
        if isinstance(column, Date) and "days" in column.parts and not names.dates_a_thing(column.name):
            days = dataset.X[:, start + column.parts.index("days")]
            if (gaps := np.isnan(days)).mean() < 0.5:
                return np.where(gaps, np.nanmin(days), days)
    return None


def dated_columns(schema: Schema, cells: Array, times: Array | None, exposure: str | None) -> Array:
    """Which are dates, parts of the calendar by their name and their `cells`, or close followers of the `times`."""
    dated = np.array([column.kind == "date" for column in schema.columns])
    for at, column in enumerate(schema.columns):
        if (unit := names.calendar_unit(column.name)) is not None:
            values, (least, most) = cells[~np.isnan(cells[:, at]), at], _RANGES[unit]
            fits = ((values % 1 == 0) & (values >= least) & (values <= most)).all()
            dated[at] |= fits or column.kind == "category"
        dated[at] |= bool(_CYCLES & set(names.words(column.name)[-1:]))
    if times is not None and np.ptp(times):
        present = ~np.isnan(cells)
        own, clock = (_centred(values, present) for values in (cells, times[:, None]))
        products = (own * clock).sum(axis=0)
        dated |= abs(products) > _LEAST_CORRELATION * np.sqrt((own**2).sum(axis=0) * (clock**2).sum(axis=0))
    return dated & np.array([name != exposure for name in schema.names])


def named_as_time(name: str) -> bool:
    """For a model that did not record its time column."""
    return len(names.words(name)) == 1 and names.is_time(name)


def _centred(values: Array, present: Array) -> Array:
    values = np.where(present, values, 0.0)
    values /= np.maximum(abs(values).max(axis=0), np.finfo(float).tiny)
    return (values - values.sum(axis=0) / np.maximum(present.sum(axis=0), 1)) * present

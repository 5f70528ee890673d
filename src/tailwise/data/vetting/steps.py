"""The steps of vetting in their order, each with its note."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import reduce

import numpy as np

from tailwise.data.dataset import Dataset
from tailwise.data.options import DataOptions
from tailwise.data.vetting import copies, names
from tailwise.data.vetting.groups import could_name_subjects, find_groups
from tailwise.data.vetting.integer_codes import integer_codes
from tailwise.data.vetting.missing_codes import blank_feature_codes
from tailwise.data.vetting.outliers import without_outliers, without_recoveries
from tailwise.data.vetting.running_numbers import running_numbers
from tailwise.data.vetting.times import find_times
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.cells import spell
from tailwise.runtime.inputs.columns import Category, Date, Feature, Number
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.inputs.schema import Schema
from tailwise.runtime.sparse import of_columns
from tailwise.utils.notes import Notes

_FEWEST_ROWS = 50
_OVERRIDE = "--split random shuffles the rows instead."


@dataclass
class Vetting:
    """`settled` features keep their kind and stay features. `others` are columns that are none, with their first
    feature in each of the source's rows. `roles` gains the part that a column was found to play."""

    options: DataOptions
    notes: Notes
    settled: Collection[str] = ()
    others: Sequence[tuple[Feature, Array]] = ()
    roles: dict[str, str] = field(default_factory=dict)

    def columns(self, schema: Schema, X: Array) -> tuple[Schema, Array]:
        """What needs no target. `X` is changed in place."""
        if self.options.literal or not X.size:
            return schema, X
        schema = blank_feature_codes(schema, X, self.options.not_missing, self.notes)
        counting = [name for name in running_numbers(schema, X) if name not in self.settled]
        if not counting or len(counting) == len(schema.names):  # a lone column that counts up is the x of a curve
            return schema, X
        for name in counting:
            at = schema.names.index(name)
            self.others = [*self.others, (schema.columns[at], X[:, schema.starts[at]].copy())]
            self.roles[name] = "set aside (running numbers)"
            self.notes.about(name, "Set aside as running numbers: {}. --keep uses such a column.")
        return without_columns(schema, X, counting)

    def rows(self, dataset: Dataset) -> Dataset:
        if self.options.literal or len(dataset) < _FEWEST_ROWS:
            return dataset
        self.settled = {*self.settled, *dataset.monotone}
        if not self.options.keep_outliers:
            dataset = without_recoveries(without_outliers(dataset, self.notes), self.notes)
        if not np.ptp(dataset.y):
            return dataset
        if self.options.infers_split and dataset.times is None and dataset.fold_ids is None:
            dataset = self._timed(dataset) if dataset.groups is None else dataset
            dataset = self._grouped(dataset) if dataset.times is None else dataset
        return self._recoded(dataset)

    def _every_column(self, dataset: Dataset) -> list[tuple[Feature, Array]]:
        own = [at for at in zip(dataset.schema.columns, dataset.schema.starts, strict=False) if not _is_thin(at[0])]
        return [(column, dataset.X[:, start]) for column, start in own if column.name != dataset.exposure] + [
            (column, cells[dataset.rows]) for column, cells in self.others
        ]

    def _timed(self, dataset: Dataset) -> Dataset:
        columns = self._every_column(dataset)
        dates = {at.name: cells for at, cells in columns if isinstance(at, Date) and at.order != "time"}
        numbers = {at.name: cells for at, cells in columns if isinstance(at, Number) and names.is_time(at.name)}
        if (found := find_times(dataset.without_ngrams, dates, numbers)) is None:
            return dataset
        self.notes.add(
            f"Validation runs forward in {listed(found.columns)}, because the target moves over time: a quick model's "
            f"error is {found.ratio:.1f} times as large on later rows as on shuffled ones. To fill gaps within these "
            f"times, {_OVERRIDE}"
        )
        self.roles |= {name: "time" for name in found.columns if name not in dataset.schema.names}
        return replace(dataset, times=found.times)

    def _grouped(self, dataset: Dataset) -> Dataset:
        columns = [(at, cells) for at, cells in self._every_column(dataset) if isinstance(at, Number | Category)]
        labels = {at.name: cells for at, cells in columns if could_name_subjects(at.name)}
        whole = {name: cells for name, cells in labels.items() if not (cells % 1 > 0).any()}
        found = find_groups(dataset.without_ngrams, whole)
        for grouping in found:
            self.notes.add(
                f"{grouping.what} stay on one side of every split, because they give away one another's targets; so "
                f"the scores hold for new ones. If new rows repeat known ones as often, {_OVERRIDE}"
            )
        if not found:
            return dataset
        named = {at.column for at in found if at.column is not None}
        self.roles |= dict.fromkeys(named, "group")
        codes = [at.codes for at in found]
        if dataset.groups is not None:
            codes.append(dataset.groups)
        dataset = replace(dataset, groups=reduce(copies.merge_groups, codes).astype(np.int64))
        unused = [name for name in dataset.schema.names if name in named and name not in self.settled]
        if not unused or set(dataset.schema.names) <= {*unused, dataset.exposure}:
            return dataset
        for name in unused:
            self.notes.about(name, "Used for validation or weighting, and not as a feature: {}.")
        schema, X = without_columns(dataset.schema, dataset.X, unused)
        return replace(dataset, schema=schema, X=X)

    def _recoded(self, dataset: Dataset) -> Dataset:
        if not (found := integer_codes(dataset.without_ngrams, {*self.settled, *filter(None, [dataset.exposure])})):
            return dataset
        X, columns = dataset.X.copy(), list(dataset.schema.columns)
        for name in found:
            at = dataset.schema.names.index(name)
            cells = X[:, dataset.schema.starts[at]]
            levels = tuple(sorted(map(spell, np.unique(cells[~np.isnan(cells)]).tolist())))
            columns[at] = Category(name, columns[at].missing, levels)
            X[:, dataset.schema.starts[at]] = columns[at].encode(cells)[:, 0]
            self.notes.about(
                name, "Read {} as categories, because the order of the numbers tells little; see --numeric."
            )
        return replace(dataset, schema=dataset.schema.with_columns(columns), X=X)


def _is_thin(column: Feature) -> bool:
    return isinstance(column, Number) and column.thin


def without_columns(schema: Schema, X: Array, unwanted: Collection[str]) -> tuple[Schema, Array]:
    kept = schema.with_columns([column for column in schema.columns if column.name not in unwanted])
    return kept, of_columns(X, np.array([name not in unwanted for name in schema.sources]))

"""Choose the features among a table's columns, and build their matrix."""

import re
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.data.inference.kinds import Parsed, parse_column
from tailwise.data.inference.values import ValueReader
from tailwise.data.options import DataOptions
from tailwise.files import limits
from tailwise.files.sparse import SparseColumn, matrix_of
from tailwise.files.table import Table
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells
from tailwise.runtime.inputs.columns import Category, Number
from tailwise.runtime.sparse import side_by_side, stays_sparse
from tailwise.utils.declare import flag
from tailwise.utils.threads import map_long

_KIND_OPTIONS = {"categorical": "category", "numeric": "number", "date": "date", "text": "text"}
_ID_NAME = re.compile(
    r"(?i:(?:^|[\W_])(?:id|uid|uuid|key|rowid|rownames?)$|^id[\W_]|^unnamed: \d+$"
    r"|^(?:index|idx|no\.?|nr|#|(?:row|record|serial|obs)[\W_]?(?:no\.?|nr|num|number|index)?)$)|[a-z](?:Id|ID)$"
)
_FEWEST_ROWS_FOR_IDS = 10
ROW_NUMBER = "row numbers"


class Choices:
    """What the options say about columns, by position."""

    def __init__(self, table: Table, options: DataOptions) -> None:
        kinds: dict[int, str] = {}
        for option, kind in _KIND_OPTIONS.items():
            for at in positions(table, options, option):
                if kinds.setdefault(at, kind) != kind:
                    raise InputError(f"Column {table.names[at]!r} cannot be both a {kinds[at]} and a {kind}.")
        drop, keep, keep_case = (positions(table, options, name) for name in ("drop", "keep", "keep_case"))
        drop |= positions(table, options, "id") | {table.find(name, "--audit") for name in options.audit}
        if both := drop & keep:
            raise InputError(
                f"Column {table.names[min(both)]!r} is given to --keep, and is dropped, audited, an id or a target."
            )
        self.exposure = None if options.exposure is None else table.find(options.exposure, "--exposure")
        if self.exposure is not None:
            at = self.exposure
            if at in drop or kinds.setdefault(at, "number") != "number":
                raise InputError(f"The exposure {table.names[at]!r} must be read as numbers, and cannot be dropped.")
        self.kinds, self.drop, self.keep, self.keep_case = kinds, drop, keep | kinds.keys(), keep_case


def choose_features(
    reader: ValueReader, choices: Choices, candidates: list[int]
) -> tuple[dict[int, Parsed], dict[int, str]]:
    """The candidates parsed, and why some of them are set aside."""
    table = reader.table
    parsed, aside = {}, {}
    for at in candidates:
        name, values, keep_case = table.names[at], table.columns[at], at in choices.keep_case
        parsed[at] = parse_column(name, values, reader, choices.kinds.get(at), keep_case=keep_case)
        if at == choices.exposure and isinstance(column := parsed[at].column, Number):
            parsed[at] = replace(parsed[at], column=replace(column, omissible=False))  # or forgetting it would give 0
        if at in choices.keep:
            if parsed[at].is_id:
                parsed[at] = parse_column(name, values, reader, "category", keep_case=keep_case)
        elif reason := _why_useless(parsed[at]):
            aside[at] = reason
    if len(aside) == len(parsed):  # A lone column that counts up is meant as the x of a curve.
        aside = {at: why for at, why in aside.items() if why != ROW_NUMBER or _ID_NAME.search(table.names[at])}
    for at, reason in aside.items():
        cure = "" if reason in ("constant", "empty") else " --keep uses such a column."
        table.notes.about(table.names[at], f"Set aside as {reason}: {{}}.{cure}")
    return parsed, aside


def build_matrix(features: list[Parsed], table: Table) -> Array:
    """What the schema's `matrix` gives for the table, without parsing it again."""
    thin: list[Any] = [feature.values for feature in features if isinstance(feature.values, SparseColumn)]
    if not thin:
        return _dense_matrix(features, table)
    rest = [feature for feature in features if not isinstance(feature.values, SparseColumn)]
    is_thin = np.repeat([isinstance(at.values, SparseColumn) for at in features], [at.column.width for at in features])
    blocks = [matrix_of(thin), *([_dense_matrix(rest, table)] if rest else [])]
    X = side_by_side(blocks, np.argsort(~is_thin, kind="stable"))
    if stays_sparse(X.shape, X.csr.nnz):
        return X
    limits.check_shape(*X.shape)
    return np.asarray(X)


def _dense_matrix(features: list[Parsed], table: Table) -> Array:
    width = sum(feature.column.width for feature in features)
    limits.check_shape(len(table), width)
    parts = map_long(lambda feature: feature.encode().T, features, len(table))
    X = np.empty((len(table), width))
    step = max(256, 2**17 // width)  # Transposing a block that fits the cache is several times quicker.

    def fill(start: int) -> bool:
        block = np.concatenate([part[:, start : start + step] for part in parts])
        X[start : start + step] = block.T
        return bool(np.isinf(block).any())

    if any(map_long(fill, range(0, len(table), step), len(table))):
        infinite = np.isinf(X)
        X[infinite] = np.nan
        sources = [feature.column.name for feature in features for _ in range(feature.column.width)]
        for at in np.flatnonzero(infinite.any(axis=0)):
            table.notes.about(sources[at], "Infinite values count as missing in {}.")
    return X


def positions(table: Table, options: DataOptions, option: str) -> frozenset[int]:
    """A value that names no column may be a list with commas."""
    found = set()
    for value in getattr(options, option):
        try:
            found.add(table.find(value, flag(option)))
        except InputError:
            found.update(table.find(name, flag(option)) for name in value.split(","))
    return frozenset(found)


def _why_useless(parsed: Parsed) -> str | None:
    column, values = parsed.column, parsed.values
    if parsed.is_id:
        return "ids"
    if isinstance(values, SparseColumn):
        return None if len(values.rows) else "constant"
    if isinstance(values, Cells):
        if not isinstance(column, Category) or len(column.levels) > 1:
            return None
        values = parsed.encode()[:, 0]
    # One value among gaps is a flag, and no constant.
    if not np.isfinite(values[0]):
        if not np.isfinite(values).any():
            return "empty"
    elif values[0] == values[-1] and (values == values[0]).all():
        return "constant"
    if not isinstance(column, Number) or len(values) < _FEWEST_ROWS_FOR_IDS:
        return None
    if values[0] in (0, 1) and values[-1] - values[0] == len(values) - 1 and (np.diff(values) == 1).all():
        return ROW_NUMBER
    whole = _ID_NAME.search(column.name) and (values == np.floor(values)).all()
    if whole and len(np.unique(values)) >= 0.95 * len(values):
        return ROW_NUMBER if column.name.startswith("Unnamed: ") else "ids"
    return None

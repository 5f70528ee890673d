"""What a table holds, and what `fit` would make of it."""

from typing import Any

import numpy as np
from sklearn.base import clone

from tailwise.data.conform import hints_for
from tailwise.data.inference.features import ROW_NUMBER
from tailwise.data.inference.kinds import Parsed, parse_column
from tailwise.data.inference.nested import unnested
from tailwise.data.inference.schema import infer_schema
from tailwise.data.inference.values import ValueReader
from tailwise.data.loading import make_dataset, obstacle
from tailwise.data.options import DataOptions
from tailwise.data.roles import find_roles
from tailwise.data.target import Target
from tailwise.files.reading import read_table
from tailwise.files.sparse import SparseColumn
from tailwise.files.table import Values
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING, Cells, distinct, fold, spell
from tailwise.runtime.inputs.columns import Category, Date, Feature, Number

_BARS = 12
_LEVELS_SHOWN = 3


def inspect_table(source: Any, target: str | None, options: DataOptions, relevance: Any = None) -> dict[str, Any]:
    """Rows, columns, target and notes, as plain JSON values. `relevance` is an unfitted `Relevance`.

    A table that is read but cannot be fitted is described all the same, and the last note says why.
    """
    table = read_table(source, hints_for(options, [] if target is None else [str(target)]))
    table = unnested(table, target, options)
    typed = infer_schema(table, target, options)
    problem = obstacle(typed)
    schema = typed.schema if problem else make_dataset(typed).schema
    notes = typed.notes.sentences()
    if typed.target is not None and problem:
        notes.append(f"This cannot be fitted. {problem}")

    roles = {table.names[at]: role.removesuffix("_column") for role, at in find_roles(table, options, None).items()}
    roles |= {name: f"set aside ({typed.aside[name]})" if name in typed.aside else "feature" for name in typed.parsed}
    if "exposure" in typed.roles:
        roles[typed.roles["exposure"]] = "exposure"
    roles |= typed.vetting.roles if typed.vetting else {}
    vetted = {column.name: column for column in schema.columns}
    columns = []
    for name, values in zip(table.names, table.columns, strict=True):
        if typed.target is not None and name == typed.target.name:
            kind, missing = "number" if typed.target.classes is None else "category", np.isnan(typed.target.values)
            columns.append({"name": name, "kind": kind, "missing": int(missing.sum()), "role": "target"})
        elif not (name.startswith("Unnamed: ") and typed.aside.get(name) in (ROW_NUMBER, "empty")):
            parsed = typed.parsed.get(name) or _parse_unused(name, values, ValueReader(table, options))
            parsed = _as_vetted(parsed, vetted.get(name, parsed.column))
            columns.append(_describe(parsed) | {"role": roles.get(name, "dropped")})
    return {
        "source": table.source,
        "read_as": table.read_as,
        "rows": len(table),
        "columns": columns,
        "target": typed.target and _target(typed.target, relevance),
        "notes": notes,
    }


def _parse_unused(name: str, values: Values, reader: ValueReader) -> Parsed:
    try:
        return parse_column(name, values, reader)
    except InputError:
        return parse_column(name, values, reader, "text")


def _as_vetted(parsed: Parsed, column: Feature) -> Parsed:
    if column == parsed.column or isinstance(parsed.values, Cells):
        return parsed
    if isinstance(column, Number):
        return Parsed(column, column.parse(parsed.values))
    if isinstance(column, Date):
        return Parsed(column, column.parse(np.round(parsed.values * 1e3).astype("datetime64[ms]")))
    return Parsed(column, distinct(parsed.values))


def _describe(parsed: Parsed) -> dict[str, Any]:
    column, values = parsed.column, parsed.values
    about: dict[str, Any] = {"name": column.name, "kind": column.kind}
    if isinstance(values, Cells):
        if isinstance(column, Category) and not parsed.is_id:
            gaps = values.spread([column.code(cell) for cell in values.values])
            more = {"levels": len(column.levels), "examples": list(column.levels[:_LEVELS_SHOWN])}
        else:
            gaps = values.spread([np.nan if fold(spell(cell)) in MISSING else 0 for cell in values.values])
            more = {"examples": [spell(cell).strip() for cell in values.values[:1]]}
        return about | {"missing": int(np.isnan(gaps).sum())} | more
    values = np.r_[values.cells, 0.0] if isinstance(values, SparseColumn) else values
    known = values[np.isfinite(values)]
    about["missing"] = len(values) - len(known)
    if len(known) and isinstance(column, Number):
        about |= {"min": float(known.min()), "max": float(known.max())}
    elif len(known) and isinstance(column, Date):
        about |= {"min": _stamp(known.min(), column), "max": _stamp(known.max(), column)}
    return about


def _stamp(seconds: float, column: Date) -> str:
    day, clock = str(np.datetime64(int(seconds), "s")).split("T")
    return clock if column.order == "time" else f"{day} {clock}" if "hour" in column.parts else day


def _target(target: Target, relevance: Any) -> dict[str, Any]:
    y, _ = target.known()
    about: dict[str, Any] = {"name": target.name, "task": target.task, "missing": len(target.values) - len(y)}
    if not len(y):
        return about
    if target.classes is not None:
        labels = [label if isinstance(label, int | float) else str(label) for label in target.classes.tolist()]
        sizes = np.bincount(y, minlength=len(labels)).tolist()
        about["classes"] = [{"label": label, "rows": size} for label, size in zip(labels, sizes, strict=True)]
        if target.classes.dtype.kind in "biuf":
            about["mean"] = float(target.classes[y].mean())
        return about
    about |= {
        "mean": float(y.mean()),
        "median": float(np.median(y)),
        "min": float(y.min()),
        "max": float(y.max()),
    }
    if y.min() == y.max():
        return about
    scaled = (y - y.mean()) / np.ptp(y)
    sizes, edges = np.histogram(y - y.min(), _BARS)
    phi = (Relevance() if relevance is None else clone(relevance)).fit(y)
    return about | {
        "std": float(scaled.std() * np.ptp(y)),
        "skewness": float(np.mean(scaled**3) / scaled.std() ** 3),
        "zeros": int(np.count_nonzero(y == 0)),
        "histogram": {"edges": (edges + y.min()).tolist(), "rows": sizes.tolist()},
        "rare": {
            "rows": int(phi.is_rare(y).sum()),
            "below": phi.rare_bounds_[0],
            "above": phi.rare_bounds_[1],
            "description": phi.describe(),
        },
    }

"""What a table holds, and what `fit` would make of it."""

from typing import Any

import numpy as np
from sklearn.base import clone

from tailwise.data.features import ROW_NUMBER
from tailwise.data.kinds import Parsed, parse_column
from tailwise.data.loading import obstacle
from tailwise.data.options import DataOptions
from tailwise.data.survey import Survey, survey
from tailwise.data.target import Target
from tailwise.data.values import ValueReader
from tailwise.metrics.relevance import Relevance
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import MISSING, Cells, fold, spell
from tailwise.runtime.inputs.columns import Category, Date, Number
from tailwise.utils.notes import Notes

_BARS = 12
_LEVELS_SHOWN = 3


def inspect_table(source: Any, target: str | None, options: DataOptions, relevance: Any = None) -> dict[str, Any]:
    """Rows, columns, target and notes, as plain JSON values. `relevance` is an unfitted `Relevance`.

    A table that is read but cannot be fitted is described all the same, and the last note says why.
    """
    found = survey(source, target, options)
    table = found.table
    notes = table.notes.sentences()
    if found.target is not None and (problem := obstacle(found)):
        notes.append(f"This cannot be fitted. {problem}")
    table.notes = Notes()  # Columns that are left out get parsed only to be shown.
    reader = ValueReader(table, options)
    shown = [
        at
        for at, name in enumerate(table.names)
        if not (name.startswith("Unnamed: ") and found.aside.get(at) in (ROW_NUMBER, "empty"))
    ]
    return {
        "source": table.source,
        "read_as": table.read_as,
        "rows": len(table),
        "columns": [_column(found, at, reader) for at in shown],
        "target": found.target and _target(found.target, relevance),
        "notes": notes,
    }


def _column(found: Survey, at: int, reader: ValueReader) -> dict[str, Any]:
    name, target = found.table.names[at], found.target
    if target is not None and name == target.name:
        kind = "number" if target.classes is None else "category"
        return {"name": name, "kind": kind, "missing": int(np.isnan(target.values).sum()), "role": "target"}
    if at in found.parsed:
        role = f"set aside ({found.aside[at]})" if at in found.aside else "feature"
        role = "exposure" if found.dataset is not None and found.dataset.exposure == name else role
        return _describe(found.parsed[at]) | {"role": found.found_roles.get(name, role)}
    try:
        parsed = parse_column(name, found.table.columns[at], reader)
    except InputError:
        parsed = parse_column(name, found.table.columns[at], reader, "text")
    roles = [role.removesuffix("_column") for role, position in found.roles.items() if position == at]
    return _describe(parsed) | {"role": roles[0] if roles else found.found_roles.get(name, "dropped")}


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

"""The columns that steer validation: weights, groups, times, folds and caps."""

from typing import Any

import numpy as np

from tailwise.data.audited import read_audited
from tailwise.data.dataset import Dataset
from tailwise.data.inference.kinds import parse_column
from tailwise.data.inference.values import ValueReader
from tailwise.data.options import DataOptions
from tailwise.data.target import Target, parse_numbers
from tailwise.files.table import Table, Values
from tailwise.runtime.arrays import Array
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.cells import Cells
from tailwise.utils.declare import flag
from tailwise.utils.notes import count

# Each option, and the field of the dataset that it fills.
ROLES = {"weight": "weight", "group": "groups", "time_column": "times", "fold_column": "fold_ids"}


def find_roles(table: Table, options: DataOptions, target: int | None) -> dict[str, int]:
    """The position of each column that the options give a role."""
    roles = {role: table.find(name, flag(role)) for role in ROLES if (name := getattr(options, role)) is not None}
    if isinstance(options.cap, str):
        roles["cap"] = table.find(options.cap, "--cap")
    for role, at in [*roles.items(), *(("audit", table.find(name, "--audit")) for name in options.audit)]:
        if at == target:
            raise InputError(f"{flag(role)} cannot be the target, {table.names[at]!r}.")
    return roles


def read_roles(reader: ValueReader, roles: dict[str, int], target: Target, exposure: str | None) -> dict[str, Any]:
    """The dataset's fields for these roles, in the rows that have a target."""
    if not len(rows := target.known()[1]):
        return {}
    fields = read_audited(reader, rows)
    if exposure is not None:
        fields["exposure"] = reader.table.names[reader.table.find(exposure, "--exposure")]
    if (cap := getattr(reader.options, "cap", None)) is not None:
        fields["caps"] = _caps(reader, cap, target)
    for role, at in roles.items():
        if role == "cap":
            continue
        name, values = reader.table.names[at], reader.table.columns[at]
        if role == "weight":
            numbers = parse_numbers(name, values, reader, "Weights")[rows]
        elif role == "time_column":
            numbers = _times(name, values, reader)[rows]
        else:
            numbers = _codes(name, values, reader)[rows]
        gaps = ~np.isfinite(numbers)
        if gaps.any() and role == "group":
            reader.notes.add(f"{name!r} is empty in {count(int(gaps.sum()), 'row')}, which form one group.")
        elif gaps.any():
            raise InputError(
                f"{flag(role)} {name!r} is missing or infinite in {count(int(gaps.sum()), 'row')}, first in "
                f"row {rows[gaps.argmax()] + 1}. Fill those cells, or remove their rows."
            )
        if role == "weight":
            check_weights(numbers, f"--weight {name!r}", rows)
        elif role != "time_column":
            numbers = np.unique(numbers, return_inverse=True)[1]
        fields[ROLES[role]] = numbers
    return fields


def check_weights(weights: Array, name: str, rows: Array) -> None:
    bad = ~(np.isfinite(weights) & (weights >= 0))
    if bad.any():
        raise InputError(
            f"{name} must be finite and not negative, but row {rows[bad.argmax()] + 1} has {weights[bad][0]:g}."
        )
    if not weights.any():
        raise InputError(f"{name} is zero in every row. At least one weight must be above zero.")


def check_folds(fields: dict[str, Array]) -> None:
    """Refuse folds of the user's own that contradict the groups or the times."""
    folds, groups = fields.get("fold_ids"), fields.get("groups")
    if folds is None:
        return
    if "times" in fields:
        raise InputError("--fold-column would train on the future that --time-column forbids. Give only one.")
    if not folds.any():
        raise InputError("--fold-column has the same value in every row, and needs at least 2.")
    if groups is not None and len(np.unique(groups * (folds.max() + 1) + folds)) > groups.max() + 1:
        raise InputError("--fold-column puts rows of one --group in different folds. Mend it, or give only one.")


def check_exposure(dataset: Dataset) -> None:
    name = f"--exposure {dataset.exposure!r}"
    if dataset.exposure not in dataset.schema.names:
        raise InputError(f"{name} has another role already. It weights the rows by itself.")
    if dataset.classes is not None:
        raise InputError(f"{name} is for a numeric target. If the target counts events, add --task regression.")
    if dataset.X.shape[1] == 1:
        raise InputError(f"{name} is the only column besides the target. Add columns that describe each row.")
    exposure = dataset.X[:, dataset.schema.sources.index(str(dataset.exposure))]
    check_weights(exposure, name, dataset.rows)
    if (bad := (exposure == 0) & (dataset.y != 0)).any():
        raise InputError(
            f"{name} is 0 in row {dataset.rows[bad.argmax()] + 1}, whose target is not. Correct or remove such rows."
        )


def _caps(reader: ValueReader, cap: float | str, target: Target) -> Array:
    """A row whose cell is empty has no cap."""
    if target.classes is not None:
        raise InputError("--cap is for a numeric target. If the target is one, add --task regression.")
    y, rows = target.known()
    if isinstance(cap, str):
        values = reader.table.columns[reader.table.find(cap, "--cap")]
        caps = parse_numbers(cap, values, reader, "Caps")[rows]
        if (empty := np.isnan(caps)).any():
            reader.notes.add(f"{cap!r} is empty in {count(int(empty.sum()), 'row')}, taken to have no cap.")
        caps = np.where(empty, np.inf, caps)
    else:
        caps = np.full(len(y), cap)
    if (over := y > caps).any():
        raise InputError(
            f"The target {target.name!r} is above its cap in {count(int(over.sum()), 'row')}, first in row "
            f"{rows[over.argmax()] + 1}: {y[over][0]:.15g} against {caps[over][0]:.15g}. Correct those rows, or --cap."
        )
    return caps


def _times(name: str, values: Values, reader: ValueReader) -> Array:
    parsed = parse_column(name, values, reader)
    if not isinstance(parsed.values, Cells):
        return parsed.values
    try:
        return parse_numbers(name, values, reader, "Times")
    except InputError as error:
        raise InputError(
            f"--time-column must hold dates or numbers, but {name!r} holds {parsed.values.cite(0)}."
        ) from error


def _codes(name: str, values: Values, reader: ValueReader) -> Array:
    if isinstance(values, Cells) or values.dtype.kind != "f":
        return parse_column(name, values, reader, "category").encode()[:, 0]
    return values

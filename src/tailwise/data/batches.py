"""Later rows for a model, of which any may have an outcome."""

from dataclasses import dataclass, replace

import numpy as np

from tailwise.data.conform import check_exposed, conform, hints_for
from tailwise.data.dataset import Dataset
from tailwise.data.fingerprints import unseen
from tailwise.data.inference.values import ValueReader
from tailwise.data.loading import load_for
from tailwise.data.options import DataOptions
from tailwise.data.roles import read_roles
from tailwise.data.target import Target, match_target
from tailwise.data.vetting.missing_codes import codes_of
from tailwise.files.reading import read_table
from tailwise.runtime.arrays import Array
from tailwise.runtime.inputs.frames import locate
from tailwise.runtime.model import ClassModel, Model
from tailwise.utils.notes import count

_FEW_TWINS = 0.05  # where more rows are equal by chance, the copies of training rows cannot be told


@dataclass(frozen=True)
class Batch:
    """`X` and `groups` are of all rows. `outcomes` are those that have a target and some weight, and are new.

    `strangers` says of each row with a target whether that is a class which the model lacks.
    """

    X: Array
    groups: Array | None
    outcomes: Dataset | None
    notes: list[str]
    strangers: Array | None = None


def load_batch(model: Model, source: object, given: DataOptions, target: str | None = None) -> Batch:
    """The target, the weights and the groups are the model's own, unless others are given. Then they must be there."""
    about, schema = model.about, model.schema
    options = replace(
        given,
        weight=given.weight or about.get("weight"),
        group=given.group or about.get("group"),
        time_column=None,
        missing=(*given.missing, *about.get("missing", ())),
        not_missing=(*given.not_missing, *about.get("not_missing", ())),
    )
    read = read_table(source, hints_for(options, [target] if target else [], schema))
    table = read.copy()
    X = conform(table, schema, options, {})
    check_exposed(X, schema, about.get("exposure"))

    def place(asked: str | None, own: str | None, option: str) -> int | None:
        return table.find(asked, option) if asked else locate([own], table.names)[0] if own else None

    reader, groups, outcomes = ValueReader(table, options), None, None
    if (at := place(given.group, options.group, "--group")) is not None:
        groups = read_roles(reader, {"group": at}, Target("", np.zeros(len(X)), None), None)["groups"]
    name, classes = target or about["target"], np.array(model.classes) if isinstance(model, ClassModel) else None
    at, codes = place(target, name, "--target"), None if about.get("literal") else codes_of(schema)
    y = np.empty(0) if at is None else match_target(name, table.columns[at], reader, classes, codes).values
    if np.isnan(y).all():
        table.notes.add(f"No row has an outcome in {name!r}, so only the inputs and the predictions are checked.")
        return Batch(X, groups, None, table.notes.sentences())
    outcomes = load_for(model, read, options, name, weighted=given.weight is None)
    notes, counted = [*table.notes.sentences(), *outcomes.notes], np.ones(len(outcomes), bool)
    if "learned" in about and about["learned"]["chance"] <= _FEW_TWINS:
        counted = unseen(about["learned"], outcomes)
        if seen := int((~counted).sum()):
            notes.append(f"The outcomes of {count(seen, 'row')} are not checked, as the model may have learned them.")
    rows = np.flatnonzero(counted if outcomes.weight is None else counted & (outcomes.weight > 0))
    strangers = None if classes is None else y[~np.isnan(y)] >= len(classes)
    return Batch(X, groups, outcomes.take(rows) if len(rows) else None, list(dict.fromkeys(notes)), strangers)

"""What a fit says of its monotone constraints, before the search and after it."""

from collections.abc import Mapping
from dataclasses import asdict, replace
from typing import Any

from tailwise.data.constraints import as_options
from tailwise.ensembles.task import Task
from tailwise.evaluation.monotonicity import PAIRS_OF_A_ROW, violations
from tailwise.runtime.errors import InputError
from tailwise.runtime.inputs.frames import listed
from tailwise.runtime.model import Model

_ROWS = 150  # over all the constraints
_FEWEST_ROWS = 10
_ROUNDING = 1e-6  # some learners compute in single precision, and their last bit must not cost a model


def constraint_notes(task: Task, refused: Mapping[str, list[Any]]) -> list[str]:
    """Which constraints the data contradicts, and which of the user's choices are `refused`."""
    notes = []
    for name, price in task.prices.items():
        if price.is_contradicted:
            notes.append(
                f"The data contradicts the monotone constraint on {name!r}, at a cost: it raises a quick model's "
                f"{price.loss} by {price.share:.1%} ± {2 * price.error:.1%}. It is kept; check its direction."
            )
    for axis, labels in refused.items():
        notes.append(
            f"Left out of the search, as unable to keep the monotone constraints: {axis} {listed(labels, 20)}."
        )
    return notes


def checked(model: Model, task: Task) -> Model:
    """The model with the record of its constraints. They hold by construction, and are checked all the same."""
    if not (signs := task.dataset.monotone):
        return model
    rows, record = max(_FEWEST_ROWS, _ROWS // len(signs)), dict[str, Any]()
    for name, sign in signs.items():
        record[name] = {
            "pairs": rows * PAIRS_OF_A_ROW,
            "violations": violations(model, task.problem.X, name, sign, rows, rounding=_ROUNDING),
        }
        if record[name]["violations"]:
            raise InputError(
                f"The fitted model breaks --monotone for {name!r} in {record[name]['violations']:,} pairs of rows, "
                "so it is not kept. That is a fault in one of its learners; leave it out of --space."
            )
        if price := task.prices.get(name):
            record[name] |= asdict(price) | {"contradicted": price.is_contradicted}
    return replace(model, about=model.about | {"monotone": as_options(signs), "constraint_checks": record})

"""Score the distributions of the models that have one, and cut all answers off where the targets were."""

from collections.abc import Mapping
from dataclasses import replace
from typing import Any

import numpy as np

from tailwise.evaluation.cases import Numbers
from tailwise.metrics.distributional import scores_by_row
from tailwise.runtime.arrays import Array
from tailwise.runtime.distribution import Distribution, in_parts


def distribution_of(model: Any, X: Array) -> Distribution | None:
    """`model` may run on the code that it was saved with."""
    return model.distribution(X)[0] if "layers" in model.defaults() else None


def up_to(caps: Array | None, answer: Array, distribution: Distribution | None = None) -> Array:
    """What an answer says of the capped target. One that is the distribution's mean loses its excess over the cap."""
    if caps is None:
        return answer
    capped = np.minimum(answer, caps)
    for at, part in [] if distribution is None else in_parts(distribution, len(answer)):
        if np.allclose(part.mean, answer[at], rtol=1e-6, atol=0):
            capped[at] = answer[at] - np.where(np.isinf(caps[at]), 0, part.excess(np.nan_to_num(caps[at], posinf=0)))
    return capped


def with_distributions(cases: Numbers, found: Mapping[str, Distribution | None], caps: Array | None) -> Numbers:
    known = {name: at for name, at in found.items() if at is not None}
    return replace(
        cases,
        answers={name: up_to(caps, answer, known.get(name)) for name, answer in cases.answers.items()},
        focused={name: up_to(caps, answer) for name, answer in cases.focused.items()},
        row_scores={
            name: scores_by_row(cases.y, at, cases.weight, cases.relevance, caps) for name, at in known.items()
        },
    )

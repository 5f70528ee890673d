"""Which of a model's scores a plain learner's may stand beside."""

from collections.abc import Mapping


def paired(own: Mapping[str, float], plain: Mapping[str, float]) -> dict[str, float]:
    """The `plain` learner's scores, under the names of the model's `own` that are their like.

    A plain learner is given no weights for the rare cases. Beside a model that answers at focus 1, it is therefore
    a rival only for the scores at focus 0.
    """
    if "sera_focus_0" not in own:
        return dict(plain)
    return {f"{name}_focus_0": value for name, value in plain.items() if f"{name}_focus_0" in own}

"""Optuna's samplers, by the names that the option `sampler` takes."""

import contextlib
import inspect
import pkgutil
from collections.abc import Iterator
from typing import Any

import optuna
from optuna.samplers import BaseSampler, RandomSampler, TPESampler

from tailwise.runtime.errors import InputError

GRID = "grid"
_NAMES = ("tpe", "random", GRID)


def is_built_in(sampler: Any) -> bool:
    return isinstance(sampler, str) and sampler in _NAMES


def make_sampler(given: Any, seed: int) -> BaseSampler:
    """A grid's designs are all enqueued, so its sampler is never asked."""
    if is_built_in(given):
        return TPESampler(seed=seed) if given == "tpe" else RandomSampler(seed=seed)
    sampler = given
    if callable(given) or (isinstance(given, str) and ":" in given):
        try:
            factory = pkgutil.resolve_name(given) if isinstance(given, str) else given
            sampler = factory(seed=seed) if "seed" in inspect.signature(factory).parameters else factory()
        except Exception as error:  # the user's code
            raise InputError(
                f"The sampler {given!r} cannot be made ({type(error).__name__}: {error}). Name a function that takes "
                "nothing but a seed, and install its module or put its folder on PYTHONPATH."
            ) from error
    if not isinstance(sampler, BaseSampler):
        raise InputError(
            f"sampler is {', '.join(_NAMES)}, an Optuna sampler, or module:factory for a function that returns one; "
            f"got {sampler!r}."
        )
    return sampler


@contextlib.contextmanager
def quiet_optuna() -> Iterator[None]:
    before = optuna.logging.get_verbosity()
    optuna.logging.set_verbosity(max(before, optuna.logging.WARNING))
    try:
        yield
    finally:
        optuna.logging.set_verbosity(before)

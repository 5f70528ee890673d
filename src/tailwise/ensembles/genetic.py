"""A genetic algorithm over weights in [0, 1], which scores each generation in one call."""

from collections.abc import Callable

import numpy as np

from tailwise.runtime.arrays import Array

SURVIVOR_SHARE = 0.2
MUTANT_SHARE = 0.3
MUTATED_GENES = 2.0  # on average, beyond the one that always changes
STEP_SIZES = np.array([0.02, 0.1, 0.3, 1.0], dtype=np.float32)


def evolve(
    losses: Callable[[Array], Array],
    genes: int,
    *,
    seed: int,
    population: int = 250,
    generations: int = 1000,
    patience: int | None = None,
    start: Array | None = None,
) -> Array:
    """Return the float32 weights with the lowest loss found; among equals, the first found.

    `losses` maps individuals x genes to one loss each, where inf and NaN rank last. It never receives an
    all-zero individual. Each generation keeps the best of the last one, and adds their offspring and
    mutants. The rows of `start` join the first generation, and `patience` ends the run after that many
    generations without a new best.
    """
    rng = np.random.default_rng(seed)
    n_survivors = max(1, round(SURVIVOR_SHARE * population))
    n_mutants = max(1, round(MUTANT_SHARE * population))
    n_offspring = population - n_survivors - n_mutants

    def scored(individuals: Array) -> Array:
        individuals[~individuals.any(axis=1)] = 1.0
        values = np.asarray(losses(individuals), dtype=np.float64)
        return np.where(np.isnan(values), np.inf, values)

    individuals = _first_generation(genes, population, start, rng)
    loss = scored(individuals)
    best, best_loss, stale = individuals[loss.argmin()], loss.min(), 0
    for _ in range(generations):
        order = np.argsort(loss, kind="stable")
        ranked = individuals[order]
        offspring = _cross(_select(ranked, n_offspring, rng), _select(ranked, n_offspring, rng), rng)
        newcomers = np.concatenate([offspring, _mutate(_select(ranked, n_mutants, rng), rng)])
        # Newcomers come first and so win ties, which lets the population drift across a plateau.
        loss = np.concatenate([scored(newcomers), loss[order[:n_survivors]]])
        individuals = np.concatenate([newcomers, ranked[:n_survivors]])
        stale += 1
        if loss.min() < best_loss:
            best, best_loss, stale = individuals[loss.argmin()], loss.min(), 0
        if patience is not None and stale >= patience:
            break
    return best.copy()


def _first_generation(genes: int, population: int, start: Array | None, rng: np.random.Generator) -> Array:
    """All the rows of `start`, then as many random individuals as fill the population."""
    given = np.empty((0, genes)) if start is None else np.atleast_2d(start)
    drawn = rng.random((max(0, population - len(given)), genes), dtype=np.float32)
    return np.concatenate([given.astype(np.float32), drawn])


def _select(ranked: Array, count: int, rng: np.random.Generator) -> Array:
    """The winners of `count` tournaments of two, from individuals sorted best first."""
    return ranked[rng.integers(len(ranked), size=(2, count)).min(axis=0)]


def _cross(mothers: Array, fathers: Array, rng: np.random.Generator) -> Array:
    """Half of the children take each gene from either parent; half lie on the line through both."""
    share = rng.integers(2, size=mothers.shape, dtype=np.uint8).astype(np.float32)
    share[::2] = rng.uniform(-0.25, 1.25, size=(len(share[::2]), 1))
    return np.clip(mothers + share * (fathers - mothers), 0.0, 1.0)


def _mutate(parents: Array, rng: np.random.Generator) -> Array:
    """Move a few genes of each parent. Clipping makes exact zeros, so members can leave altogether."""
    count, genes = parents.shape
    changed = rng.random(parents.shape, dtype=np.float32) < MUTATED_GENES / genes
    changed[np.arange(count), rng.integers(genes, size=count)] = True
    rows, places = np.nonzero(changed)
    steps = rng.choice(STEP_SIZES, size=count)[rows] * rng.standard_normal(len(rows), dtype=np.float32)
    mutants = parents.copy()
    mutants[rows, places] = np.clip(parents[rows, places] + steps, 0.0, 1.0)
    return mutants

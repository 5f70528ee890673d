"""The search on a long table: designs are compared on a sample of the rows, and the best go on to more."""

from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace

from tailwise.search.presets import BINS, ROWS, Params, Presets
from tailwise.search.proposer import design_key
from tailwise.search.traits import QUICK, TableTraits
from tailwise.search.trial import Trial

_SAMPLES = (25_000, 100_000, 400_000, 1_600_000)
_LEAST_GROWTH = 1.5  # from the largest sample to all rows
_PROMOTED = 4


def samples_of(rows: int) -> list[int]:
    return [size for size in _SAMPLES if size * _LEAST_GROWTH <= rows]


def on_samples(presets: Presets, rows: int, is_timed: bool) -> Presets:
    """With the axis `max_rows`. A gate on a first stage's predictions is left out, as one split gives it none."""
    usual, sizes = presets.spaces["default"], samples_of(rows)
    axes = {presets.learners: usual[presets.learners], ROWS: [None, *sizes]} | dict(usual)
    if "classifier" in axes:
        axes["classifier"] = [name for name in axes["classifier"] if not str(name).endswith("_stacked")]

    def portfolio(traits: TableTraits) -> list[Params]:
        if not is_timed:
            return list(presets.portfolio(traits))
        designs = [at for at in presets.portfolio(traits) if at[presets.learners] != QUICK]
        first = [{presets.learners: name} | ({BINS: 1} if BINS in axes else {}) for name in (QUICK, "lightgbm")]
        for at in designs:
            if "classifier" in at:
                at["classifier"] = at["classifier"].removesuffix("_stacked")
        return [first[0] | {ROWS: sizes[:2][-1]}, first[1], *(at | {ROWS: sizes[0]} for at in designs)]

    return replace(presets, spaces={**presets.spaces, "default": axes}, portfolio=portfolio)


def promotions(
    ranked: Sequence[Trial], sizes: Sequence[int | None], fits_in: Callable[[Params], bool]
) -> Iterator[Params]:
    """The leading designs that were tried on a sample, each on the most rows that there is time for."""
    tried: dict[object, list[Params]] = {}
    for trial in ranked:
        if trial.params and len(trial.columns) == 1:
            tried.setdefault(design_key(trial.params | {ROWS: None}), []).append(trial.params)
    for own in [own for own in tried.values() if all(at.get(ROWS) for at in own)][:_PROMOTED]:
        most = max(at[ROWS] for at in own)
        larger = [None, *sorted((size for size in sizes if size and size > most), reverse=True)]
        yield from [params for size in larger if size in sizes and fits_in(params := own[0] | {ROWS: size})][:1]

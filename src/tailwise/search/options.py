"""The options of a search. This module imports nothing heavy, so that `--help` is quick."""

from dataclasses import dataclass
from typing import Any

from tailwise.runtime.errors import InputError
from tailwise.utils.checks import core_count, size, size_in_bytes
from tailwise.utils.declare import Options, option

DEFAULT_SECONDS = 60.0
_ROWS_A_SECOND = 1500
_VALIDATION_ROWS, _RARE_VALIDATION_ROWS, _MOST_VALIDATED = 25_000, 200, 0.2
_ROWS_FOR_THREE_FOLDS = 8000


@dataclass(frozen=True)
class SearchOptions(Options):
    metric: Any = option(
        None,
        "what to optimise (default: r2, f1, macro_f1 or tweedie, by task); package.module:function names your own",
        kind=object,
    )
    time: float | None = option(
        None,
        "the budget, refit included (default: 60 unless --trials is given)",
        kind=float,
        above=True,
        metavar="SECONDS",
    )
    trials: int | None = option(
        None, "how many trials, the final blend included; repeatable without --time", kind=int, least=1, metavar="N"
    )
    max_latency: float | None = option(
        None, "the longest that the model may take over one row, in milliseconds", kind=float, above=True, metavar="MS"
    )
    cv: Any = option(
        None,
        "the number of validation folds, the share of rows in a single one, or a splitter as module:name (default: 5 "
        "folds, and fewer if time is short for the rows)",
        kind=object,
        metavar="N",
    )
    seed: int = option(0, "the seed of all that is random", kind=int, metavar="N")
    jobs: int | None = option(None, "how many cores to use (default: all)", kind=int, check=core_count, metavar="N")
    memory: Any = option(
        None, "the most that the workers and the cache may hold, such as 8GB", check=size, metavar="SIZE"
    )
    max_fit_time: float | None = option(
        None,
        "a learner that takes longer over one fit fails (default: a quarter of --time)",
        kind=float,
        above=True,
        metavar="SECONDS",
    )
    cluster: str | None = option(None, "a running Dask scheduler, whose workers fit the parts", metavar="ADDRESS")
    tail: str = option("both", "which end of the target matters", choices=("both", "high", "low"))
    relevance: Any = option(
        "boxplot", "how rare targets are found: boxplot, adjusted or density", kind=object, metavar="METHOD"
    )
    relevance_points: Any = option(None, "your own relevance, such as 1000:0,5000:1", kind=object, metavar="Y:PHI,...")
    exposure_power: float | None = option(
        None,
        "the target is in proportion to this power of --exposure (default: 1, unless the data rejects it)",
        kind=float,
        most=2,
        metavar="P",
    )
    positive: Any = option(None, "the class that matters (default: the rarest)", kind=object, metavar="LABEL")
    preset: str = option("default", "the search space to start from", choices=("default", "paper"))
    space: Any = option(None, "choices that replace the preset's, as YAML", kind=object, metavar="YAML")
    extend: Any = option(None, "choices to add to the preset's, as YAML", kind=object, metavar="YAML")
    sampler: Any = option(
        "tpe", "what chooses designs: tpe, random, grid, or module:factory for your own", kind=object, metavar="NAME"
    )
    enqueue: Any = option(None, "designs to try first, as YAML", kind=object, metavar="YAML")

    @property
    def seconds(self) -> float | None:
        return DEFAULT_SECONDS if self.time is None and self.trials is None else self.time

    @property
    def memory_bytes(self) -> int | None:
        return None if self.memory is None else max(1, size_in_bytes(self.memory, "memory"))

    def folds(self, rows: int, rarest: int) -> Any:
        """Every row is predicted however many folds there are, so where time is short, more learners gain more.

        A long table gets one split, given as its share of validation rows, if that can hold enough of the `rarest`.
        """
        if self.cv is not None:
            return self.cv
        share = round(max(_VALIDATION_ROWS / rows, _RARE_VALIDATION_ROWS / max(rarest, 1)), 3)
        if self.seconds is not None and rows >= _ROWS_A_SECOND * self.seconds and share <= _MOST_VALIDATED:
            return share
        haste = min(1.0, (self.seconds or DEFAULT_SECONDS) / DEFAULT_SECONDS) ** 1.5
        return 5 if rows < _ROWS_FOR_THREE_FOLDS * haste else 3

    def unfitted_relevance(self) -> Any:
        from tailwise.metrics.relevance import Relevance

        if isinstance(self.relevance, Relevance):
            return self.relevance
        points = self.relevance_points
        if isinstance(points, str):
            try:
                points = [tuple(map(float, point.split(":"))) for point in points.split(",")]
            except ValueError:
                raise InputError(f"Write --relevance-points as in 1000:0,5000:1; got {points!r}.") from None
        return Relevance(method=self.relevance, tail=self.tail, points=points)

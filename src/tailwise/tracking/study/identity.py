"""What must stay the same for two searches to share a study, and how it differs."""

from typing import Any

from tailwise.data.constraints import as_options
from tailwise.ensembles.task import Task
from tailwise.runtime.inputs.frames import listed
from tailwise.search.options import SearchOptions
from tailwise.search.setup import default_folds
from tailwise.utils.describe import describe

_OPTIONS = ("seed", "tail", "relevance", "relevance_points", "preset", "exposure_power")


def identity(task: Task, options: SearchOptions, holdout: float) -> dict[str, Any]:
    """Plain JSON values."""
    dataset, problem = task.dataset, task.problem
    named = options.metric is None or isinstance(options.metric, str)
    settings = {name: getattr(options, name) for name in _OPTIONS} | {
        "target": dataset.target,
        "task": dataset.task,
        "exposure": dataset.exposure,
        "metric": task.objective.name if named else options.metric,
        "positive class": None if dataset.classes is None else str(task.positive_class),
        "monotone": sorted(as_options(dataset.monotone)) or None,
        "holdout": holdout,
        "cv": default_folds(dataset, problem.searched, options),
    }
    for name in ("space", "extend"):
        for axis, entries in (getattr(options, name) or {}).items():
            settings[f"{name} for {axis}"] = entries if isinstance(entries, list | tuple | range) else [entries]
    kinds = {column.name: column.kind for column in dataset.schema.columns}
    return {"digest": dataset.digest, "rows": len(dataset), "columns": kinds, "settings": describe(settings)}


def differences(then: dict[str, Any], now: dict[str, Any], may_widen: bool = False) -> list[str]:
    """A clause for each."""

    def shown(value: Any) -> str:
        return "not given" if value is None else repr(value)[:200]

    before, after = then["settings"], now["settings"]
    found = [
        f"the {name} is {shown(after.get(name))} and was {shown(before.get(name))}"
        for name in before | after
        if before.get(name) != after.get(name)
        and not (may_widen and _is_wider(name, before.get(name), after.get(name)))
    ]
    return found + ([data_difference(then, now)] if then["digest"] != now["digest"] else [])


def _is_wider(name: str, before: Any, after: Any) -> bool:
    """Estimators of one class are told apart by their order, so a new one must come after the others."""
    before = before or ([] if name.startswith("extend for ") else None)
    if not name.startswith(("space for ", "extend for ")) or before is None or after is None:
        return False
    old, new = ([entry for entry in entries if isinstance(entry, dict)] for entries in (before, after))
    return all(entry in after for entry in before) and old == new[: len(old)]


def data_difference(then: dict[str, Any], now: dict[str, Any]) -> str:
    before, after = then["columns"], now["columns"]
    if then["rows"] != now["rows"]:
        return f"the data has {now['rows']:,} rows and had {then['rows']:,}"
    if changed := [name for name in before | after if before.get(name) != after.get(name)]:
        return f"the data's columns {listed(changed)} are new, gone or of another kind"
    return "the data has other values, or other weights, groups or times, in the same rows and columns"

"""AutoML for tables whose rare targets matter most.

The public names are those in `__all__`, and those of `tailwise.metrics`, `tailwise.resampling`,
`tailwise.mlflow` and `tailwise.example`. They load on first use, which keeps `import tailwise` and
`tailwise --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tailwise import metrics, resampling
    from tailwise import mlflow as mlflow
    from tailwise.estimators.auto import AutoClassifier, AutoRegressor
    from tailwise.estimators.binned import BinnedRegressor, FederatedRegressor
    from tailwise.estimators.evolved import EvolvedClassifier
    from tailwise.jobs.cross_validation import cross_validate
    from tailwise.jobs.fit import fit
    from tailwise.jobs.monitoring import monitor
    from tailwise.jobs.promotion import promote
    from tailwise.jobs.rebuilding import register
    from tailwise.jobs.results import CrossValidation, FitResult, FitResults, Monitoring, Promotion
    from tailwise.metrics import Relevance
    from tailwise.runtime.errors import InputError, StoreError, TailwiseWarning

__version__ = "0.1.0"

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "BinnedRegressor",
    "CrossValidation",
    "EvolvedClassifier",
    "FederatedRegressor",
    "FitResult",
    "FitResults",
    "InputError",
    "Monitoring",
    "Promotion",
    "Relevance",
    "StoreError",
    "TailwiseWarning",
    "cross_validate",
    "fit",
    "metrics",
    "monitor",
    "promote",
    "register",
    "resampling",
]
# mlflow is not in __all__, where a star import would shadow MLflow.
_MODULES = ("example", "metrics", "mlflow", "resampling")

_NAMES_BY_MODULE = {
    "estimators.auto": ("AutoClassifier", "AutoRegressor"),
    "estimators.binned": ("BinnedRegressor", "FederatedRegressor"),
    "estimators.evolved": ("EvolvedClassifier",),
    "jobs.cross_validation": ("cross_validate",),
    "jobs.fit": ("fit",),
    "jobs.monitoring": ("monitor",),
    "jobs.promotion": ("promote",),
    "jobs.rebuilding": ("register",),
    "jobs.results": ("CrossValidation", "FitResult", "FitResults", "Monitoring", "Promotion"),
    "metrics": ("Relevance",),
    "runtime.errors": ("InputError", "StoreError", "TailwiseWarning"),
}


def __getattr__(name: str) -> Any:
    for module, names in _NAMES_BY_MODULE.items():
        if name in names:
            return getattr(import_module(f"{__name__}.{module}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "example", "mlflow", "__version__"]

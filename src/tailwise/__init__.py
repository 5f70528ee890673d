"""AutoML for tables whose rare targets matter most.

The public names are those in `__all__`, and those of `tailwise.metrics`, `tailwise.resampling` and
`tailwise.mlflow`. They load on first use, which keeps `import tailwise` and `tailwise --help` quick.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from tailwise import metrics, resampling
    from tailwise import mlflow as mlflow
    from tailwise.estimators.auto import AutoClassifier, AutoRegressor
    from tailwise.estimators.binned import BinnedRegressor, FederatedRegressor
    from tailwise.estimators.evolved import EvolvedClassifier
    from tailwise.jobs.fit import fit
    from tailwise.jobs.publishing import FitResult
    from tailwise.jobs.rebuilding import register
    from tailwise.metrics import Relevance
    from tailwise.runtime.errors import InputError, TailwiseWarning

__version__ = "0.1.0"

__all__ = [
    "AutoClassifier",
    "AutoRegressor",
    "BinnedRegressor",
    "EvolvedClassifier",
    "FederatedRegressor",
    "FitResult",
    "InputError",
    "Relevance",
    "TailwiseWarning",
    "fit",
    "metrics",
    "register",
    "resampling",
]
_MODULES = ("metrics", "mlflow", "resampling")  # mlflow is not in __all__, where a star import would shadow MLflow

_HOMES = {
    "AutoClassifier": "estimators.auto",
    "AutoRegressor": "estimators.auto",
    "BinnedRegressor": "estimators.binned",
    "EvolvedClassifier": "estimators.evolved",
    "FederatedRegressor": "estimators.binned",
    "FitResult": "jobs.publishing",
    "InputError": "runtime.errors",
    "Relevance": "metrics",
    "TailwiseWarning": "runtime.errors",
    "fit": "jobs.fit",
    "register": "jobs.rebuilding",
}


def __getattr__(name: str) -> Any:
    if name in _HOMES:
        return getattr(import_module(f"{__name__}.{_HOMES[name]}"), name)
    if name in _MODULES:
        return import_module(f"{__name__}.{name}")
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")


def __dir__() -> list[str]:
    return [*__all__, "mlflow", "__version__"]

"""What differs between the releases of MLflow that tailwise works with."""

import os

import mlflow
import sqlalchemy.pool
from mlflow.exceptions import MlflowException
from mlflow.utils import model_utils

from tailwise.runtime.storage import ForbiddenError

_RELEASE = tuple(map(int, mlflow.__version__.split(".")[:2]))
_CODE_SETTING = "MLFLOW_ALLOW_MODEL_CODE_EXECUTION"

# An earlier scoring server does not start under Starlette 1, and does not declare that.
SERVER_REQUIREMENTS = ["starlette<1"] if _RELEASE < (3, 11) else []
QUIET_SERVER = ["--gunicorn-opts" if _RELEASE < (3, 3) else "--uvicorn-opts", "--log-level warning"]

if _RELEASE < (3, 10):  # it imports this name, which SQLAlchemy 2.1 has dropped, though it uses none of the pool
    vars(sqlalchemy.pool).setdefault("FallbackAsyncAdaptedQueuePool", sqlalchemy.pool.AsyncAdaptedQueuePool)


def lacks_logged_models(error: MlflowException) -> bool:
    """Whether a request to log a model has met a server of MLflow 2, which keeps models among a run's artifacts."""
    return error.error_code == "ENDPOINT_NOT_FOUND"


def code_may_run() -> bool:
    """MLflow's own reading of its setting, in the releases that have it."""
    if not hasattr(model_utils, "_is_model_code_loading_allowed"):
        return os.environ.get(_CODE_SETTING, "true").lower() in ("true", "1")
    try:
        return model_utils._is_model_code_loading_allowed()
    except ValueError as error:
        raise ForbiddenError(f"{error}.") from None

"""Settings of MLflow's client that can be given through the environment alone."""

import contextlib
import os
from collections.abc import Iterator

_SETTINGS = {
    # By default one call to a server that is down takes four minutes. Our own retries keep to the budget.
    "MLFLOW_HTTP_REQUEST_MAX_RETRIES": "1",
    "MLFLOW_HTTP_REQUEST_TIMEOUT": "30",
    "MLFLOW_SUPPRESS_PRINTING_URL_TO_STDOUT": "true",  # those URLs hold the tracking URI's password
    "MLFLOW_ENABLE_ARTIFACTS_PROGRESS_BAR": "false",
}


@contextlib.contextmanager
def client_settings() -> Iterator[None]:
    """For the time of a job, and only where the user has not set them."""
    ours = {name: value for name, value in _SETTINGS.items() if name not in os.environ}
    os.environ.update(ours)
    try:
        yield
    finally:
        for name in ours:
            os.environ.pop(name, None)

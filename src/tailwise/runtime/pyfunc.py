"""The loader that MLflow calls."""

from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from .errors import InputError
from .model import Model
from .storage import load


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model

    def get_raw_model(self) -> Model:
        return self.model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            return self.model.predict(data, **(params or {}))
        except InputError as error:
            # The one kind of error that the scoring server answers with a 400 and no traceback.
            raise MlflowException.invalid_parameter_value(str(error)) from None


def _load_pyfunc(path: str) -> Served:
    return Served(load(path))

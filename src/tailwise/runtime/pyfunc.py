"""The loader that MLflow calls."""

from typing import Any

import pandas as pd
from mlflow.exceptions import MlflowException

from .errors import InputError
from .inputs.cells import fold, spell, truth
from .inputs.requests import TOO_DEEP, Listener, input_types, read_csv
from .model import Model
from .params import EXTRAPOLATE
from .storage import load


class Served:
    def __init__(self, model: Model) -> None:
        self.model = model
        Listener.of(__name__).loaders[__name__].add(input_types(model.schema))

    def __reduce__(self) -> tuple[Any, ...]:
        """A process that unpickles the model needs the listener too."""
        return Served, (self.model,)

    def get_raw_model(self) -> Model:
        return self.model

    def predict(self, data: Any, params: dict[str, Any] | None = None) -> pd.DataFrame:
        try:
            if (text := Listener.of(__name__).csv_of(data)) is not None:
                data = read_csv(text, self.model.schema)
            insisted = {EXTRAPOLATE.name: True} if self._insists(data) else {}
            return self.model.predict(data, **(params or {}) | insisted)
        except InputError as error:
            # The one kind of error that the scoring server answers with a 400 and no traceback.
            raise MlflowException.invalid_parameter_value(str(error)) from None
        except RecursionError:
            raise MlflowException.invalid_parameter_value(TOO_DEEP) from None

    def _insists(self, data: Any) -> bool:
        """CSV and Parquet carry no params, so this one may also come as a column."""
        name = EXTRAPOLATE.name
        if not isinstance(data, dict | pd.DataFrame) or name not in data or name in self.model.schema.layout:
            return False
        return all(truth(fold(spell(cell))) for cell in pd.Series(data[name], dtype=object))


def _load_pyfunc(path: str) -> Served:
    return Served(load(path))

"""A user's own scikit-learn estimator inside a model, and the two ways to save one."""

import os
import pickle
from dataclasses import dataclass
from typing import Any

from ..arrays import Array
from ..errors import InputError
from ..storage import ForbiddenError, stored
from .boosters import as_outputs

SERIALIZATION_FORMATS = ("skops", "pickle")


@stored
@dataclass(frozen=True, eq=False)
class Foreign:
    estimator: Any
    classifies: bool

    def predict(self, Z: Array) -> Array:
        method = self.estimator.predict_proba if self.classifies else self.estimator.predict
        return as_outputs(method(Z), binary=False)

    def to_saved(self, serialization_format: str) -> dict[str, Any]:
        """The estimator is read back here, so that one which would not open fails now rather than when served."""
        try:
            if serialization_format == "pickle":
                import cloudpickle

                file, types = cloudpickle.dumps(self.estimator), None
            else:
                import skops.io

                file = skops.io.dumps(self.estimator)
                types = skops.io.get_untrusted_types(data=file)
                skops.io.loads(file, trusted=types)
        except Exception as error:  # an estimator can hold anything
            cure = "Remove what cannot be copied from it, such as an open file."
            if serialization_format != "pickle":
                cure = "Define its classes and functions in a module, or ask for the serialization format 'pickle'."
            raise InputError(
                f"{type(self.estimator).__name__} cannot be saved with {serialization_format} "
                f"({type(error).__name__}: {error}). {cure}"
            ) from error
        return {"file": file, "types": types, "classifies": self.classifies}

    @staticmethod
    def runs_code(fields: dict[str, Any]) -> bool:
        """All do but one that skops rebuilds from the types that it trusts by itself."""
        return fields["types"] != []

    @classmethod
    def from_dict(cls, fields: dict[str, Any]) -> "Foreign":
        """`types` are those that skops must trust, or None for a pickle."""
        pickled = fields["types"] is None
        if pickled and os.environ.get("MLFLOW_ALLOW_PICKLE_DESERIALIZATION", "").lower() in ("false", "0"):
            raise ForbiddenError(
                "This model holds a pickled estimator, which MLFLOW_ALLOW_PICKLE_DESERIALIZATION forbids. "
                "Unset it if you trust the model, or save the model with skops."
            )
        try:
            if pickled:
                return cls(pickle.loads(fields["file"]), fields["classifies"])
            import skops.io

            return cls(skops.io.loads(fields["file"], trusted=fields["types"]), fields["classifies"])
        except Exception as error:  # the estimator's own code runs here
            raise InputError(
                f"This model holds a custom estimator that cannot be rebuilt here ({type(error).__name__}: {error}). "
                "Install the model's requirements.txt, and the package that defines the estimator."
            ) from error

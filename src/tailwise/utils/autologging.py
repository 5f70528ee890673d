"""Keep MLflow, where the user has it loaded, from making a run of every inner fit."""

import contextlib
import sys


def no_autologging() -> contextlib.AbstractContextManager[object]:
    autologging = sys.modules.get("mlflow.utils.autologging_utils")
    return autologging.disable_autologging() if autologging else contextlib.nullcontext()

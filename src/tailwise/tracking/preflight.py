"""Try the writes that end a fit before it searches, so that a refusal costs seconds."""

import contextlib
import secrets
from collections.abc import Sequence

import mlflow
from mlflow import MlflowClient
from mlflow.exceptions import MlflowException

from tailwise.runtime.errors import InputError, StoreError
from tailwise.tracking import stores
from tailwise.tracking.runs import Run
from tailwise.utils.durable import cause, may_pass, patiently
from tailwise.utils.places import redact

_CATALOGS = ("databricks-uc", "uc:")
_ABSENT = ("RESOURCE_DOES_NOT_EXIST", "NOT_FOUND")


def connect_to_register(name: str) -> MlflowClient:
    """A client whose registry takes versions of `name` from this user. The check leaves nothing in it."""
    where = mlflow.get_registry_uri()
    if where.startswith(_CATALOGS) and (name.count(".") != 2 or "" in name.split(".")):
        raise InputError(f"Unity Catalog names a model CATALOG.SCHEMA.MODEL; got {name!r}. Give such a --name.")
    client, mark = stores.connect_with_registry(), f"tailwise_check_{secrets.token_hex(4)}"
    try:
        if _exists(client, name):
            client.set_registered_model_tag(name, mark, "")
            client.delete_registered_model_tag(name, mark)
        elif client.get_prompt(name) is not None:
            raise InputError(f"{name!r} is a prompt in {redact(where)}. Give the model another --name.")
        else:
            _try_a_new_model(client, f"{name[:200]}_{mark}")
    except MlflowException as error:
        failed = f"The registry {redact(where)} takes no model {name!r} ({cause(error)})."
        if may_pass(error):
            raise StoreError(f"{failed} Try again once it works.") from None
        raise InputError(f"{failed} Ask for the right to edit it, or give another --name.") from None
    return client


def _exists(client: MlflowClient, name: str) -> bool:
    try:
        client.get_registered_model(name)
    except MlflowException as error:
        if error.error_code not in _ABSENT:
            raise
        return False
    return True


def _try_a_new_model(client: MlflowClient, spare: str) -> None:
    """Under a spare name, since another fit may add a version to the real one before it is deleted again."""
    try:
        client.create_registered_model(spare)
    except MlflowException as error:
        if "ALREADY_EXISTS" not in error.error_code:  # or a try whose answer was lost has made it
            raise
    with contextlib.suppress(MlflowException):  # a fit needs no right to delete
        client.delete_registered_model(spare)


def log_first_artifact(run: Run, notes: Sequence[str]) -> None:
    """The run's notes, which show whether its artifacts can be written."""
    try:
        patiently(lambda: run.log_notes(notes), is_first=True)
    except Exception as error:  # each kind of artifact store has its own errors
        raise StoreError(
            f"The artifact location {redact(run.artifact_uri)} failed before the work began ({cause(error)}). Mend "
            "it, or name an --experiment whose location can be written."
        ) from None

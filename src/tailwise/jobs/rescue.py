"""Keep a model on disk when it cannot be registered, and register it from there later."""

import json
import shlex
import shutil
import tempfile
from pathlib import Path

from tailwise.durable import cause
from tailwise.parts.shelf import Shelf
from tailwise.places import as_name, checked_name
from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.model import Model
from tailwise.tracking import flavor, registry, runs, stores

_PENDING = "registration.json"


def rescue(
    model: Model, name: str, description: str, packing: flavor.Packing, shelf: Shelf | None, error: Exception
) -> StoreError:
    """The error to raise. The working folder is tried first, then the temporary one, then the cache's room."""
    choices = {"serialization_format": packing.serialization_format, "signature": packing.signature}
    pending = {"name": name, "description": description, "packing": choices}
    failed = f"The model could not be registered ({cause(error)})"
    for attempt, parent in enumerate([Path.cwd(), None, Path.cwd()]):
        if attempt == 2 and shelf is not None:
            shelf.clear()
        folder = None
        try:
            folder = Path(tempfile.mkdtemp(prefix=f"unregistered-{as_name(name)}-", dir=parent))
            flavor.save_model(model, folder, packing=packing)
            (folder / _PENDING).write_text(json.dumps(pending))
        except OSError as another:
            error = another
            if folder is not None:
                shutil.rmtree(folder, ignore_errors=True)
        else:
            return StoreError(
                f"{failed}, so it is kept on disk. Once the store works, run:\n"
                f"  tailwise register --model {shlex.quote(str(folder))}"
            )
    return StoreError(f"{failed}, nor kept on disk ({cause(error)}). Free some space, and continue with --study.")


def register_saved(folder: Path, name: str | None) -> registry.Version:
    """Any saved tailwise model will do, given a name."""
    model = flavor.load_model(str(folder))
    pending = json.loads((folder / _PENDING).read_text()) if (folder / _PENDING).is_file() else {}
    if not (name := name or pending.get("name")):
        raise InputError(f"Give --name for the model in {folder}.")
    name, packing = checked_name(name), flavor.Packing(**pending.get("packing", {}))
    with runs.Run(stores.connect(), f"{name}, from disk") as run:
        return registry.register(run, model, name, pending.get("description", "A tailwise model."), packing)

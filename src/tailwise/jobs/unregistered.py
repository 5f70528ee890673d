"""Keep a model on disk when it cannot be registered, and register it from there later."""

import json
import shlex
import shutil
import tempfile
from pathlib import Path
from typing import Any

from tailwise.parts.disk_cache import DiskCache
from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.model import Model
from tailwise.tracking import descriptions, flavor, registry, runs, stores
from tailwise.tracking.client_settings import client_settings
from tailwise.utils.durable import cause
from tailwise.utils.notes import print_notes
from tailwise.utils.places import as_name, checked_name, redact
from tailwise.utils.tags import checked_description, checked_tags, tags_by_key


def save_unregistered(
    model: Model, pending: dict[str, Any], packing: flavor.Packing, disk_cache: DiskCache | None, error: Exception
) -> StoreError:
    """The error to raise. `pending` has the version's name, description and tags.

    The working folder is tried first, then the temporary one, then the cache's room.
    """
    failed = f"The model could not be registered ({cause(error)})"
    for attempt, parent in enumerate([Path.cwd(), None, Path.cwd()]):
        if attempt == 2 and disk_cache is not None:
            disk_cache.clear()
        folder = None
        try:
            folder = Path(tempfile.mkdtemp(prefix=f"unregistered-{as_name(pending['name'])}-", dir=parent))
            flavor.save_model(model, folder, packing=packing)
            (folder / flavor.PENDING).write_text(json.dumps(pending))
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


@client_settings()
def register_saved(place: str, name: str | None, tag: Any = (), description: str | None = None) -> registry.Version:
    """Any saved tailwise model will do, given a name. Its folder is registered as it is, once it is seen to open."""
    tags = tags_by_key(checked_tags(tag, "tag"))
    description = description and checked_description(description, "description")
    with flavor.fetched(place) as saved:
        facts = descriptions.model_tags(model := saved.open())
        pending = _pending(saved.folder / flavor.PENDING)
        if not (name := name or pending.get("name")):
            raise InputError(f"Give --name for the model in {redact(place)}.")
        name, client = checked_name(name), stores.connect_with_registry()
        with runs.Run(client, f"{name}, from disk") as run:
            run.describe(description, tags=(tags := pending.get("tags", {}) | tags))
            text = descriptions.headed(description, pending.get("description", descriptions.HEADING))
            version = registry.register(run, saved.folder, name, text, tags=tags | facts)
            _document(run, saved.folder, version.uri, model, text)
            return version


def _document(run: runs.Run, saved: Path, uri: str, model: Model, description: str) -> None:
    """The document of the model's fit, if its folder has one, and otherwise what the model itself can tell."""
    from tailwise.report.document import FILE, write_short_document

    try:
        with run.folder() as folder:
            if (saved / FILE).is_file():
                shutil.copyfile(saved / FILE, folder / FILE)
            else:
                write_short_document(folder, uri, model, description)
    except Exception as error:  # the version is registered, and must not be registered twice
        print_notes([f"The model document could not be written ({cause(error)}). The model is whole."])


def _pending(file: Path) -> dict[str, Any]:
    try:
        return json.loads(file.read_text()) if file.is_file() else {}
    except ValueError:
        raise InputError(f"{file} is damaged. Delete it, and give --name.") from None

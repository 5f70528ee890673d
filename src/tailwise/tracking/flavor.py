"""A model as an MLflow folder that carries its own runtime, and so serves where tailwise is not installed."""

import contextlib
import hashlib
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel
from mlflow.models import ModelSignature
from mlflow.models.utils import _save_example
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from tailwise import __version__, runtime
from tailwise.checks import one_of
from tailwise.places import redact
from tailwise.runtime import storage
from tailwise.runtime.errors import InputError
from tailwise.runtime.foreign import SERIALIZATION_FORMATS
from tailwise.runtime.model import Model
from tailwise.tracking.environment import (
    environment_of,
    given_environment,
    listed_requirements,
    requirements,
    write_environment,
)

FLAVOR = "tailwise"
_FILE = "model.zip"
_COLUMN_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


@dataclass(frozen=True)
class Packing:
    """The choices in saving a model. `tailwise.mlflow.save_model` describes them."""

    serialization_format: str = "skops"
    signature: ModelSignature | str | None = None
    input_example: Any = None
    pip_requirements: Sequence[str] | str | None = None
    extra_pip_requirements: Sequence[str] | str | None = None
    code_paths: Sequence[str] | None = None
    conda_env: dict[str, Any] | str | None = None

    def __post_init__(self) -> None:
        one_of(SERIALIZATION_FORMATS, self.serialization_format, "serialization format")
        if self.signature is not None and not isinstance(self.signature, ModelSignature):
            one_of(("outputs", "columns"), self.signature, "signature")
        if self.conda_env is not None and (self.pip_requirements or self.extra_pip_requirements):
            raise InputError("conda_env holds the requirements, so give either it or pip requirements.")
        if isinstance(self.code_paths, str) or not all(Path(path).exists() for path in self.code_paths or ()):
            raise InputError(f"code_paths must be a list of files or folders that exist; got {self.code_paths!r}.")


def save_model(model: Model, path: Path, mlmodel: MLmodel | None = None, packing: Packing | None = None) -> None:
    """The folder is filled only once the whole model has been written."""
    mlmodel, packing = mlmodel or MLmodel(), packing or Packing()
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        storage.save(model, folder / _FILE, packing.serialization_format)
        package = _bundle(folder / "code", packing.code_paths or ())
        example = model.schema.example() if packing.input_example is None else packing.input_example
        mlmodel.signature = _signature(model, example, packing.signature)
        _save_example(mlmodel, example, scratch)
        own_code = bool(packing.code_paths)
        mlmodel.add_flavor(
            FLAVOR, data=_FILE, format=storage.FORMAT_VERSION, tailwise_version=__version__, own_code=own_code
        )
        environments = {"conda_env": "conda.yaml", "python_env": "python_env.yaml"}
        mlflow.pyfunc.add_to_model(mlmodel, f"{package}.pyfunc", data=_FILE, code="code", **environments)
        mlmodel.model_size_bytes = (folder / _FILE).stat().st_size
        mlmodel.save(str(folder / "MLmodel"))
        write_environment(folder, _conda_environment(model, packing))
        path.mkdir(parents=True, exist_ok=True)
        for entry in folder.iterdir():
            shutil.move(entry, path)


def _conda_environment(model: Model, packing: Packing) -> dict[str, Any]:
    if packing.conda_env is not None:
        return given_environment(packing.conda_env)
    needed = listed_requirements(packing.pip_requirements) or requirements(model, packing.serialization_format)
    return environment_of(needed + listed_requirements(packing.extra_pip_requirements))


def load_any(uri: str) -> Any:
    """A tailwise model, run by the installed runtime rather than the bundled one; any other as a pyfunc."""
    with _downloaded(uri, None) as (local, flavor):
        if flavor is not None:
            return _open(local, flavor)
    try:
        return mlflow.pyfunc.load_model(uri)
    except Exception as error:  # another flavor's loader can fail in any way
        raise InputError(f"Cannot load {redact(uri)} ({type(error).__name__}: {redact(str(error))}).") from None


def load_model(uri: str, keep_in: str | None = None) -> Model:
    with _downloaded(uri, keep_in) as (local, flavor):
        if flavor is None:
            raise InputError(f"{redact(uri)} is not a tailwise model. Use mlflow models predict for it.")
        return _open(local, flavor)


@contextlib.contextmanager
def _downloaded(uri: str, keep_in: str | None) -> Iterator[tuple[Path, dict[str, Any] | None]]:
    """The model's folder, and its tailwise flavor if it has one."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            local = uri if Path(uri).is_dir() else mlflow.artifacts.download_artifacts(uri, dst_path=keep_in or scratch)
            flavor = MLmodel.load(local).flavors.get(FLAVOR)
        except (MlflowException, OSError) as error:
            raise InputError(
                f"Cannot load the model {redact(uri)}: {redact(str(error)).rstrip('.')}. A model URI looks like "
                f"models:/NAME@champion, and is looked up in {redact(mlflow.get_tracking_uri())}."
            ) from None
        yield Path(local), flavor


def _open(folder: Path, flavor: dict[str, Any]) -> Model:
    with _importable(folder / "code") if flavor["own_code"] else contextlib.nullcontext():
        return storage.load(folder / flavor["data"])


@contextlib.contextmanager
def _importable(folder: Path) -> Iterator[None]:
    sys.path.append(str(folder))
    try:
        yield
    finally:
        sys.path.remove(str(folder))


def _bundle(code: Path, own: Sequence[str]) -> str:
    """Copy the user's code, and the runtime under a name made from its code.

    Python imports a name once, so under a fixed name the first model loaded would run all the others.
    """
    files = sorted(Path(runtime.__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in files))
    package = f"tailwise_runtime_{digest.hexdigest()[:12]}"
    (code / package).mkdir(parents=True)
    for file in files:
        shutil.copyfile(file, code / package / file.name)
    for source in (Path(path).resolve() for path in own):
        if source.is_dir():
            shutil.copytree(source, code / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, code / source.name)
    return package


def _signature(model: Model, example: Any, wanted: ModelSignature | str | None) -> ModelSignature:
    """Inputs only on request: MLflow's column types refuse or truncate data that the model can read."""
    answer = model.predict(example)
    outputs = [ColSpec(_COLUMN_TYPES.get(kind.kind, "string"), name) for name, kind in answer.dtypes.items()]
    defaults = model.defaults().items()
    specs = [
        ParamSpec(name, "boolean" if value is False else "double", value, (-1,) if isinstance(value, list) else None)
        for name, value in defaults
    ]
    params: Any = ParamSchema(specs) if specs else None
    if isinstance(wanted, ModelSignature):  # without ours, MLflow would drop the params of every request
        return ModelSignature(wanted.inputs, wanted.outputs or Schema(list(outputs)), wanted.params or params)
    inputs = [ColSpec("double" if at.kind == "number" else "string", at.name) for at in model.schema.columns]
    return ModelSignature(Schema(list(inputs)) if wanted == "columns" else None, Schema(list(outputs)), params)

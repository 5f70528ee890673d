"""A model as an MLflow folder that carries its own runtime, and so serves where tailwise is not installed."""

import contextlib
import errno
import hashlib
import os
import shutil
import sys
import tempfile
from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import mlflow
import yaml
from mlflow.models import Model as MLmodel
from mlflow.models import ModelSignature
from mlflow.models.utils import _save_example
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from tailwise import __version__, runtime
from tailwise.runtime import storage
from tailwise.runtime.errors import InputError, StoreError
from tailwise.runtime.inputs.requests import input_types
from tailwise.runtime.learners.foreign import SERIALIZATION_FORMATS
from tailwise.runtime.model import Model
from tailwise.runtime.params import PARAMS
from tailwise.runtime.storage import ForbiddenError
from tailwise.tracking import stores
from tailwise.tracking.environment import Environment, given_environment, pip_environment, requirements
from tailwise.tracking.releases import code_may_run
from tailwise.utils.checks import one_of
from tailwise.utils.places import redact

FLAVOR = "tailwise"
PENDING = "registration.json"  # in the folder of a model that could not be registered
_FILE = "model.zip"
_COLUMN_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}
_PARAM_TYPES = {bool: "boolean", int: "long", float: "double", str: "string"}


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
        own = {"own_code": bool(packing.code_paths), "own_signature": isinstance(packing.signature, ModelSignature)}
        mlmodel.add_flavor(FLAVOR, data=_FILE, format=storage.FORMAT_VERSION, tailwise_version=__version__, **own)
        found = requirements(model, packing.serialization_format)
        if any(line.startswith("lightgbm==") for line in found):
            mlmodel.add_flavor("lightgbm")  # by this name alone, MLflow's Dockerfile installs the OpenMP that it needs
        environments = {"conda_env": "conda.yaml", "python_env": "python_env.yaml"}
        mlflow.pyfunc.add_to_model(mlmodel, f"{package}.pyfunc", data=_FILE, code="code", **environments)
        mlmodel.model_size_bytes = (folder / _FILE).stat().st_size
        mlmodel.artifact_path = mlmodel.artifact_path and redact(mlmodel.artifact_path)
        mlmodel.save(str(folder / "MLmodel"))
        _environment(found, packing).write(folder)
        path.mkdir(parents=True, exist_ok=True)
        for entry in folder.iterdir():
            shutil.move(entry, path)


def _environment(found: list[str], packing: Packing) -> Environment:
    if packing.conda_env is not None:
        return given_environment(packing.conda_env)
    return pip_environment(packing.pip_requirements or found, packing.extra_pip_requirements or ())


def load_any(uri: str) -> Any:
    """A tailwise model, run by the installed runtime rather than the bundled one; any other as a pyfunc."""
    with contextlib.ExitStack() as stack:
        scratch = tempfile.mkdtemp()
        stack.callback(shutil.rmtree, scratch, ignore_errors=True)
        saved = _fetch(uri, scratch)
        if FLAVOR in saved.mlmodel.flavors:
            return saved.open()
        _check_code_may_run(uri)
        try:
            model = mlflow.pyfunc.load_model(str(saved.folder))
        except Exception as error:  # another flavor's loader can fail in any way
            raise InputError(f"Cannot load {redact(uri)} ({type(error).__name__}: {redact(str(error))}).") from None
        if any(Path(scratch).iterdir()):  # it may read its files later
            stack.pop_all()
        return model


def load_model(uri: str, keep_in: str | None = None) -> Model:
    with fetched(uri, keep_in) as saved:
        return saved.open()


@dataclass(frozen=True)
class Saved:
    """A model's folder on this machine."""

    uri: str
    folder: Path
    mlmodel: MLmodel

    @property
    def _enforces_inputs(self) -> bool:
        return self.mlmodel.get_input_schema() is not None and self.mlmodel.flavors[FLAVOR].get("own_signature", True)

    def open(self) -> Model:
        if (flavor := self.mlmodel.flavors.get(FLAVOR)) is None:
            raise InputError(f"{redact(self.uri)} is not a tailwise model. Use mlflow models predict for it.")
        with contextlib.ExitStack() as stack:
            if flavor["own_code"]:
                _check_code_may_run(self.uri)
                sys.path.append(str(self.folder / "code"))
                stack.callback(sys.path.remove, sys.path[-1])
            return storage.load(self.folder / flavor["data"], lambda: _check_code_may_run(self.uri))

    def serve(self, rows: Any) -> Any:
        """The answer that a server would give: through pyfunc, on the runtime that the model carries."""
        path, modules = list(sys.path), set(sys.modules)
        try:
            served = mlflow.pyfunc.load_model(str(self.folder))
            # Made-up rows need not have the types that a signature of the user's demands.
            return (served.get_raw_model() if self._enforces_inputs else served).predict(rows)
        finally:  # the folder is about to go, and a later model must not find its modules
            sys.path[:] = path
            for name in sys.modules.keys() - modules:
                if Path(getattr(sys.modules[name], "__file__", None) or "").is_relative_to(self.folder):
                    del sys.modules[name]


@contextlib.contextmanager
def fetched(uri: str, keep_in: str | None = None) -> Iterator[Saved]:
    """A model that is not there raises InputError, and a store that fails StoreError."""
    with tempfile.TemporaryDirectory() as scratch:
        yield _fetch(uri, keep_in or scratch)


def _fetch(uri: str, folder: str) -> Saved:
    try:
        local = uri if Path(uri).is_dir() else stores.download(uri, folder)
        return Saved(uri, Path(local).absolute(), MLmodel.load(local))
    except (InputError, StoreError, MemoryError):
        raise
    except Exception as error:  # each kind of address, and a damaged MLmodel, fails in its own way
        if os.strerror(errno.ENOSPC) in str(error):
            raise StoreError(f"There is no room in {folder} for {redact(uri)}. Free some, or set TMPDIR.") from None
        raise InputError(
            f"Cannot load the model {redact(uri)}: {redact(str(error)).rstrip('.')}. A model URI looks like "
            f"models:/NAME@champion, and is looked up in {redact(mlflow.get_tracking_uri())}."
        ) from None


def _check_code_may_run(uri: str) -> None:
    if not code_may_run():
        raise ForbiddenError(
            f"Opening {redact(uri)} would run code that the model carries or names, which "
            "MLFLOW_ALLOW_MODEL_CODE_EXECUTION forbids. Set it to true if you trust the model."
        )


def copy_model(source: Path, path: Path, logged: MLmodel) -> None:
    """Every file as it is, but for where the MLmodel says that the model is logged."""
    traces = shutil.ignore_patterns("__pycache__")
    shutil.copytree(source, path, ignore=traces, copy_function=shutil.copyfile, dirs_exist_ok=True)
    for folder, _, _ in os.walk(path):
        Path(folder).chmod(0o755)  # the source may be read-only
    for name in (PENDING, "registered_model_meta"):
        (path / name).unlink(missing_ok=True)
    place = {name: getattr(logged, name) for name in ("artifact_path", "run_id", "model_id", "model_uuid")}
    described = yaml.safe_load((path / "MLmodel").read_text("utf-8"))
    (path / "MLmodel").write_text(yaml.safe_dump(described | place), "utf-8")


def _bundle(code: Path, own: Sequence[str]) -> str:
    """Copy the user's code, and the runtime under a name made from its code.

    Python imports a name once, so under a fixed name the first model loaded would run all the others.
    """
    root = Path(runtime.__file__).parent
    files = sorted(file.relative_to(root) for file in root.rglob("*.py"))
    digest = hashlib.sha256(b"".join(file.as_posix().encode() + (root / file).read_bytes() for file in files))
    package = f"tailwise_runtime_{digest.hexdigest()[:12]}"
    for file in files:
        (code / package / file).parent.mkdir(parents=True, exist_ok=True)
        shutil.copyfile(root / file, code / package / file)
    for source in (Path(path).resolve() for path in own):
        if source.is_dir():
            shutil.copytree(source, code / source.name, ignore=shutil.ignore_patterns("__pycache__"))
        else:
            shutil.copyfile(source, code / source.name)
    return package


def _signature(model: Model, example: Any, wanted: ModelSignature | str | None) -> ModelSignature:
    """The runtime keeps MLflow from enforcing these inputs, which would refuse data that the model can read."""
    answer = model.predict(example)
    outputs = [ColSpec(_COLUMN_TYPES.get(kind.kind, "string"), name) for name, kind in answer.dtypes.items()]
    specs = [
        ParamSpec(name, _PARAM_TYPES[PARAMS[name].kind], default, (-1,) if PARAMS[name].many else None)
        for name, default in model.defaults().items()
    ]
    params: Any = ParamSchema(specs) if specs else None
    if isinstance(wanted, ModelSignature):  # without ours, MLflow would drop the params of every request
        return ModelSignature(wanted.inputs, wanted.outputs or Schema(list(outputs)), wanted.params or params)
    if wanted == "outputs" or model.schema.sparse:  # whose requests name only a few of its many columns
        return ModelSignature(None, Schema(list(outputs)), params)
    inputs = [ColSpec(kind, name) for name, kind in input_types(model.schema)]
    return ModelSignature(Schema(list(inputs)), Schema(list(outputs)), params)

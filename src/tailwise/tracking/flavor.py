"""A model as an MLflow folder that carries its own runtime, and so serves where tailwise is not installed."""

import hashlib
import shutil
import tempfile
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import mlflow
import yaml
from mlflow.exceptions import MlflowException
from mlflow.models import Model as MLmodel
from mlflow.models import ModelSignature
from mlflow.models.utils import _save_example
from mlflow.types import ColSpec, ParamSchema, ParamSpec, Schema

from tailwise import __version__, runtime
from tailwise.runtime import storage
from tailwise.runtime.boosters import Foreign, LightGBM, XGBoost
from tailwise.runtime.errors import InputError
from tailwise.runtime.graph import walk
from tailwise.runtime.model import Model
from tailwise.tracking.stores import redact

FLAVOR = "tailwise"
_FILE = "model.zip"
_COLUMN_TYPES = {"b": "boolean", "i": "long", "u": "long", "f": "double"}


def save_model(model: Model, path: Path, mlmodel: MLmodel | None = None) -> None:
    mlmodel = mlmodel or MLmodel()
    path.mkdir(parents=True, exist_ok=True)
    storage.save(model, path / _FILE)
    package = _bundle_runtime(path / "code")
    example = model.schema.example()
    mlmodel.signature = _signature(model, example)
    _save_example(mlmodel, example, str(path))
    mlmodel.add_flavor(FLAVOR, data=_FILE, format=storage.FORMAT_VERSION, tailwise_version=__version__)
    environments = {"conda_env": "conda.yaml", "python_env": "python_env.yaml"}
    mlflow.pyfunc.add_to_model(mlmodel, f"{package}.pyfunc", data=_FILE, code="code", **environments)
    mlmodel.model_size_bytes = (path / _FILE).stat().st_size
    mlmodel.save(str(path / "MLmodel"))
    _write_environment(path, _requirements(model))


def load_model(uri: str) -> Model:
    """The model at an MLflow URI or in a folder, run by the installed runtime rather than the bundled one."""
    with tempfile.TemporaryDirectory() as scratch:
        try:
            local = uri if Path(uri).is_dir() else mlflow.artifacts.download_artifacts(uri, dst_path=scratch)
            flavor = MLmodel.load(local).flavors.get(FLAVOR)
        except (MlflowException, OSError) as error:
            raise InputError(
                f"Cannot load the model {redact(uri)}: {redact(str(error)).rstrip('.')}. A model URI looks like "
                f"models:/NAME@champion, and is looked up in {redact(mlflow.get_tracking_uri())}."
            ) from error
        if flavor is None:
            raise InputError(f"{redact(uri)} is not a tailwise model. Use mlflow models predict for it.")
        return storage.load(Path(local, flavor["data"]))


def _bundle_runtime(code: Path) -> str:
    """Copy the runtime under a name made from its code.

    Python imports a name once, so under a fixed name the first model loaded would run all the others.
    """
    files = sorted(Path(runtime.__file__).parent.glob("*.py"))
    digest = hashlib.sha256(b"".join(file.name.encode() + file.read_bytes() for file in files))
    package = f"tailwise_runtime_{digest.hexdigest()[:12]}"
    (code / package).mkdir(parents=True, exist_ok=True)
    for file in files:
        shutil.copyfile(file, code / package / file.name)
    return package


def _signature(model: Model, example: Any) -> ModelSignature:
    """Outputs and params, but no inputs: MLflow's column types refuse or truncate data that the model can read."""
    answer = model.predict(example)
    outputs = [ColSpec(_COLUMN_TYPES.get(kind.kind, "string"), name) for name, kind in answer.dtypes.items()]
    defaults = model.defaults().items()
    specs = [ParamSpec(name, "double", value, (-1,) if isinstance(value, list) else None) for name, value in defaults]
    params: Any = ParamSchema(specs) if specs else None
    return ModelSignature(outputs=Schema(list(outputs)), params=params)


def _requirements(model: Model) -> list[str]:
    """Exact versions of what this model imports, and no more."""
    modules = {"numpy", "pandas"}
    for member in {node for root in model.roots for node in walk(root)}:
        while hasattr(member, "member"):
            member = member.member
        if isinstance(member, LightGBM | XGBoost):
            modules |= {"scipy", type(member).__name__.lower()}
        elif isinstance(member, Foreign):
            inner = [member.estimator, *member.estimator.get_params().values()]
            modules |= {
                "scipy",
                "sklearn",
                "skops",
                *(type(part).__module__.partition(".")[0] for part in inner),
            }
    names = {"mlflow-skinny"} | {name for module in modules - {"tailwise"} for name in _distributions(module)}
    return sorted(f"{name}=={metadata.version(name)}" for name in names)


def _distributions(module: str) -> list[str]:
    # Looking a module up among all installed packages takes a second, so the usual ones are tried by name.
    for name in {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}.get(module, [module]):
        if any(metadata.distributions(name=name)):
            return [name]
    return [] if module == "builtins" else list(metadata.packages_distributions().get(module, []))


def _write_environment(path: Path, requirements: list[str]) -> None:
    """MLflow's own writer would also copy in any uv.lock from the working folder, which then overrides these."""
    conda = {
        "name": "tailwise-model",
        "channels": ["conda-forge"],
        "dependencies": [f"python={python_version()}", "pip", {"pip": requirements}],
    }
    python = {
        "python": python_version(),
        "build_dependencies": ["pip"],
        "dependencies": ["-r requirements.txt"],
    }
    (path / "requirements.txt").write_text("".join(f"{line}\n" for line in requirements))
    (path / "conda.yaml").write_text(yaml.safe_dump(conda))
    (path / "python_env.yaml").write_text(yaml.safe_dump(python))

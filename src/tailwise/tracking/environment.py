"""What a saved model needs installed."""

from collections.abc import Sequence
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import yaml

from tailwise.runtime.errors import InputError
from tailwise.runtime.learners.boosters import LightGBM, XGBoost
from tailwise.runtime.learners.foreign import Foreign
from tailwise.runtime.model import Model
from tailwise.runtime.storage import contents


def requirements(model: Model, serialization_format: str) -> list[str]:
    """Exact versions of what this model imports, and no more."""
    modules = {"numpy", "pandas"}
    for member in contents(model):
        if isinstance(member, LightGBM | XGBoost):
            modules |= {"scipy", type(member).__name__.lower()}
        elif isinstance(member, Foreign):
            inner = [member.estimator, *member.estimator.get_params().values()]
            modules |= {"scipy", "sklearn", "skops" if serialization_format == "skops" else "cloudpickle"}
            modules |= {type(part).__module__.partition(".")[0] for part in inner}
    names = {"mlflow-skinny"} | {name for module in modules - {"tailwise"} for name in _distributions(module)}
    return sorted(f"{name}=={metadata.version(name)}" for name in names)


def listed_requirements(given: Sequence[str] | str | None) -> list[str]:
    """As in MLflow's own flavors, a single text is the path of a requirements file."""
    if not isinstance(given, str):
        return list(given or ())
    if not Path(given).is_file():
        raise InputError(f"Requirements are a list, or the path of a file; there is no file {given!r}.")
    lines = (line.strip() for line in Path(given).read_text().splitlines())
    return [line for line in lines if line and not line.startswith("#")]


def _distributions(module: str) -> list[str]:
    # Looking a module up among all installed packages takes a second, so the usual ones are tried by name.
    for name in {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}.get(module, [module]):
        if any(metadata.distributions(name=name)):
            return [name]
    return [] if module == "builtins" else list(metadata.packages_distributions().get(module, []))


def given_environment(given: dict[str, Any] | str) -> dict[str, Any]:
    try:
        conda = given if isinstance(given, dict) else yaml.safe_load(Path(given).read_text())
    except (OSError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read conda_env ({error}). Give a dict, or the path of a YAML file.") from error
    if not isinstance(conda, dict) or not isinstance(conda.get("dependencies"), list):
        raise InputError(f"conda_env needs a list of dependencies, as in a conda.yaml; got {conda!r}.")
    return conda


def write_environment(path: Path, conda: dict[str, Any]) -> None:
    """MLflow's own writer would also copy in any uv.lock from the working folder, which then overrides these."""
    needed = [line for entry in conda["dependencies"] if isinstance(entry, dict) for line in entry.get("pip", ())]
    python = {"python": python_version(), "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
    (path / "requirements.txt").write_text("".join(f"{line}\n" for line in needed))
    (path / "conda.yaml").write_text(yaml.safe_dump(conda))
    (path / "python_env.yaml").write_text(yaml.safe_dump(python))

"""What a saved model needs installed."""

import os
import re
from collections.abc import Sequence
from dataclasses import dataclass
from importlib import metadata
from pathlib import Path
from platform import python_version
from typing import Any

import yaml
from mlflow.utils.environment import _contains_mlflow_requirement
from mlflow.utils.requirements_utils import _parse_requirements

from tailwise.runtime.errors import InputError
from tailwise.runtime.learners.boosters import LightGBM, XGBoost
from tailwise.runtime.learners.foreign import Foreign
from tailwise.runtime.model import Model
from tailwise.runtime.sparse_encoding import SparseEncoding
from tailwise.runtime.storage import contents
from tailwise.tracking.releases import SERVER_REQUIREMENTS
from tailwise.utils.durable import cause
from tailwise.utils.places import redact

_CONSTRAINTS = "constraints.txt"
_PASSWORD = re.compile(r"://[^/:\s]*:(?!\$\{\w+\}@)[^/\s]+@")  # pip fills in a ${VARIABLE} as it installs


@dataclass(frozen=True)
class Environment:
    conda: dict[str, Any]
    constraints: Sequence[str] = ()

    def write(self, path: Path) -> None:
        """MLflow's own writer would also copy in any uv.lock from the working folder, which then overrides these."""
        entries = (entry for entry in self.conda["dependencies"] if isinstance(entry, dict))
        needed = [line for entry in entries for line in entry.get("pip", ())]
        for line in map(str, [*needed, *self.constraints, *(self.conda.get("channels") or ())]):
            if _PASSWORD.search(line):
                raise InputError(
                    f"The model would keep the password in {redact(line)!r}. Write ${{VARIABLE}} in its place, and set "
                    "that variable where the model is served."
                )
        python = {"python": python_version(), "build_dependencies": ["pip"], "dependencies": ["-r requirements.txt"]}
        (path / "requirements.txt").write_text("".join(f"{line}\n" for line in needed), "utf-8")
        (path / "conda.yaml").write_text(yaml.safe_dump(self.conda))
        (path / "python_env.yaml").write_text(yaml.safe_dump(python))
        if self.constraints:
            (path / _CONSTRAINTS).write_text("".join(f"{line}\n" for line in self.constraints), "utf-8")


def requirements(model: Model, serialization_format: str) -> list[str]:
    """Exact versions of what this model imports, and no more."""
    modules = {"numpy", "pandas", *(["scipy"] if model.schema.sparse else [])}
    for member in contents(model):
        if isinstance(member, LightGBM | XGBoost):
            modules |= {"scipy", type(member).__name__.lower()}
        elif isinstance(member, SparseEncoding):
            modules.add("scipy")
        elif isinstance(member, Foreign):
            inner = [member.estimator, *member.estimator.get_params().values()]
            modules |= {"scipy", "sklearn", "skops" if serialization_format == "skops" else "cloudpickle"}
            modules |= {type(part).__module__.partition(".")[0] for part in inner}
    names = {name for module in modules - {"tailwise"} for name in _distributions(module)}
    return [*_server(), *sorted(f"{name}=={metadata.version(name)}" for name in names)]


def _distributions(module: str) -> list[str]:
    # Looking a module up among all installed packages takes a second, so the usual ones are tried by name.
    for name in {"sklearn": ["scikit-learn"], "xgboost": ["xgboost-cpu", "xgboost"]}.get(module, [module]):
        if any(metadata.distributions(name=name)):
            return [name]
    return [] if module == "builtins" else list(metadata.packages_distributions().get(module, []))


def given_environment(given: dict[str, Any] | str) -> Environment:
    try:
        conda = given if isinstance(given, dict) else yaml.safe_load(Path(given).read_text())
    except (OSError, TypeError, yaml.YAMLError) as error:
        raise InputError(f"Cannot read conda_env ({error}). Give a dict, or the path of a YAML file.") from error
    if not isinstance(conda, dict) or not isinstance(conda.get("dependencies"), list):
        raise InputError(f"conda_env needs a list of dependencies, as in a conda.yaml; got {conda!r}.")
    return Environment(conda)


def pip_environment(*given: Sequence[str] | str) -> Environment:
    """As in MLflow's own flavors: a single text is a file's path, `-r` and `-c` are read in, and MLflow is added."""
    lines = [line for part in given for line in _read(part)]
    needed = list(dict.fromkeys(text for text, is_constraint in lines if not is_constraint))
    constraints = [text for text, is_constraint in lines if is_constraint]
    if not _contains_mlflow_requirement(needed):
        needed = [*_server(), *needed]
    pip = {"pip": [*needed, f"-c {_CONSTRAINTS}"] if constraints else needed}
    dependencies = [f"python={python_version()}", "pip", pip]
    conda = {"name": "tailwise-model", "channels": ["conda-forge"], "dependencies": dependencies}
    return Environment(conda, constraints)


def _read(given: Sequence[str] | str) -> list[tuple[str, bool]]:
    """Each line, with whether it is a constraint."""
    source = os.fspath(given) if isinstance(given, str | os.PathLike) else list(given)
    if isinstance(source, str) and not Path(source).is_file():
        raise InputError(f"Requirements are a list, or the path of a file; there is no file {redact(source)!r}.")
    try:
        lines = [(at.req_str.lstrip("\ufeff"), at.is_constraint) for at in _parse_requirements(source, False)]
    except (OSError, UnicodeError) as error:
        raise InputError(f"Cannot read the requirements ({cause(error)}). Each file must be here, in UTF-8.") from None
    except RecursionError:
        raise InputError("The requirements files include each other. Remove one -r or -c.") from None
    if unread := [text for text, _ in lines if re.match(r"-r|-c|--requirement|--constraint", text)]:
        raise InputError(f"Cannot follow {redact(unread[0])!r}. Write -r FILE or -c FILE, in a file with no BOM.")
    return lines


def _server() -> list[str]:
    return [f"mlflow-skinny=={metadata.version('mlflow-skinny')}", *SERVER_REQUIREMENTS]

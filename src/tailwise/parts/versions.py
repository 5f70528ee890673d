"""The versions of all that decides a part's result."""

import hashlib
import sys
from functools import cache
from importlib import metadata, resources
from pathlib import Path

_PACKAGES = ("components", "metrics", "parts", "resampling", "runtime", "utils")
_LIBRARIES = ("numpy", "scipy", "scikit-learn", "catboost", "lightgbm", "xgboost", "xgboost-cpu")


@cache
def versions() -> dict[str, str]:
    """Ours is a digest of the fitting code, since `mlflow run` runs any commit under one version number."""
    folders = (Path(str(resources.files(f"tailwise.{package}"))) for package in _PACKAGES)
    files = sorted(file for folder in folders for file in folder.rglob("*.py"))
    own = hashlib.sha256(b"".join(file.read_bytes().replace(b"\r\n", b"\n") for file in files)).hexdigest()[:12]
    found = {"python": f"{sys.version_info.major}.{sys.version_info.minor}", "tailwise": own}
    return found | {
        name.removesuffix("-cpu"): at.version for name in _LIBRARIES for at in metadata.distributions(name=name)
    }

"""Set up .venv with nothing but Python, and run the main job or the tests in it.

python bootstrap.py run [-P data=FILE -P target=COL ...]    the main job, through `mlflow run`
python bootstrap.py test [--quick|--slow] [PYTEST OPTIONS]  the tests, those in tests/quick.txt, or those marked slow
python bootstrap.py install                                 the set-up alone
"""

import os
import subprocess
import sys
import venv
from pathlib import Path

ROOT = Path(__file__).resolve().parent
HOME = ROOT / ".venv"
BIN = HOME / ("Scripts" if os.name == "nt" else "bin")
PYTHON = str(BIN / "python")
OLDEST_PYTHON = (3, 11)
TIERS = {"--quick": "@tests/quick.txt", "--slow": "-mslow"}


def install() -> None:
    """Does nothing while pyproject.toml is as it was at the last install."""
    wanted, stamp = (ROOT / "pyproject.toml").read_bytes(), HOME / "installed.toml"
    if stamp.exists() and stamp.read_bytes() == wanted:
        return
    print(f"Installing tailwise into {HOME}; this takes a minute or two.", file=sys.stderr)
    venv.create(HOME, with_pip=True, symlinks=os.name != "nt")
    if subprocess.call([PYTHON, "-m", "pip", "install", "--quiet", "--editable", ".[dev]"], cwd=ROOT):
        sys.exit("The install failed; pip's message is above.")
    stamp.write_bytes(wanted)


def main(action: str = "", *options: str) -> int:
    if action not in ("run", "test", "install"):
        sys.exit(__doc__)
    if sys.version_info < OLDEST_PYTHON:
        sys.exit(f"tailwise needs Python 3.11 or later; this is {sys.version.split()[0]}.")
    install()
    environment = {**os.environ, "PATH": os.pathsep.join([str(BIN), os.environ.get("PATH", "")])}
    if action == "run":
        command = [PYTHON, "-m", "mlflow", "run", str(ROOT), "--env-manager", "local", *options]
        return subprocess.call(command, env=environment)
    if action == "test":
        command = [
            PYTHON,
            "-m",
            "pytest",
            "--numprocesses=auto",
            "--maxprocesses=4",
            "--dist=loadfile",
            "--no-loadscope-reorder",
            "-rfEs",
            *(TIERS.get(option, option) for option in options),
        ]
        return subprocess.call(command, cwd=ROOT, env=environment)
    return 0


if __name__ == "__main__":
    sys.exit(main(*sys.argv[1:]))

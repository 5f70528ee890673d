"""The entry point of `mlflow run`.

MLflow reuses an environment for as long as conda.yaml is unchanged, so tailwise is not installed into it:
the code beside this file always runs, and never an earlier checkout's.
"""

import sys
from pathlib import Path

if __name__ == "__main__":
    sys.path[0] = str(Path(__file__).resolve().parent / "src")

    from tailwise.cli.project import main

    raise SystemExit(main(sys.argv[1:]))

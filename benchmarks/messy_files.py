"""Read files as people saved them, compare with their right answers, and fit each to a registered model.

    python benchmarks/messy_files.py FOLDER

The folder's `manifest.csv` has the columns file, target, rows, columns and what_is_odd, which ends in the
target's mean. The exit code is 1 if any file is misread.
"""

import contextlib
import io
import json
import re
import sys
import tempfile
from pathlib import Path

import pandas as pd
from common import print_table

from tailwise.cli import main


def tailwise(*arguments: object) -> str:
    with contextlib.redirect_stdout(io.StringIO()) as output, contextlib.redirect_stderr(io.StringIO()) as errors:
        code = main(list(map(str, arguments)))
    if code:
        sys.exit(errors.getvalue())
    return output.getvalue()


def check(path: Path, answer: pd.Series) -> dict:
    target = ["--target", "last" if answer["target"] == "last column" else answer["target"], "--json"]
    seen = json.loads(tailwise("inspect", path, *target, "--literal"))  # the manifest's means count codes for missing
    mean = re.search(r"target mean (\S+)\.$", answer["what_is_odd"])[1]
    read = (seen["rows"], len(seen["columns"]), f"{seen['target']['mean']:g}")
    fitted = json.loads(tailwise("fit", path, *target, "--trials", 3))
    predicted = len(tailwise("predict", fitted["model_uri"], path).splitlines()) - 1
    right = read == (answer["rows"], answer["columns"], mean) and predicted == answer["rows"]
    score = f"{fitted['metric']} {fitted['test'][fitted['metric']]:.3f}"
    return {"rows, columns, mean": read, "right": right, "test": score}


if __name__ == "__main__":
    folder = Path(sys.argv[1]).resolve()
    manifest = pd.read_csv(folder / "manifest.csv", index_col="file")
    with tempfile.TemporaryDirectory() as scratch, contextlib.chdir(scratch):
        rows = {name: check(folder / name, answer) for name, answer in manifest.iterrows()}
    print_table("Messy files", pd.DataFrame.from_dict(rows, orient="index"))
    sys.exit(not all(row["right"] for row in rows.values()))

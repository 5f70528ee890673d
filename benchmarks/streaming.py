"""The peak memory of `tailwise predict` on a generated file, and on one that is ten times as long."""

import os
import subprocess
import sys
import tempfile
from pathlib import Path

import tailwise
from tailwise.example import TARGET, synthetic_claims

ROWS = 400_000
os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


def peak_megabytes(*arguments: object) -> float:
    # A child of this process would start from this process's own peak, so a small one stands between.
    between = (
        "import resource, subprocess, sys; subprocess.run(sys.argv[1:], check=True); "
        "print(resource.getrusage(resource.RUSAGE_CHILDREN).ru_maxrss)"
    )
    command = [sys.executable, "-c", between, sys.executable, "-m", "tailwise", "predict", *map(str, arguments)]
    return int(subprocess.check_output(command)) / 1024


if __name__ == "__main__":
    X = synthetic_claims(4000)
    y = X.pop(TARGET)
    header, rows = X.to_csv(index=False).split("\n", 1)
    with tempfile.TemporaryDirectory() as scratch:
        os.chdir(scratch)
        tailwise.mlflow.save_model(tailwise.AutoRegressor(trials=1, n_jobs=1).fit(X, y), "model")
        peaks = []
        for length in (ROWS, 10 * ROWS):
            Path("rows.csv").write_text(f"{header}\n" + rows * (length // len(X)))
            peaks.append(peak_megabytes("model", "rows.csv", "--id", "region", "--output", "out.parquet"))
            print(f"{length:,} rows, {Path('rows.csv').stat().st_size / 1e6:.0f} MB: a peak of {peaks[-1]:.0f} MB")
    print(f"ratio {peaks[1] / peaks[0]:.2f}")

"""Check relevance against the published rare counts of Branco's 15 data sets.

    python benchmarks/rare_counts.py DATA_FOLDER

The folder, or one below it, holds the CSV files of github.com/paobranco/Imbalanced-Regression-DataSets,
named as a1.csv or branco_a1.csv and optionally gzipped. The target is each file's first column.
"""

import argparse
import sys
from pathlib import Path

import numpy as np
import pandas as pd

from tailwise.metrics import Relevance
from tailwise.metrics.boxplot import medcouple

# Rows with phi > 0.8 (Branco, Torgo and Ribeiro 2019), the percentage with phi > 0.7 (Orhobor et al.); then,
# from the R packages UBL and IRon, rows with adjusted phi > 0.8, where phi reaches 1, and the medcouple.
EXPECTED = {
    "a1": (28, 16.16, 36, [58.7], 0.5762),
    "a2": (22, 13.13, 1, [28.2], 0.5276),
    "a3": (32, 17.17, 2, [11.8], 0.5441),
    "a4": (31, 18.69, 0, [5.7], 1),
    "a6": (33, 17.68, 0, [17.2], 1),
    "a7": (27, 14.65, 14, [6], 0.2593),
    "Abalone": (679, 21.12, 975, [4, 15], 0.25),
    "Accel": (89, 6.12, 151, [19.7], 0.0952),
    "availPwr": (157, 10.93, 292, [201], 0.2308),
    "bank8FM": (288, 8.54, 1, [0.569663], 0.3133),
    "boston": (65, 14.62, 91, [37], 0.104),
    "cpuSm": (713, 9.81, 1149, [62], -0.2857),
    "fuelCons": (164, 12.76, 166, [3.2, 11.1], 0.0769),
    "heat": (664, 10.70, 781, [114.38], 0.2628),
    "maxTorque": (129, 9.05, 214, [450], 0.2722),
}


def read_target(folder: Path, name: str) -> np.ndarray:
    paths = sorted([*folder.rglob(f"{name}.csv*"), *folder.rglob(f"branco_{name}.csv*")])
    if not paths:
        sys.exit(f"Found neither {name}.csv nor branco_{name}.csv under {folder}.")
    return pd.read_csv(paths[0], usecols=[0]).iloc[:, 0].to_numpy(dtype=float)


def main() -> int:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("folder", type=Path, metavar="DATA_FOLDER")
    folder = parser.parse_args().folder

    print(f"{'set':<10}{'rows':>6}{'phi > 0.8':>11}{'% > 0.7':>9}{'adjusted':>10}")
    matches = 0
    for name, expected in EXPECTED.items():
        y = read_target(folder, name)
        relevance = Relevance().fit(y)
        plain, adjusted = relevance(y), Relevance("adjusted").fit(y)(y)
        knots, values, _ = relevance.control_points_.T
        found = (
            int(np.sum(plain > 0.8)),
            round(100 * float(np.mean(plain > 0.7)), 2),
            int(np.sum(adjusted > 0.8)),
            knots[values == 1].round(6).tolist(),
            medcouple(y),
        )
        # R may take the lower of the medcouple's two middle values, where we take their mean.
        agrees = found[:4] == expected[:4] and abs(found[4] - expected[4]) < 1e-3
        matches += agrees
        verdict = "ok" if agrees else f"found {found}, expected {expected}"
        print(f"{name:<10}{len(y):>6}{found[0]:>11}{found[1]:>9.2f}{found[2]:>10}  {verdict}")
    print(f"{matches} of {len(EXPECTED)} sets match.")
    return 0 if matches == len(EXPECTED) else 1


if __name__ == "__main__":
    sys.exit(main())

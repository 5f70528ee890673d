"""What the benchmarks share: a data folder's sets, splits, and Markdown tables.

A data folder has a `manifest.csv` with the columns name, task, file, target and positive_label.
"""

import argparse
import os
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from sklearn.model_selection import train_test_split

os.environ["MLFLOW_DISABLE_TELEMETRY"] = "true"


@dataclass(frozen=True)
class DataSet:
    name: str
    task: str
    path: Path
    target: str
    positive: str | None

    def frame(self, most_rows: int | None = None) -> pd.DataFrame:
        frame = pd.read_csv(self.path)
        if most_rows is not None and len(frame) > most_rows:
            frame = frame.sample(most_rows, random_state=0).reset_index(drop=True)
        return frame

    def split(self, frame: pd.DataFrame, seed: int, test: float = 0.3) -> tuple[pd.DataFrame, pd.DataFrame]:
        strata = frame[self.target] if self.task == "classification" else None
        return train_test_split(frame, test_size=test, random_state=seed, stratify=strata)


def parser(description: str | None, sets: list[str]) -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(description=description, formatter_class=argparse.RawDescriptionHelpFormatter)
    parser.add_argument("data", type=Path, help="the folder that holds manifest.csv")
    parser.add_argument("--sets", nargs="+", default=sets, metavar="NAME")
    return parser


def data_sets(folder: Path, names: list[str]) -> list[DataSet]:
    manifest = pd.read_csv(folder / "manifest.csv", dtype=str, keep_default_na=False).set_index("name")
    return [
        DataSet(name, row.task, (folder / row.file).resolve(), row.target, row.positive_label or None)
        for name, row in manifest.loc[names].iterrows()
    ]


def with_categories(frame: pd.DataFrame) -> pd.DataFrame:
    """Text columns as categories, which is how LightGBM takes them."""
    return frame.astype(
        dict.fromkeys(frame.columns.difference(frame.select_dtypes(["number", "bool"]).columns), "category")
    )


def geometric_mean(values: pd.Series) -> float:
    return float(np.exp(np.log(values).mean()))


def print_table(title: str, table: pd.DataFrame, digits: int = 3) -> None:
    def cell(value: object) -> str:
        if isinstance(value, float):
            return "" if np.isnan(value) else f"{value:.{digits}f}"
        return ", ".join(map(str, value)) if isinstance(value, tuple) else str(value)

    print(f"\n{title}\n")
    print("| | " + " | ".join(map(cell, table.columns)) + " |")
    print("|---|" + "--:|" * len(table.columns))
    for name, *values in table.itertuples():
        print(f"| {cell(name)} | " + " | ".join(map(cell, values)) + " |", flush=True)

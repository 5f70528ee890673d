"""tailwise against AutoGluon on classes, each tuned for the score that it is judged by, and against default LightGBM.

    python benchmarks/compare_classes.py DATA_FOLDER --results FOLDER --peers PEERS/bin/python [--splits 3]

Splits, budgets and kept results are as in `compare.py`. A set of two classes is scored by the F1 and the average
precision of its rare class, and by log loss; a set of more by macro F1 and log loss. Each score has a fit of its own
from each tool. With `--once`, tailwise's default fit stands for all of them. Five of the sets of several classes are
regression sets whose target is another column.
"""

import json
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

import numpy as np
import pandas as pd
from common import DataSet, data_sets, parser, print_table
from compare import TIERS, Split, source_digest
from sklearn.metrics import average_precision_score, f1_score, log_loss

OTHER_TARGETS = {
    "wine_quality_white": "quality",
    "ames_housing": "Sale.Condition",
    "medical_expenses": "health",
    "hotel_rates": "customer_type",
    "king_county_houses": "condition",
}
OF_TWO, OF_MORE = ("f1", "average_precision", "log_loss"), ("macro_f1", "log_loss")
TARGETS = {"f1": "+0.02", "average_precision": "+0.005", "log_loss": "0.99", "macro_f1": "+0.01"}
TOOLS = ("tailwise", "autogluon", "lightgbm")


def as_classes(data: DataSet) -> DataSet:
    return replace(data, task="classification", target=OTHER_TARGETS.get(data.name, data.target))


def coded(split: Split) -> tuple[pd.Series, pd.Series]:
    """The training and test labels as numbers from 0. Of two classes, the positive one is 1."""
    train, test = split.train[split.data.target].astype(str), split.y.astype(str)
    labels = sorted(set(train), key=lambda label: (split.classes == 2 and label == split.positive, label))
    return train.map(labels.index), test.map(labels.index)


def run(split: Split, tool: str, metric: str, seconds: float, python: str) -> pd.DataFrame:
    target, script = split.data.target, Path(__file__).resolve().with_name("class_contestant.py")
    with tempfile.TemporaryDirectory() as folder:
        split.train.assign(**{target: coded(split)[0]}).to_csv(Path(folder, "train.csv"), index=False)
        split.test.drop(columns=target).to_csv(Path(folder, "test.csv"), index=False)
        job = {"tool": tool, "metric": metric, "time": seconds, "seed": split.seed, "target": target}
        done = subprocess.run([python, script, json.dumps(job)], cwd=folder, capture_output=True, text=True)
        if done.returncode:
            raise ChildProcessError(done.stderr[-3000:])
        return pd.read_csv(Path(folder, "predictions.csv"))


def score(split: Split, metric: str, answers: pd.DataFrame) -> float:
    y, shares = coded(split)[1], answers[[str(code) for code in range(split.classes)]].to_numpy()
    if metric == "log_loss":
        return log_loss(y, shares / shares.sum(axis=1, keepdims=True), labels=range(split.classes))
    if metric == "average_precision":
        return average_precision_score(y, shares[:, 1])
    return f1_score(y, answers["prediction"], average="binary" if metric == "f1" else "macro", zero_division=0)


def answers_of(split: Split, tool: str, metric: str, options: object) -> pd.DataFrame | None:
    folder = options.results / "classes" / (f"{tool}-{source_digest()}" if tool == "tailwise" else tool)
    path = folder / f"{split.data.name}-{split.seed}-{metric}-{options.time:g}s.csv"
    failure = path.with_suffix(".failed")
    if not (path.exists() or failure.exists() or options.report_only):
        print(f"{tool} for {metric} on {split.data.name}, split {split.seed}", flush=True)
        folder.mkdir(parents=True, exist_ok=True)
        try:
            answers = run(split, tool, metric, options.time, options.peers if tool == "autogluon" else sys.executable)
        except ChildProcessError as error:
            failure.write_text(str(error))
        else:
            answers.to_csv(path.with_suffix(".part"), index=False)
            path.with_suffix(".part").rename(path)
    if failure.exists():
        print(f"{tool} gave no model on {split.data.name}, and is left out there. The cause is in {failure}.")
    return pd.read_csv(path) if path.exists() else None


def results(options: object) -> Iterator[dict]:
    for seed in range(options.splits):
        for data in map(as_classes, data_sets(options.data, options.sets)):
            split = Split(data, seed)
            metrics = OF_TWO if split.classes == 2 else OF_MORE
            for metric in (metric for metric in metrics if metric in options.metrics):
                for tool in options.entrants:
                    is_tuned = tool == "autogluon" or (tool == "tailwise" and not options.once)
                    if (answers := answers_of(split, tool, metric if is_tuned else metrics[0], options)) is not None:
                        row = {"set": data.name, "split": seed, "metric": metric, "tool": tool}
                        yield row | {"score": score(split, metric, answers), "seconds": answers["seconds"][0]}


def report(scores: pd.DataFrame) -> None:
    for metric, rows in scores.groupby("metric", sort=False):
        paired = rows.pivot_table("score", ["set", "split"], "tool", sort=False)
        table, relative = paired.groupby("set", sort=False).mean(), metric == "log_loss"
        table.loc["mean"] = table.mean()
        for other in paired.columns.drop("tailwise") if "tailwise" in paired else ():
            ours, theirs = (np.log(paired[tool]) if relative else paired[tool] for tool in ("tailwise", other))
            gaps = (ours - theirs).groupby("set", sort=False).mean()
            gaps["mean"] = gaps.mean()
            table[f"{'over' if relative else 'less'} {other}"] = np.exp(gaps) if relative else gaps
        print_table(f"{metric}; the target against AutoGluon is {TARGETS[metric]}", table)
    print_table("seconds", scores.groupby("tool", sort=False)["seconds"].agg(["mean", "max"]), digits=0)


if __name__ == "__main__":
    arguments = parser(__doc__, [*TIERS["classes"], *OTHER_TARGETS])
    arguments.add_argument("--results", type=Path, required=True, help="the folder that keeps the predictions")
    arguments.add_argument("--peers", default=sys.executable, help="the Python that has AutoGluon")
    arguments.add_argument("--entrants", nargs="+", choices=TOOLS, default=TOOLS, metavar="NAME")
    arguments.add_argument("--metrics", nargs="+", choices=TARGETS, default=list(TARGETS), metavar="NAME")
    arguments.add_argument("--once", action="store_true", help="score tailwise's default fit by every metric")
    arguments.add_argument("--splits", type=int, default=1)
    arguments.add_argument("--time", type=float, default=60)
    arguments.add_argument("--report-only", action="store_true", help="run nothing")
    report(pd.DataFrame(results(arguments.parse_args())))

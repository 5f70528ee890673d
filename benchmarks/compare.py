"""tailwise against AutoGluon, FLAML and default LightGBM: the same splits, cores and budget, one at a time.

    python -m venv PEERS && PEERS/bin/pip install -r benchmarks/peers.txt
    python benchmarks/compare.py DATA_FOLDER --results FOLDER --peers PEERS/bin/python [--tier suite]

Every run is a new process. Predictions are kept in the results folder, so a stopped benchmark resumes, and the
peers run only once; delete a `.failed` file to try that run again. tailwise's are kept under a digest of its
source. The regression models of tailwise and AutoGluon are kept too, for `serving.py`.
The `tuning` tier uses other sets than the suite; with `--entrants tailwise autogluon lightgbm`, it takes
about 15 minutes once AutoGluon's results are there.
"""

import hashlib
import json
import shutil
import subprocess
import sys
import tempfile
from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path

import numpy as np
import pandas as pd
from common import DataSet, data_sets, geometric_mean, parser, print_table
from contestant import LEVELS, TAIL_LEVELS, WEIGHT
from sklearn.metrics import f1_score, mean_pinball_loss

import tailwise
from tailwise.metrics import Relevance, sera

TIERS = {
    "suite": [
        *("branco_Abalone", "branco_bank8FM", "branco_cpuSm", "branco_fuelCons", "ames_housing", "king_county_houses"),
        *("injury_claims", "medical_expenses", "hotel_rates", "wine_quality_white", "qsar_thrombin", "yeast_4nqo"),
    ],
    "classes": ["pima", "phoneme", "satimage", "covertype", "mammography", "oil_spill", "german_credit", "page_blocks"],
    "tuning": [
        *("branco_a1", "branco_a7", "branco_boston", "branco_Accel", "branco_availPwr", "branco_heat"),
        *("branco_maxTorque", "forest_fires", "bike_hourly", "diamonds", "car_claims", "qsar_ppar_gamma"),
        *("qsar_dopamine_d3", "yeast_indoleacetic_acid"),
    ],
}
COUNTS = ("binned trials", "fewest values", "weight of layers", "zero chances")


@dataclass(frozen=True)
class Entrant:
    tool: str
    weighted: bool = False
    time_share: float = 1.0
    layers: bool = True
    quantiles: bool = False
    literal: bool = False


ENTRANTS = {
    "tailwise": Entrant("tailwise"),
    "tailwise-sixth": Entrant("tailwise", time_share=1 / 6),
    "tailwise-no-layers": Entrant("tailwise", layers=False),
    "tailwise-literal": Entrant("tailwise", literal=True),
    **{tool: Entrant(tool) for tool in ("autogluon", "flaml", "lightgbm")},
    "autogluon-sixth": Entrant("autogluon", time_share=1 / 6),
    "autogluon-quantile": Entrant("autogluon", quantiles=True),
    **{f"{tool}-weighted": Entrant(tool, weighted=True) for tool in ("autogluon", "flaml", "lightgbm")},
}


def source_digest() -> str:
    files = sorted(Path(tailwise.__file__).parent.rglob("*.py"))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()[:8]


class Split:
    def __init__(self, data: DataSet, seed: int) -> None:
        self.data, self.seed = data, seed
        self.train, self.test = data.split(data.frame(), seed)
        self.y, targets = self.test[data.target], self.train[data.target]
        self.classes = targets.nunique() if data.task == "classification" else 0
        self.positive = data.positive or str(targets.value_counts().idxmin())
        self.relevance = None if self.classes else Relevance().fit(targets)
        self.has_rare = not self.classes and self.relevance.has_rare_

    def run(self, entrant: Entrant, seconds: float, python: str, keep: Path | None) -> pd.DataFrame:
        with tempfile.TemporaryDirectory() as folder:
            train = self.train
            if entrant.weighted:
                weight = pd.Series(self.relevance.weights(train[self.data.target]), train.index, name=WEIGHT)
                train = pd.concat([train, weight], axis=1)
            train.to_csv(Path(folder, "train.csv"), index=False)
            self.test.drop(columns=self.data.target).to_csv(Path(folder, "test.csv"), index=False)
            self.y.to_csv(Path(folder, "truth.csv"), index=False)
            job = {"tool": entrant.tool, "time": seconds, "layers": entrant.layers, "seed": self.seed}
            job |= {"folder": folder, "target": self.data.target, "classes": self.classes, "positive": self.positive}
            job |= {"quantiles": entrant.quantiles, "literal": entrant.literal, "keep": keep and str(keep.resolve())}
            script = Path(__file__).resolve().with_name("contestant.py")
            done = subprocess.run([python, script, json.dumps(job)], cwd=folder, capture_output=True, text=True)
            if done.returncode:
                raise ChildProcessError(done.stderr[-3000:])
            return pd.read_csv(Path(folder, "predictions.csv"))

    def scores(self, answers: pd.DataFrame) -> dict[str, float]:
        y, scores = self.y.to_numpy(), {"seconds": answers["seconds"][0]} | self.quantile_scores(answers)
        if "prediction" not in answers:
            return scores
        predicted = answers["prediction"]
        if self.classes:
            return scores | {
                "F1": f1_score(self.y.astype(str) == self.positive, predicted.astype(str) == self.positive)
            }
        focused = answers.get("focused", predicted)
        scores["MSE"] = np.mean((y - predicted) ** 2)
        if self.has_rare:  # without a rare region, SERA is 0 for every model
            scores["SERA"] = sera(y, focused, self.relevance)
            scores["R² beside that SERA"] = 1 - np.mean((y - focused) ** 2) / y.var()
        return scores | {name: answers[name][0] for name in COUNTS if name in answers}

    def quantile_scores(self, answers: pd.DataFrame) -> dict[str, float]:
        """CRPS is twice the pinball loss integrated over the levels, and every tool gives the same levels."""
        y, given = self.y.to_numpy(), [level for level in LEVELS if f"quantile_{level}" in answers]
        losses = {level: mean_pinball_loss(y, answers[f"quantile_{level}"], alpha=level) for level in given}
        scores = {"tail pinball": np.mean([losses[level] for level in TAIL_LEVELS])} if given else {}
        if given == LEVELS:
            scores["CRPS"] = 2 * np.trapezoid(list(losses.values()), LEVELS)
            scores["coverage"] = ((answers["quantile_0.05"] <= y) & (y <= answers["quantile_0.95"])).mean()
        return scores

    def best_constant(self) -> pd.DataFrame:
        y = self.train[self.data.target]
        both = {"prediction": y.mean(), "focused": np.average(y, weights=self.relevance.weights(y)), "seconds": 0.0}
        return pd.DataFrame(both, index=range(len(self.y)))


def results(options: object) -> Iterator[dict]:
    for seed in range(options.splits):
        for data in data_sets(options.data, options.sets or TIERS[options.tier]):
            split = Split(data, seed)
            if not split.classes:
                yield {"set": data.name, "split": seed, "entrant": "constant", **split.scores(split.best_constant())}
            for name in options.entrants:
                entrant = ENTRANTS[name]
                if (split.classes and (entrant.quantiles or not entrant.layers)) or (
                    entrant.weighted and not split.has_rare
                ):
                    continue
                ours = entrant.tool == "tailwise"
                folder = options.results / (f"{name}-{source_digest()}" if ours else name)
                path = folder / f"{data.name}-{seed}-{options.time:g}s.csv"
                failure = path.with_suffix(".failed")
                if not path.exists() and not failure.exists():
                    if options.report_only:
                        continue
                    print(f"{name} on {data.name}, split {seed}", flush=True)
                    python = sys.executable if ours or entrant.tool == "lightgbm" else options.peers
                    folder.mkdir(parents=True, exist_ok=True)
                    model = path.with_suffix(".model")
                    shutil.rmtree(model, ignore_errors=True)
                    keep = model if name in ("tailwise", "autogluon") and not split.classes else None
                    try:
                        answers = split.run(entrant, entrant.time_share * options.time, python, keep)
                    except ChildProcessError as error:
                        failure.write_text(str(error))
                    else:
                        answers.to_csv(path.with_suffix(".part"), index=False)
                        path.with_suffix(".part").rename(path)
                if failure.exists():
                    print(f"{name} gave no model on {data.name}, and is left out there. The cause is in {failure}.")
                else:
                    yield {"set": data.name, "split": seed, "entrant": name, **split.scores(pd.read_csv(path))}


def report(scores: pd.DataFrame) -> None:
    def by_set(value: str, how: str = "mean") -> pd.DataFrame:
        return scores.dropna(subset=value).pivot_table(value, "set", "entrant", how, sort=False)

    for value in ("MSE", "SERA", "CRPS", "tail pinball"):
        table = scores.pivot_table(value, ["set", "split"], "entrant", sort=False) if value in scores else {}
        for ours in [name for name in ("tailwise", "tailwise-sixth") if name in table]:
            paired = table.drop(columns=ours).rdiv(table[ours], axis=0)
            ratios = paired.groupby("set", sort=False).agg(geometric_mean)
            ratios.loc["geometric mean"], ratios.loc["median"] = ratios.apply(geometric_mean), ratios.median()
            print_table(f"{value}: {ours} over each other entrant", ratios)
    for value in ("F1", "R² beside that SERA", "coverage", *COUNTS, "seconds"):
        if value in scores:
            table = by_set(value)
            table.loc["mean"], table.loc["median"] = table.mean(), table.median()
            print_table(value, table)
    if "F1" in scores:
        print_table("F1: standard deviation over the splits", by_set("F1", "std"))


if __name__ == "__main__":
    arguments = parser(__doc__, [])
    arguments.add_argument("--results", type=Path, required=True, help="the folder that keeps the predictions")
    arguments.add_argument("--peers", default=sys.executable, help="the Python that has AutoGluon and FLAML")
    arguments.add_argument("--tier", choices=TIERS, default="tuning")
    arguments.add_argument("--entrants", nargs="+", choices=ENTRANTS, default=list(ENTRANTS), metavar="NAME")
    arguments.add_argument("--splits", type=int, default=1)
    arguments.add_argument("--time", type=float, default=60)
    arguments.add_argument(
        "--report-only", action="store_true", help="run nothing; ratios use the splits that both have"
    )
    report(pd.DataFrame(results(arguments.parse_args())))

"""How quick and how small the models are that `compare.py` kept, against AutoGluon's and a plain LightGBM pyfunc.

    python benchmarks/serving.py DATA_FOLDER --results FOLDER --peers PEERS/bin/python [--split 0]

AutoGluon's predictor is its own clone for deployment, held in memory. The LightGBM pyfunc has no signature and gets
its categories as numbers, which is its quickest form. The two servers take turns, request by request.
"""

import contextlib
import json
import os
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import lightgbm
import mlflow.lightgbm
import numpy as np
import pandas as pd
import psutil
import requests
from common import data_sets, parser, print_table, with_categories
from compare import TIERS

from tailwise.mlflow import load_model, save_model

REQUESTS = 100
CLIENTS = 8
QUANTILES = [0.05, 0.25, 0.5, 0.75, 0.95]


def in_process(python: str, tool: str, models: dict[str, Path], folder: Path) -> pd.DataFrame:
    cases = {name: [str(path), str(folder / f"{name}.csv")] for name, path in models.items()}
    script = Path(__file__).with_name("stopwatch.py")
    done = subprocess.run([python, script, tool, json.dumps(cases)], capture_output=True, text=True, check=True)
    return pd.DataFrame(json.loads(done.stdout.splitlines()[-1])).T


@contextlib.contextmanager
def serving(*models: Path) -> Iterator[list[tuple[str, psutil.Popen]]]:
    servers = []
    try:
        for model in models:
            with socket.create_server(("127.0.0.1", 0)) as free:
                port = free.getsockname()[1]
            command = ["mlflow", "models", "serve", "-m", model, "--env-manager", "local", "-h", "127.0.0.1", "-p"]
            quiet = {"stdout": subprocess.DEVNULL, "stderr": subprocess.DEVNULL}
            servers.append((f"http://127.0.0.1:{port}", psutil.Popen([*command, str(port)], **quiet)))
        for url, process in servers:
            while not answers(url):
                if process.poll() is not None:
                    raise ChildProcessError(f"{process.args} stopped")
                time.sleep(0.2)
        yield servers
    finally:
        for _, process in servers:
            for member in [*process.children(recursive=True), process]:
                member.kill()


def answers(url: str) -> bool:
    with contextlib.suppress(requests.ConnectionError):
        return requests.get(f"{url}/ping", timeout=60).ok
    return False


def body(rows: pd.DataFrame, **params: object) -> str:
    table = json.loads(rows.to_json(orient="split", index=False, double_precision=15))
    return json.dumps({"dataframe_split": table} | ({"params": params} if params else {}))


def post(url: str, text: str) -> requests.Response:
    return requests.post(f"{url}/invocations", text, headers={"Content-Type": "application/json"}, timeout=60)


def numbers(response: requests.Response) -> list[float]:
    response.raise_for_status()
    return [row["prediction"] for row in response.json()["predictions"]]


def over_http(model: Path, X: pd.DataFrame, y: pd.Series, folder: Path) -> list[float]:
    """Median milliseconds for one row: ours, LightGBM's, and ours with five quantiles."""
    coded = with_categories(X).apply(lambda column: column.cat.codes if column.dtype == "category" else column)
    coded = coded.fillna(-1)  # a lone null would arrive as an object, which LightGBM refuses
    booster = lightgbm.train({"verbosity": -1}, lightgbm.Dataset(coded.to_numpy(float), y))
    mlflow.lightgbm.save_model(booster, folder, pip_requirements=["lightgbm"])
    times = np.empty((REQUESTS if X.shape[1] < 1000 else REQUESTS // 10, 3))
    with serving(model, folder) as ((ours, _), (theirs, _)):
        turns = (ours, X, {}), (theirs, coded, {}), (ours, X, {"quantiles": QUANTILES})
        for at in range(len(times)):
            for which, (url, rows, params) in enumerate(turns):
                text, start = body(rows[at : at + 1], **params), time.perf_counter()
                post(url, text).raise_for_status()
                times[at, which] = 1000 * (time.perf_counter() - start)
    return np.median(times, axis=0).tolist()


def under_load(model: Path, rows: pd.DataFrame, seconds: float) -> dict[str, float]:
    texts = [body(rows[at : at + 1]) for at in range(len(rows))]
    with serving(model) as ((url, process),), ThreadPoolExecutor(CLIENTS) as threads:
        batch = np.array(numbers(post(url, body(rows))))
        alone = np.array([numbers(post(url, text))[0] for text in texts])
        end = time.monotonic() + seconds

        def client(seed: int) -> list[float]:
            rng, gaps = np.random.default_rng(seed), []
            while time.monotonic() < end:
                response = post(url, texts[at := rng.integers(len(texts))])
                gaps.append(abs(numbers(response)[0] / alone[at] - 1) if response.ok else np.nan)
            return gaps

        clients, memory = [threads.submit(client, seed) for seed in range(CLIENTS)], []
        for _ in range(6):
            time.sleep(seconds / 6)
            memory.append(sum(member.memory_info().rss for member in process.children(recursive=True)))
        gaps = np.concatenate([done.result() for done in clients])
    return {
        "requests": len(gaps),
        "errors": int(np.isnan(gaps).sum()),
        "memory at the end, over that after a sixth of the time": memory[-1] / memory[0],
        "largest relative gap, alone against under load": np.nanmax(gaps),
        "largest relative gap, alone against in a batch": np.abs(batch / alone - 1).max(),
    }


def megabytes(folder: Path) -> float:
    return sum(file.stat().st_size for file in folder.rglob("*") if file.is_file() and file.suffix != ".pyc") / 1e6


def main() -> None:
    arguments = parser(__doc__, TIERS["suite"])
    arguments.add_argument("--results", type=Path, required=True, help="the folder that compare.py filled")
    arguments.add_argument("--peers", default=sys.executable, help="the Python that has AutoGluon")
    arguments.add_argument("--split", type=int, default=0)
    arguments.add_argument("--load-seconds", type=float, default=60)
    options = arguments.parse_args()
    os.environ["PATH"] = os.pathsep.join([str(Path(sys.executable).parent), os.environ["PATH"]])
    ours, theirs, table = {}, {}, {}
    with tempfile.TemporaryDirectory() as scratch:
        folder = Path(scratch)
        for data in data_sets(options.data, options.sets):
            kept = f"{data.name}-{options.split}-60s.model"
            newest = max(options.results.glob(f"tailwise-*/{kept}"), key=lambda path: path.stat().st_mtime)
            ours[data.name] = folder / kept
            save_model(load_model(newest), ours[data.name])  # so that it carries today's runtime
            X = data.split(data.frame(), options.split)[1]
            y = X.pop(data.target)
            X.to_csv(folder / f"{data.name}.csv", index=False)
            served = over_http(ours[data.name], X, y, folder / data.name)
            table[data.name] = {"served ms": served[0], "served, over LightGBM": served[0] / served[1]}
            table[data.name]["with five quantiles, over LightGBM"] = served[2] / served[1]
            table[data.name]["MB"] = megabytes(ours[data.name])
            if (peer := options.results / "autogluon" / kept).exists():
                theirs[data.name] = peer
                table[data.name]["size, over AutoGluon"] = table[data.name]["MB"] / megabytes(peer)
        own = in_process(sys.executable, "tailwise", ours, folder)
        ratios = (own / in_process(options.peers, "autogluon", theirs, folder)).add_suffix(", over AutoGluon")
        result = pd.concat([pd.DataFrame(table).T, own, ratios], axis=1)
        typical = result["served ms"].sort_values().index[len(result) // 2]
        result.loc["median"] = result.median()
        print_table("Serving", result)
        print(f"\n{CLIENTS} clients on {typical}:")
        rows = pd.read_csv(folder / f"{typical}.csv")[:100]
        for name, value in under_load(ours[typical], rows, options.load_seconds).items():
            print(f"  {name}: {value:.5g}")


if __name__ == "__main__":
    main()

"""A fraud team's job, from a sampled-down file to served decisions. The data is synthetic."""

import os
import signal
import socket
import subprocess
import time

import numpy as np
import pandas as pd
import requests

import tailwise


def payments(rows, seed):
    rng = np.random.default_rng(seed)
    amount, age, tries = rng.lognormal(4, 1.2, rows), rng.exponential(400, rows), rng.poisson(0.4, rows)
    channel = rng.choice(["shop", "web", "phone"], rows, p=[0.6, 0.35, 0.05])
    risk = -10 + 0.5 * np.log(amount) + 3 * (age < 30) + 1.3 * tries + 1.5 * (channel != "shop")
    columns = {"amount": amount.round(2), "account_days": age.round(), "failed_tries": tries, "channel": channel}
    return pd.DataFrame(columns | {"fraud": rng.random(rows) < 1 / (1 + np.exp(-risk))})


# The file holds every fraud, and one in twenty of the other payments.
history, today = payments(60_000, seed=0), payments(20_000, seed=1)
base_rate = history["fraud"].mean()
history[history["fraud"] | (history.index % 20 == 0)].to_csv("payments.csv", index=False)
result = tailwise.fit("payments.csv", "fraud", name="fraud", trials=4)
low, high = result.test_intervals["average_precision"]
print(f"Average precision on the sample: {result.test['average_precision']:.2f} ({low:.2f} to {high:.2f})")

with socket.create_server(("127.0.0.1", 0)) as unused:
    port = unused.getsockname()[1]
command = f"mlflow models serve -m {result.model_uri} --env-manager local -h 127.0.0.1 -p {port}"
server = subprocess.Popen(command.split(), start_new_session=True)
fraud = today.pop("fraud")


def ask(**params):
    request = {"dataframe_records": today.to_dict("records"), "params": {"base_rate": base_rate} | params}
    while server.poll() is None:
        try:
            response = requests.post(f"http://127.0.0.1:{port}/invocations", json=request, timeout=60)
            if not response.ok:
                raise SystemExit(response.text)
            return pd.DataFrame(response.json()["predictions"])
        except requests.ConnectionError:  # it is still starting
            time.sleep(0.5)
    raise SystemExit("The server stopped.")


try:
    chance = ask()["probability_True"]
    print(f"Expected {chance.sum():.0f} frauds today, and there were {fraud.sum()}.")
    print(f"Of the 50 highest scores, {fraud[chance.nlargest(50).index].sum()} are frauds.")
    for asked in ({"precision": 0.1}, {"recall": 0.8}, {"miss_cost": "amount", "flag_cost": 8.0}):
        flagged = ask(**asked)["prediction"]
        saved = today["amount"][flagged & fraud].sum() - 8 * flagged.sum()
        print(f"{asked}: {flagged.sum()} reviews find {fraud[flagged].sum()} frauds and save {saved:,.0f}.")
finally:
    os.killpg(server.pid, signal.SIGTERM)

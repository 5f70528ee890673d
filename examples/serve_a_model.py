"""From `mlflow run` to a served request. The data is synthetic, and the stores go to the working folder."""

import os
import signal
import socket
import subprocess
import time
from pathlib import Path

import mlflow
import requests

from tailwise.example import synthetic_claims

synthetic_claims(1500).to_csv("claims.csv", index=False)
job = {"data": "claims.csv", "target": "claim", "name": "claims", "trials": "3"}
mlflow.projects.run(str(Path(__file__).resolve().parents[1]), parameters=job, env_manager="local")

with socket.create_server(("127.0.0.1", 0)) as unused:
    port = unused.getsockname()[1]
command = f"mlflow models serve -m models:/claims@challenger --env-manager local -h 127.0.0.1 -p {port}"
server = subprocess.Popen(command.split(), start_new_session=True)
claim = {"driver_age": 61, "vehicle": "van", "vehicle_value": None, "region": "coast", "speed": 90, "ambulance": "yes"}
request = {"dataframe_records": [claim], "params": {"quantiles": [0.05, 0.95]}}
try:
    while server.poll() is None:
        try:
            print(requests.post(f"http://127.0.0.1:{port}/invocations", json=request, timeout=60).json()["predictions"])
            break
        except requests.ConnectionError:  # it is still starting
            time.sleep(0.5)
finally:
    os.killpg(server.pid, signal.SIGTERM)

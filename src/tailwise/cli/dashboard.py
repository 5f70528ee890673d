"""`tailwise dashboard`: both review tools, on the right stores and on loopback."""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import time
from collections.abc import Iterator
from pathlib import Path

import mlflow

from tailwise.options import DEFAULT_STUDY_FILE
from tailwise.runtime.errors import InputError
from tailwise.tracking.stores import absolute, redact

HOST = "127.0.0.1"


def run(arguments: argparse.Namespace) -> None:
    storage = absolute(arguments.storage or f"sqlite:///{DEFAULT_STUDY_FILE}")
    if storage.startswith("sqlite:///") and not Path(storage.removeprefix("sqlite:///")).is_file():
        raise InputError(f"There is no study at {storage}. Run this where you ran the fit, or give --storage.")
    tracking = mlflow.get_tracking_uri()
    optuna_dashboard = ["-c", "from optuna_dashboard._cli import main; main()", storage, "--quiet"]
    servers = [("Optuna dashboard", optuna_dashboard, _free(arguments.port, "--port"))]
    if tracking.startswith(("http", "databricks")):
        print(f"MLflow UI: {redact(tracking)}")
    else:
        mlflow_ui = ["-m", "mlflow", "server", "--backend-store-uri", tracking, "--workers", "1"]
        servers.append(("MLflow UI", mlflow_ui, _free(arguments.mlflow_port, "--mlflow-port")))

    signal.signal(signal.SIGTERM, signal.default_int_handler)
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        processes = {title: stack.enter_context(_serving(command, port)) for title, command, port in servers}
        for title, _, port in servers:
            print(f"{title}: http://{HOST}:{port}")
        print("Press Ctrl-C to stop.", flush=True)
        while not (ended := [title for title, process in processes.items() if process.poll() is not None]):
            time.sleep(0.3)
        raise InputError(f"The {ended[0]} stopped; its own message is above.")


def _free(port: int, option: str) -> int:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another with {option}.") from error
    return port


@contextlib.contextmanager
def _serving(command: list[str], port: int) -> Iterator["subprocess.Popen[bytes]"]:
    # The UI needs none of MLflow's background job runners, each of which is a large process.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false"} | os.environ
    address = ["--host", HOST, "--port", str(port)]
    process = subprocess.Popen([sys.executable, *command, *address], env=environment, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.terminate()
            else:
                os.killpg(process.pid, signal.SIGTERM)  # the server's own workers too
        process.wait()

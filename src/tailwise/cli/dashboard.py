"""`tailwise dashboard`: both review tools, on the right stores and on loopback."""

import argparse
import contextlib
import os
import signal
import socket
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import mlflow
from mlflow.exceptions import MlflowException
from optuna.storages import BaseStorage, JournalStorage
from optuna.storages.journal import JournalFileBackend

from tailwise.cli.study_server import relaying_mlflow, serving_study
from tailwise.runtime.errors import InputError
from tailwise.tracking import links
from tailwise.tracking.releases import QUIET_SERVER
from tailwise.tracking.runs import STUDY_COPY
from tailwise.tracking.stores import connect
from tailwise.tracking.study.storage import artifact_folder, open_storage
from tailwise.utils.places import DASHBOARD_PORT, HOST, MLFLOW_PORT, check_address, redact, study_storage


def run(arguments: argparse.Namespace) -> None:
    if arguments.run and arguments.storage:
        raise InputError("Give --run or --storage, not both: each says where the study is.")
    check_address(mlflow.get_tracking_uri(), "MLFLOW_TRACKING_URI")
    remote, tracking = links.remote_mlflow(), mlflow.get_tracking_uri()
    hosted = remote is not None or tracking.startswith("databricks")
    if not hosted and arguments.port == arguments.mlflow_port:
        raise InputError(f"--port and --mlflow-port are both {arguments.port}. Give each its own.")
    with contextlib.suppress(KeyboardInterrupt), contextlib.ExitStack() as stack:
        stack.callback(signal.signal, signal.SIGTERM, signal.signal(signal.SIGTERM, signal.default_int_handler))
        if arguments.run:
            storage, artifacts = _from_run(arguments.run, stack.enter_context(tempfile.TemporaryDirectory()))
        else:
            url = study_storage(arguments.storage)
            storage, artifacts = open_storage(url, create=False), artifact_folder(url)
        address, process = remote or redact(tracking), None
        _check_free(arguments.port, "--port")
        if not hosted:
            _check_free(arguments.mlflow_port, "--mlflow-port")
            connect()  # MLflow's server would make a new database in place, and show a password in its errors
            address = f"http://{HOST}:{arguments.mlflow_port}/"
            port = arguments.mlflow_port
            if (arguments.port, port) != (DASHBOARD_PORT, MLFLOW_PORT):  # which the stored links name
                with socket.create_server((HOST, 0)) as spare:
                    port = spare.getsockname()[1]
                    stack.enter_context(relaying_mlflow(arguments.mlflow_port, port, arguments.port))
            process = stack.enter_context(_serving_mlflow(tracking, port))
        stack.enter_context(serving_study(storage, artifacts, arguments.port, address))
        print(f"Optuna dashboard: http://{HOST}:{arguments.port}/\nMLflow UI: {address}")
        if hosted and arguments.port != DASHBOARD_PORT:
            print(f"Links from the MLflow server name port {DASHBOARD_PORT}; change that in the address bar.")
        if arguments.run:
            print("This is a copy of the study, so edits to its notes are not kept.")
        print("Press Ctrl-C to stop.", flush=True)
        while process is None or process.poll() is None:
            time.sleep(0.3)
        raise InputError("The MLflow UI stopped; its own message is above.")


def _from_run(run_id: str, folder: str) -> tuple[BaseStorage, Path]:
    """The study that a fit's run keeps. A trial's run, or that of `tailwise register`, leads to it."""
    client = connect()
    try:
        tags = client.get_run(run_id).data.tags
        holder = tags["mlflow.parentRunId"] if "optuna.trial" in tags else tags.get("tailwise.search_run", run_id)
        if not client.list_artifacts(holder, STUDY_COPY):
            raise InputError(f"The run {run_id} holds no study. Give the run_id of a fit that finished.")
        copy = Path(client.download_artifacts(holder, STUDY_COPY, folder))
    except (MlflowException, OSError) as error:
        raise InputError(
            f"Cannot read the run {run_id} in {redact(mlflow.get_tracking_uri())}: {redact(str(error)).rstrip('.')}. "
            "Check the id and MLFLOW_TRACKING_URI."
        ) from None
    return JournalStorage(JournalFileBackend(str(copy / "journal.log"))), copy / "artifacts"


def _check_free(port: int, option: str) -> None:
    try:
        socket.create_server((HOST, port)).close()
    except (OSError, OverflowError) as error:
        raise InputError(f"Port {port} cannot be used ({error}). Choose another with {option}.") from error


@contextlib.contextmanager
def _serving_mlflow(store: str, port: int) -> Iterator["subprocess.Popen[bytes]"]:
    # The UI needs none of MLflow's background job runners, each of which is a large process. The store goes by
    # the environment, since others can read a command line.
    environment = {"MLFLOW_SERVER_ENABLE_JOB_EXECUTION": "false", **os.environ, "MLFLOW_BACKEND_STORE_URI": store}
    command = [sys.executable, "-m", "mlflow", "server", "--workers", "1", "--host", HOST, "--port", str(port)]
    command += QUIET_SERVER
    process = subprocess.Popen(command, env=environment, start_new_session=True)
    try:
        yield process
    finally:
        with contextlib.suppress(ProcessLookupError):
            if sys.platform == "win32":
                process.terminate()
            else:
                os.killpg(process.pid, signal.SIGTERM)  # the server's own workers too
        process.wait()

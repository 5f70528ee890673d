"""Real servers on loopback: PostgreSQL, MLflow's tracking server and Dask."""

import contextlib
import http.client
import http.server
import os
import shutil
import signal
import socket
import subprocess
import tempfile
import threading
from pathlib import Path

import pytest
from runs import free_port, spawn, until

PASSWORD = "hunter-two"


def _listens(port):
    with contextlib.suppress(OSError), socket.create_connection(("127.0.0.1", port), 1):
        return True


class Server:
    """`python -m ARGUMENTS`, which can be killed and started again."""

    def __init__(self, *arguments, port=None):
        self.arguments, self.port = arguments, port

    def start(self):
        self.process = spawn("-m", *self.arguments, stdout=None, stderr=None, start_new_session=True)
        until(lambda: self.port is None or self.process.poll() is not None or _listens(self.port))
        assert self.process.poll() is None
        return self

    def kill(self, *_):
        with contextlib.suppress(ProcessLookupError):
            os.killpg(self.process.pid, signal.SIGKILL)
        self.process.wait()
        until(lambda: self.port is None or not _listens(self.port))

    __enter__, __exit__ = start, kill


def tracking_server(folder):
    """With proxied artifacts. `folder` holds an mlflow.db."""
    port, stores = (
        free_port(),
        [f"--backend-store-uri=sqlite:///{folder}/mlflow.db", f"--artifacts-destination={folder}/art"],
    )
    place = ["--host", "127.0.0.1", "--port", port, "--workers", 1, "--uvicorn-opts", "--log-level error"]
    return Server("mlflow", "server", *stores, *place, port=port)


@contextlib.contextmanager
def listening(command, port, **settings):
    """Any program, for as long as it is needed."""
    process = subprocess.Popen(list(map(str, command)), start_new_session=True, **settings)
    try:
        until(lambda: process.poll() is not None or _listens(port), 300)
        assert process.poll() is None, "the server stopped"
        yield f"http://127.0.0.1:{port}"
    finally:
        with contextlib.suppress(ProcessLookupError):
            os.killpg(process.pid, signal.SIGKILL)
        process.wait()


@contextlib.contextmanager
def proxy(port, fault):
    """Gives its own port. `fault(path, body)` is a status to answer, "lost" to lose the true answer, or None."""

    class Relay(http.server.BaseHTTPRequestHandler):
        def relay(self):
            body = self.rfile.read(int(self.headers.get("Content-Length") or 0))
            status, answer = (chosen := fault(self.path, body)), b"No."
            if chosen in (None, "lost"):
                with contextlib.closing(http.client.HTTPConnection("127.0.0.1", port)) as behind:
                    behind.request(self.command, self.path, body, {"Content-Type": self.headers["Content-Type"] or ""})
                    reply = behind.getresponse()
                    status, answer = (502, answer) if chosen else (reply.status, reply.read())
            self.send_response(status)
            self.send_header("Content-Length", str(len(answer)))
            self.end_headers()
            self.wfile.write(answer)

        do_GET = do_POST = do_PUT = do_PATCH = do_DELETE = relay

        def log_message(self, *_):
            pass

    with http.server.ThreadingHTTPServer(("127.0.0.1", 0), Relay) as server:
        threading.Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        try:
            yield server.server_port
        finally:
            server.shutdown()


@contextlib.contextmanager
def dask_cluster(workers):
    port, quiet = free_port(), ["--host", "127.0.0.1", "--no-dashboard", "--dashboard-address", "127.0.0.1:0"]
    with contextlib.ExitStack() as stack:
        scheduler = stack.enter_context(Server("dask", "scheduler", "--port", port, *quiet, port=port))
        worker = ["dask", "worker", address := f"tcp://127.0.0.1:{port}", "--nthreads", 1, "--no-nanny", *quiet]
        yield address, scheduler, [stack.enter_context(Server(*worker)) for _ in range(workers)]


@contextlib.contextmanager
def postgres():
    """Gives a URL with a password in it."""
    if not (initdb := shutil.which("initdb") or max(Path("/usr/lib/postgresql").glob("*/bin/initdb"), default=None)):
        pytest.skip("PostgreSQL's server is not installed, so the study is not tried in it")
    user, port = "nobody" if os.geteuid() == 0 else None, free_port()  # PostgreSQL refuses to run as root
    with tempfile.TemporaryDirectory() as folder:
        Path(folder, "password").write_text(PASSWORD)
        if user:
            shutil.chown(folder, user)

        def call(program, *arguments):
            command = [Path(initdb).resolve().with_name(program), "-D", "data", *arguments]
            subprocess.run(command, user=user, cwd=folder, check=True, stdout=subprocess.DEVNULL)

        call("initdb", "--username=team", "--auth=scram-sha-256", "--pwfile=password", "--no-sync", "--encoding=UTF8")
        settings = ["-l", "log", "-o", f"-h 127.0.0.1 -p {port} -k '' -F"]
        call("pg_ctl", "start", *settings)
        try:
            yield (
                f"postgresql://team:{PASSWORD}@127.0.0.1:{port}/postgres",
                lambda: call("pg_ctl", "restart", *settings),
            )
        finally:
            call("pg_ctl", "stop", "-m", "immediate")

"""The product as it is installed or cloned, rather than as it lies in this checkout."""

import contextlib
import shutil
import subprocess
import zipfile

import mlflow
import pytest
from runs import ROOT, all_runs, free_port, until


@pytest.fixture
def copy(tmp_path):
    folder = tmp_path / "served" / "project"
    shutil.copytree(ROOT / "src", folder / "src", ignore=shutil.ignore_patterns("__pycache__"))
    for name in ("MLproject", "conda.yaml", "launch.py", "pyproject.toml", "README.md"):
        shutil.copy(ROOT / name, folder)
    return folder


def test_the_wheel_holds_every_file_of_the_package_and_its_entry_points(copy):
    subprocess.run(["uv", "build", "--quiet", "--wheel"], cwd=copy, check=True)
    with zipfile.ZipFile(next(copy.glob("dist/*.whl"))) as wheel:
        packed = {name for name in wheel.namelist() if name.startswith("tailwise/")}
        entries = wheel.read(next(name for name in wheel.namelist() if name.endswith("entry_points.txt"))).decode()
    assert packed == {path.relative_to(copy / "src").as_posix() for path in copy.glob("src/**/*.*")}
    assert "tailwise.cli:main" in entries and "mlflow.model_evaluator" in entries


@pytest.mark.skipif(not shutil.which("git"), reason="needs git")
def test_mlflow_run_from_a_git_url_runs_that_commits_code(copy, client):
    """https://github.com/mlflow/mlflow/issues/10525"""

    def git(*words, check=True):
        return subprocess.run(
            ["git", "-c", "user.name=t", "-c", "user.email=t@example.com", *words],
            cwd=copy,
            check=check,
            capture_output=True,
        )

    port, front = free_port(), copy / "src" / "tailwise" / "__init__.py"
    url, original = f"git://127.0.0.1:{port}/project", front.read_text()
    git("init", "--initial-branch=main")
    program = git("--exec-path").stdout.decode().strip() + "/git-daemon"
    daemon = subprocess.Popen(
        [program, "--export-all", "--listen=127.0.0.1", f"--port={port}", f"--base-path={copy.parent}"]
    )
    with contextlib.ExitStack() as stack:
        stack.callback(daemon.kill)
        until(lambda: not git("ls-remote", url, check=False).returncode)
        for version in ("7.0", "8.0"):
            front.write_text(f'{original}\n__version__ = "{version}"\n')
            git("add", ".")
            git("commit", "-m", version)
            run = mlflow.projects.run(url, parameters={"trials": "1", "jobs": "1"}, env_manager="local")
            assert client.get_run(run.run_id).data.tags["tailwise.version"] == version
    assert {run.info.status for run in all_runs(client)} == {"FINISHED"}

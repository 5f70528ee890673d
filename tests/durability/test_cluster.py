"""A real Dask scheduler with two workers."""

import os
from concurrent.futures import ThreadPoolExecutor

import cloudpickle
import psutil
import pytest
from distributed import Client
from runs import free_port, spawn, until
from servers import dask_cluster
from tables import QUICK, mixed
from troublesome import Crashes, Gated, Hangs

from tailwise import AutoRegressor, InputError, TailwiseWarning
from tailwise.parts import cluster as on_dask
from tailwise.parts.problem import Problem


@pytest.fixture(scope="module")
def cluster():
    with dask_cluster(2) as (address, scheduler, workers), Client(address, set_as_default=False) as client:
        client.wait_for_workers(2)
        yield address, client, scheduler, workers


def outcome(model):
    X, y = mixed()
    model.fit(X, y)
    return [(trial.params, trial.value) for trial in model.study_.trials], model.predict(X).tolist()


def tables_on(client):
    return sum(client.run(lambda dask_worker: sum(at.startswith("tailwise") for at in dask_worker.plugins)).values())


def gated(folder, address):
    (folder / "shut").touch()
    space = {"regressor": ["ridge", Gated(str(folder))], "max_bins": [1], "focus": [0]}
    return AutoRegressor(trials=2, space=space, cv=5, cluster=address, n_jobs=1)


def test_it_gives_the_local_result_and_the_table_travels_once(cluster, monkeypatch):
    address, client, _, workers = cluster
    sent, dumps = [], cloudpickle.dumps
    monkeypatch.setattr(cloudpickle, "dumps", lambda value, **more: sent.append(type(value)) or dumps(value, **more))
    monkeypatch.setattr("tailwise.parts.fitting.Fitter.__call__", None)  # nothing can be fitted here
    there = outcome(AutoRegressor(trials=12, space=QUICK, cv=3, cluster=address, n_jobs=1))
    assert sent.count(Problem) == 1
    monkeypatch.undo()
    assert there == outcome(AutoRegressor(trials=12, space=QUICK, cv=3, n_jobs=1))
    until(lambda: not tables_on(client) and not any(worker.process.children() for worker in workers))


def test_learners_that_crash_or_hang_take_no_worker_with_them(cluster):
    address, client, _, _ = cluster
    space = {"regressor": [Crashes(), Hangs(), "lasso"], "max_bins": [1], "focus": [0]}
    with pytest.warns(TailwiseWarning, match="2 of 3 trials failed.*exit code 7.*stopped after 2 s"):
        outcome(AutoRegressor(trials=4, space=space, cv=2, max_fit_time=2, cluster=address))
    assert len(client.nthreads()) == 2


def test_a_killed_coordinator_leaves_nothing_on_the_cluster(cluster, tmp_path):
    address, client, _, workers = cluster
    (tmp_path / "job").write_bytes(cloudpickle.dumps(gated(tmp_path, address)))
    coordinator = spawn(
        "-c", "import pickle, tables; pickle.load(open('job', 'rb')).fit(*tables.mixed())", cwd=tmp_path
    )
    until(lambda: len(list(tmp_path.glob("fit-*"))) == 2)
    assert tables_on(client) == 2
    coordinator.kill()
    until(lambda: not tables_on(client) and not any(worker.process.children() for worker in workers))


def test_other_versions_and_a_wrong_address_are_explained(cluster, monkeypatch):
    ours = on_dask.versions() | {"lightgbm": "99"}
    monkeypatch.setattr(on_dask, "versions", lambda: ours)
    with pytest.raises(InputError, match=r"lightgbm [\d.]+ there and 99 here"):
        outcome(AutoRegressor(trials=1, cluster=cluster[0]))
    monkeypatch.setattr(on_dask, "PATIENCE", 0.5)
    with pytest.raises(InputError, match="Cannot reach a Dask scheduler"):
        outcome(AutoRegressor(trials=1, cluster=f"127.0.0.1:{free_port()}"))


def test_losing_a_worker_loses_only_its_running_part(cluster, tmp_path):
    address, _, _, workers = cluster
    with ThreadPoolExecutor() as pool:
        searching = pool.submit(outcome, gated(tmp_path, address))
        until(lambda: len(list(tmp_path.glob("fit-*"))) == 2)
        (fitting,) = workers[0].process.children()
        workers[0].kill()
        (tmp_path / "shut").unlink()
        trials, _ = searching.result(120)
    assert None not in [value for _, value in trials]
    assert len(list(tmp_path.glob("fit-*"))) == 5 + 1
    assert not fitting.is_running() or fitting.status() == psutil.STATUS_ZOMBIE


def test_when_the_scheduler_is_lost_the_search_ends_on_this_machine(cluster, tmp_path):
    address, _, scheduler, _ = cluster
    model = gated(tmp_path, address)
    with ThreadPoolExecutor() as pool, pytest.warns(TailwiseWarning, match="The cluster was lost"):
        pool.submit(
            lambda: (until(lambda: list(tmp_path.glob("fit-*"))), scheduler.kill(), (tmp_path / "shut").unlink())
        )
        trials, _ = outcome(model)
    assert None not in [value for _, value in trials]
    assert list(tmp_path.glob(f"fit-{os.getpid()}-*"))

"""Close the runs that a killed process or an outage has left open."""

from collections.abc import Iterator, Mapping, Sequence
from typing import Any

from mlflow.entities import ViewType

from tailwise.search.trial import Trial
from tailwise.tracking.runs import PROCESS, Run
from tailwise.tracking.search_log import STUDY_ID, TRIAL, status_of
from tailwise.utils.durable import is_alive

_MOST_EXPERIMENTS = 100


def close_abandoned(run: Run) -> None:
    """Those of any search whose process was on this machine and is gone."""
    recent = run.client.search_experiments(max_results=_MOST_EXPERIMENTS, order_by=["last_update_time DESC"])
    experiments = [run.experiment_id, *(experiment.experiment_id for experiment in recent)]
    for found in list(_search(run, experiments, f"attributes.status = 'RUNNING' and tags.`{PROCESS}` != ''")):
        if is_alive(found.data.tags[PROCESS]) is False:
            run.client.set_terminated(found.info.run_id, "KILLED")


def settle(run: Run, job: Mapping[str, Any], trials: Sequence[Trial], run_ids: Mapping[int, str | None]) -> set[int]:
    """Leave each of a study's trials at most one run, and that one closed. Returns the numbers of those with none.

    `job` is the study's, and `run_ids` are the runs that its trials name. The caller has claimed the study.
    """
    found = _search(run, job["experiments"], f"tags.`{STUDY_ID}` = '{job['id']}'", ViewType.ALL)
    without, named = {trial.number for trial in trials if trial.is_finished}, set(run_ids.values())
    for info, tags in sorted(((at.info, at.data.tags) for at in found), key=lambda at: at[0].run_id not in named):
        number = int(tags.get(TRIAL, -1))
        whole = info.run_id in named or info.status in ("FINISHED", "FAILED")
        status = "KILLED" if info.status == "RUNNING" or TRIAL in tags else info.status
        if kept := whole and number in without:
            without.remove(number)
            status = status_of(trials[number])
        if info.run_id == run.id or info.lifecycle_stage != "active":
            continue
        if status != info.status:
            run.client.set_terminated(info.run_id, status)
        if TRIAL in tags and not kept:
            run.client.update_run(info.run_id, name=f"abandoned {info.run_name}")
            run.client.delete_tag(info.run_id, TRIAL)
    return without


def _search(run: Run, experiments: Sequence[str], query: str, view: int = ViewType.ACTIVE_ONLY) -> Iterator[Any]:
    token = None
    while True:
        page = run.client.search_runs(list(dict.fromkeys(experiments)), query, view, page_token=token)
        yield from page
        if not (token := page.token):
            return

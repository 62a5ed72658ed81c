"""Runs `dag.test()` for each JSON request on standard input, in a process with Airflow's settings."""

import json
import os
import sys
from datetime import datetime, timedelta

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

from airflow.dag_processing.dagbag import DagBag  # noqa: E402
from airflow.models.asset import AssetEvent  # noqa: E402
from airflow.utils.session import create_session  # noqa: E402

from corehours.core import resources  # noqa: E402

bag = DagBag(str(resources.folder("dags")))
heavy = sorted(
    {"duckdb", "pyarrow", "great_expectations", "corehours.operations.steps"} & set(sys.modules)
)
tasks = {
    f"{name} {task.task_id}": [
        task.priority_weight,
        repr(task.weight_rule),
        bool(task.execution_timeout),
    ]
    for name, dag in bag.dags.items()
    for task in dag.tasks
}
parsed = {"dags": sorted(bag.dags), "errors": bag.import_errors, "heavy": heavy, "tasks": tasks}
print(json.dumps(parsed), file=answers, flush=True)


def asset_events():
    with create_session() as session:
        return [event.extra for event in session.query(AssetEvent).order_by(AssetEvent.id)]


for line in sys.stdin:
    request = json.loads(line)
    os.environ.update(request["environment"])
    date = request["date"] and datetime.fromisoformat(request["date"])
    before = asset_events()
    bag.dags["corehours_daily"].get_task("check.pull_gracc").execution_timeout = timedelta(
        seconds=request["pull_seconds"]
    )
    run = bag.dags[request["dag"]].test(logical_date=date, run_conf=request["conf"])
    tasks = {
        " ".join(filter(None, [task.task_id.removeprefix("check."), task._rendered_map_index])): [
            task.state,
            task.try_number,
        ]
        for task in run.get_task_instances()
    }
    print(
        json.dumps({"state": run.state, "tasks": tasks, "emitted": asset_events()[len(before) :]}),
        file=answers,
        flush=True,
    )

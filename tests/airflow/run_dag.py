"""Runs `dag.test()` for each JSON request on standard input, in a process with Airflow's settings."""

import json
import os
import sys
from datetime import datetime

answers = os.fdopen(os.dup(1), "w")
os.dup2(2, 1)

from airflow.dag_processing.dagbag import DagBag  # noqa: E402

from corehours import resources  # noqa: E402

bag = DagBag(str(resources.folder("dags")))
heavy = sorted(
    {"duckdb", "pyarrow", "great_expectations", "corehours.operations.steps"} & set(sys.modules)
)
print(
    json.dumps({"dags": sorted(bag.dags), "errors": bag.import_errors, "heavy": heavy}),
    file=answers,
    flush=True,
)

for line in sys.stdin:
    request = json.loads(line)
    os.environ.update(request["environment"])
    date = request["date"] and datetime.fromisoformat(request["date"])
    run = bag.dags[request["dag"]].test(logical_date=date, run_conf=request["conf"])
    tasks = {
        " ".join(filter(None, [task.task_id.removeprefix("check."), task._rendered_map_index])): [
            task.state,
            task.try_number,
        ]
        for task in run.get_task_instances()
    }
    print(json.dumps({"state": run.state, "tasks": tasks}), file=answers, flush=True)

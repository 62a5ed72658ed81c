"""The forms in which jobs are exported: for a spreadsheet, a data frame or a simulator."""

from pathlib import Path

from corehours.lake import query
from corehours.render import relations
from corehours.scheduling import batsim, swf
from corehours.scheduling.workload import from_lake


def write(database: query.Connection, form: str, file: Path) -> None:
    """Writes the jobs of the view `chosen` to a file."""
    jobs = database.view("chosen")
    match form:
        case "parquet":
            jobs.write_parquet(str(file), compression="zstd", use_tmp_file=False)
        case "csv":
            relations.write_csv(str(file), jobs)
        case "json":
            with file.open("w", encoding="utf-8") as out:
                relations.write(out, "json", jobs, 0)
        case "swf":
            swf.write_from_lake(file, database)
        case "batsim-workload":
            batsim.write_workload(file, from_lake(database))
        case "batsim-jobs":
            workload = from_lake(database)
            batsim.write_jobs(file, workload, workload.start)

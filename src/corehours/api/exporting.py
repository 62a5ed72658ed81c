"""`export`: the chosen jobs, in a form for a spreadsheet, a data frame or a simulator."""

from pathlib import Path

from corehours.config import Settings
from corehours.core.periods import Period
from corehours.lake import query
from corehours.render import relations
from corehours.reports.anonymizing import anonymized
from corehours.reports.answering import chosen_jobs
from corehours.scheduling import batsim
from corehours.scheduling.workload import from_lake


def export_jobs(
    settings: Settings,
    source: str | None,
    period: Period | None,
    zone: str,
    kind: str,
    file: Path,
    *,
    key: bytes | None,
) -> bool:
    """Returns whether there was any job to write. With a `key`, names become pseudonyms."""
    with chosen_jobs(settings, source, period, zone) as database:
        database.execute("CREATE VIEW named AS SELECT * EXCLUDE (local_day) FROM period_records")
        database.execute(
            f"CREATE VIEW chosen AS {anonymized(database, key, 'named') if key else 'FROM named'}"
        )
        jobs = database.sql("FROM chosen")
        if kind == "parquet":
            jobs.write_parquet(str(file), compression="zstd", use_tmp_file=False)
        elif kind == "csv":
            relations.write_csv(str(file), jobs)
        elif kind == "json":
            with file.open("w", encoding="utf-8") as out:
                relations.write(out, "json", jobs, 0)
        elif kind == "swf":
            _write_swf(database, file)
        elif kind == "batsim-workload":
            batsim.write_workload(file, from_lake(database))
        else:
            workload = from_lake(database)
            batsim.write_jobs(file, workload, workload.start)
        return len(jobs.limit(1)) > 0


def _write_swf(database: query.Connection, file: Path) -> None:
    workload = from_lake(database)
    with file.open("w") as out:
        out.write(
            "; Version: 2.2\n"
            f"; MaxJobs: {len(workload.submit)}\n"
            f"; UnixStartTime: {workload.origin:.0f}\n"
            f"; MaxProcs: {workload.peak_cores()}\n"
        )
        query.relation(database, "export/schedule").create("schedule")
        out.writelines(f"{line}\n" for [line] in query.relation(database, "export/swf").iter_rows())

"""The view `chosen`: the jobs that are exported or replayed."""

from corehours.lake import query
from corehours.reports.anonymizing import anonymized


def choose_for_export(database: query.Connection, key: bytes | None) -> bool:
    """Takes all the period's records, and returns whether there is any.

    With a `key`, names become pseudonyms.
    """
    query.run(database, "export/named")
    jobs = database.sql(anonymized(database, key, "named")) if key else database.view("named")
    return len(jobs.create_view("chosen").limit(1)) > 0


def choose_for_replay(database: query.Connection) -> None:
    """Takes the period's jobs, without their task lines."""
    database.view("period_jobs").create_view("chosen")

"""Check a grid site's batch history against GRACC, job by job.

Each command has a function here, with its options as keyword arguments. These mean the same in all:

- `day`, `week`, or `first` and `last`: a period, like "2026-03-02", "2026W10" or "yesterday".
- `source`: only that source.
- `lake`, `config`: where they are, if not where the command would look.
- `raise_errors=False`: return what there is, with its `errors` and `failure`, and do not raise them.
- `listener`: a `Listener`, to follow progress.

A failure raises CorehoursError, or its subclass RetryableError if trying later may help.
"""

from corehours.api.advising import advise
from corehours.api.checking import check, reconcile
from corehours.api.data_docs import data_docs
from corehours.api.exporting import export
from corehours.api.ingesting import follow, index, ingest
from corehours.api.listener import Listener
from corehours.api.managing_sources import rename_source, retire_source, sources
from corehours.api.querying import connect, sql
from corehours.api.remedies import accept, explain
from corehours.api.removing import forget, prune, remove_source
from corehours.api.replaying import distance, replay
from corehours.api.reporting import report
from corehours.api.resending import resend
from corehours.api.setting_up import init
from corehours.api.site_status import status
from corehours.api.table import Table
from corehours.api.verifying import backup, verify
from corehours.core.errors import CorehoursError, RetryableError

__all__ = [
    "CorehoursError",
    "Listener",
    "RetryableError",
    "Table",
    "accept",
    "advise",
    "backup",
    "check",
    "connect",
    "data_docs",
    "distance",
    "explain",
    "export",
    "follow",
    "forget",
    "index",
    "ingest",
    "init",
    "prune",
    "reconcile",
    "remove_source",
    "rename_source",
    "replay",
    "report",
    "resend",
    "retire_source",
    "sources",
    "sql",
    "status",
    "verify",
]

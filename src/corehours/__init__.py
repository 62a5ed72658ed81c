"""Check a grid site's HTCondor and Grid Engine history against GRACC, job by job."""

from corehours.api import check, connect, ingest, reconcile
from corehours.core.errors import CorehoursError, RetryableError

__all__ = ["CorehoursError", "RetryableError", "check", "connect", "ingest", "reconcile"]

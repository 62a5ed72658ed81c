"""Check a grid site's HTCondor and Grid Engine history against GRACC, job by job."""

from corehours.api import connect, ingest, reconcile
from corehours.errors import CorehoursError, RetryableError

__all__ = ["CorehoursError", "RetryableError", "connect", "ingest", "reconcile"]

"""The config that `corehours init` writes."""

import json
import os
from pathlib import Path

from corehours.config import PUBLIC_GRACC, Alerts, Checks, Gracc, Source
from corehours.core.errors import CorehoursError

_TEMPLATE = """\
# Relative paths start from this file. Each commented value is the default, or an example.

lake = {lake}
# keep_ads_days = 120   # how long whole HTCondor ads are kept, for `resend`

[gracc]
# url = "{url}"    # or an export file
# ca_file = "/etc/pki/tls/certs/site-ca.pem"
# timeout_seconds = {gracc.timeout_seconds}
# retries = {gracc.retries}
# lag_hours = {gracc.lag_hours}    # a job that left the queue later than this may still arrive
# Credentials go in COREHOURS_GRACC_USER and COREHOURS_GRACC_PASSWORD, or COREHOURS_GRACC_TOKEN.

[checks]
# tolerance_percent = {checks.tolerance_percent}    # of core-hours, or of jobs
# totals_tolerance_percent = {checks.totals_tolerance_percent}    # where only totals can be compared
# recheck_days = {checks.recheck_days}    # how many days a daily check looks at again

[alerts]
# stale_after_hours = {alerts.stale_after_hours}    # with no newer record; 0 for never
# email = ["grid-admin@example.edu"]    # sent by Airflow only
# email_connection = "{alerts.email_connection}"    # Airflow's connections, by id
# webhook_connection = "chat"

# An access point, or the batch schedd behind an entrypoint.
{pool}[sources.pool]
{pool}path = "{spool}"
# schedd = "ap1.example.edu"    # in place of `path`
# timeout_seconds = {source.timeout_seconds}    # for each answer of that schedd or its collector
# probes = ["htcondor-ce:ce1.example.edu"]    # found from the job ids if left out
# site = "EXAMPLE"    # the SiteName that should get the credit
# attributes = ["RequestDisk"]    # further attributes to keep

# A Grid Engine cluster.
{cluster}[sources.cluster]
{cluster}path = {accounting}
# users = ["osg*"]    # whose jobs GRACC should have
# via = "entrypoint"    # the source that reports them
# clock_tolerance_seconds = 300    # by which a job's wall time may differ between the two

# [sources.entrypoint]
# path = "/var/lib/condor-ce/spool"
"""
_SPOOL = "/var/lib/condor/spool"


def write_config(file: Path, lake: str | None) -> list[str]:
    """Returns the history that it found in the usual places."""
    cell = Path(os.getenv("SGE_ROOT", "/opt/sge"), os.getenv("SGE_CELL", "default"))
    accounting = str(cell / "common" / "accounting")
    found = [path for path in (_SPOOL, accounting) if os.path.exists(path)]
    usual = "/var/lib/corehours" if file.absolute().is_relative_to("/etc") else "lake"
    text = _TEMPLATE.format(
        lake=json.dumps(os.path.abspath(lake) if lake else usual, ensure_ascii=False),
        url=PUBLIC_GRACC,
        gracc=Gracc(),
        source=Source("pool"),
        checks=Checks(),
        alerts=Alerts(),
        spool=_SPOOL,
        accounting=json.dumps(accounting, ensure_ascii=False),
        pool="" if _SPOOL in found else "# ",
        cluster="" if accounting in found else "# ",
    )
    try:
        with file.open("x", encoding="utf-8") as out:
            out.write(text)
    except FileExistsError:
        raise CorehoursError(
            f"{file} exists already. Edit it, or name another with --config."
        ) from None
    return found

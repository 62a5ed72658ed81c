"""The config that `corehours init` writes."""

import json
import os
from pathlib import Path

from corehours.config import PUBLIC_GRACC, Alerts, Checks, Gracc, Source, StrPath
from corehours.core.errors import CorehoursError
from corehours.schedulers import registry

_TEMPLATE = """\
# Relative paths start from this file. Each commented value is the default, or an example.

lake = {lake}
# keep_ads_days = 120   # how long whole HTCondor ads are kept, for `resend`
# reports = ["reports"]   # SQL files of your own reports, or folders of them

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

{sources}"""


def write_config(file: Path, lake: StrPath | None) -> list[str]:
    """Writes a new config file, and returns the history that it found in the usual places."""
    histories = {each: each.usual_history() for each in registry.every() if each.config_example}
    examples = [
        each.config_example.format(
            off="" if history.is_here else "# ",
            history=f"{history.key} = {json.dumps(history.value, ensure_ascii=False)}",
            source=Source("example"),
        )
        for each, history in histories.items()
    ]
    usual = "/var/lib/corehours" if file.absolute().is_relative_to("/etc") else "lake"
    text = _TEMPLATE.format(
        lake=json.dumps(os.path.abspath(lake) if lake else usual, ensure_ascii=False),
        url=PUBLIC_GRACC,
        gracc=Gracc(),
        checks=Checks(),
        alerts=Alerts(),
        sources="\n".join(examples),
    )
    try:
        with file.open("x", encoding="utf-8") as out:
            out.write(text)
    except FileExistsError:
        raise CorehoursError(
            f"{file} exists already. Edit it, or name another with --config."
        ) from None
    return [
        history.value if history.key == "path" else f"{each.title}'s cluster {history.value}"
        for each, history in histories.items()
        if history.is_here
    ]
